config_needs = [fabric_dep, hpcc_dep, nic_dep, workload_dep, dependency('yaml-cpp')]
config_dep = declare_dependency(
  link_with: static_library('config',
    'document.cc', 'node.cc', 'overrides.cc', 'parsers.cc', 'plan.cc', 'reader.cc',
    'tree_builder.cc', 'variables.cc',
    'congestion.cc', 'fabric.cc', 'listing.cc', 'load.cc', 'nics.cc', 'ports.cc', 'sections.cc',
    'topology.cc',
    'hpcc_routing.cc', 'hpcc_scenario.cc', 'scenario.cc', 'workload.cc',
    override_options: control_path,
    dependencies: config_needs),
  dependencies: config_needs)
