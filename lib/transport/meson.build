transport_needs = [cache_dep, cc_dep, dataplane_dep, hostif_dep, memory_dep, sched_dep, wire_dep]
transport_dep = declare_dependency(
  link_with: static_library('transport',
    'completer.cc', 'completion_queue.cc', 'completions.cc', 'congestion.cc', 'directory.cc',
    'engine.cc', 'express_receiver.cc', 'express_sender.cc', 'message_receiver.cc', 'qp_states.cc',
    'receive_queue.cc', 'replier.cc', 'requester.cc', 'responder.cc', 'sge_list.cc',
    'unreliable_responder.cc',
    # These come last, so that the standard roles stay in one unit and inline into each other.
    'express_run.cc', 'global_priorities.cc', 'multiplexing.cc', 'qp_rules.cc', 'qp_status.cc',
    'selective/collector.cc', 'selective/early_packets.cc', 'selective/gaps.cc',
    'selective/hooks.cc', 'selective/paths.cc', 'selective/receiver.cc', 'selective/scoreboard.cc',
    'selective/sender.cc',
    dependencies: transport_needs),
  dependencies: transport_needs)
