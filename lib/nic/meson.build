nic_needs = [cache_dep, capture_dep, fault_dep, net_dep, transport_dep]
nic_dep = declare_dependency(
  link_with: static_library('nic',
    'agent_stage.cc', 'ah.cc', 'context.cc', 'context_queues.cc', 'doorbell_stage.cc',
    'inventory.cc', 'link_control.cc', 'link_state.cc', 'mr.cc', 'nic.cc', 'own_resolver.cc',
    'paths.cc', 'pipeline.cc', 'qp.cc', 'qp_faults.cc', 'rx_stage.cc', 'scheduler_stage.cc',
    'srq.cc', 'survey.cc', 'transport_stage.cc', 'tx_stage.cc', 'xrcd.cc',
    dependencies: nic_needs),
  dependencies: nic_needs)
