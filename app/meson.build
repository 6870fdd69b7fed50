ronic = executable('ronic',
  'child.cc', 'cli.cc', 'console.cc', 'daemon.cc', 'daemon_log.cc', 'decode.cc', 'environment.cc',
  'main.cc', 'monitoring.cc', 'private_daemon.cc', 'prompt.cc', 'run.cc', 'running_nics.cc',
  'serve.cc', 'socket_path.cc', 'streams.cc', 'workload.cc',
  cpp_args: '-DRONIC_VERSION="@0@"'.format(meson.project_version()),
  override_options: control_path,
  dependencies: [
    config_dep, control_dep, decode_dep, ethdev_dep, hostmem_dep, nic_dep, runtime_dep, shell_dep,
    dependency('CLI11'), dependency('libedit', include_type: 'system'),
    dependency('prometheus-cpp-pull'),
  ])
