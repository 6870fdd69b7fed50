control_needs = [nic_dep, threads, dependency('nlohmann_json')]
control_dep = declare_dependency(
  link_with: static_library('control',
    'endpoint.cc', 'event_pipe.cc', 'server.cc', 'session.cc', 'shell.cc', 'sysfs.cc',
    dependencies: control_needs),
  dependencies: control_needs)
