nic_needs = [cache_dep, capture_dep, fault_dep, net_dep, transport_dep]
nic_dep = declare_dependency(
  link_with: static_library('nic',
    'agent_stage.cc', 'ah.cc', 'context.cc', 'context_queues.cc', 'srq.cc', 'xrcd.cc',
    'doorbell_stage.cc', 'inventory.cc', 'mr.cc', 'nic.cc', 'paths.cc', 'pipeline.cc', 'qp.cc', 'rx_stage.cc', 'scheduler_stage.cc', 'transport_stage.cc', 'tx_stage.cc',
    'own_resolver.cc',
    'link_control.cc', 'link_state.cc', 'qp_faults.cc',
    dependencies: nic_needs),
  dependencies: nic_needs)
