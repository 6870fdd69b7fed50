realtime_needs = [runtime_dep, shell_dep, simulator_dep]
realtime_dep = declare_dependency(
  link_with: static_library('realtime',
    'cast.cc', 'channel.cc', 'command.cc', 'gauge.cc', 'model.cc', 'outcome.cc', 'player.cc',
    'remarks.cc', 'remote_daemon.cc', 'replica.cc', 'settings_loan.cc',
    cpp_args: '-DRONIC_VERSION="@0@"'.format(meson.project_version()),
    override_options: control_path,
    dependencies: realtime_needs),
  dependencies: realtime_needs)
