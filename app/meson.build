ronic = executable('ronic',
  'child.cc', 'cli.cc', 'daemon.cc', 'environment.cc', 'main.cc', 'private_daemon.cc', 'run.cc',
  'running_nics.cc', 'serve.cc', 'socket_path.cc', 'streams.cc',
  'decode.cc',
  cpp_args: '-DRONIC_VERSION="@0@"'.format(meson.project_version()),
  dependencies: [
    decode_dep,
    config_dep, control_dep, ethdev_dep, hostmem_dep, nic_dep, runtime_dep, dependency('CLI11'),
  ])
