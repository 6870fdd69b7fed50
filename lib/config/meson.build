config_needs = [nic_dep, sched_dep, cc_dep, wire_dep, dependency('yaml-cpp')]
config_dep = declare_dependency(
  link_with: static_library('config',
    'document.cc', 'listing.cc', 'load.cc', 'nics.cc', 'node.cc', 'parsers.cc', 'ports.cc', 'reader.cc',
    'sections.cc', 'tree_builder.cc',
    override_options: control_path,
    dependencies: config_needs),
  dependencies: config_needs)
