nic_needs = [capture_dep, fault_dep, net_dep, transport_dep]
nic_dep = declare_dependency(
  link_with: static_library('nic',
    'agent_stage.cc', 'cache_stage.cc', 'doorbell_stage.cc', 'link_control.cc', 'link_state.cc',
    'pause_gate.cc', 'pipeline.cc', 'qp_faults.cc', 'receive_buffer.cc', 'rx_stage.cc',
    'scheduler_stage.cc', 'transport_stage.cc', 'tx_stage.cc',
    'funnel.cc', 'mesh.cc', 'shard_port.cc', 'steering_stage.cc',
    'ah.cc', 'context.cc', 'context_queues.cc', 'inventory.cc', 'mr.cc', 'nic.cc',
    'own_resolver.cc', 'paths.cc', 'qp.cc', 'shard_rules.cc', 'shards.cc', 'srq.cc', 'survey.cc',
    'drain.cc', 'key_issuer.cc', 'quota.cc', 'xrcd.cc',
    dependencies: nic_needs),
  dependencies: nic_needs)
