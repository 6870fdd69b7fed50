# The virtual clock knows x86-64's system calls, and traps its timestamp counter.
has_virtual_clock = host_machine.cpu_family() == 'x86_64'
if not has_virtual_clock
  clock_dep = declare_dependency()
  clock_library = []
  subdir_done()
endif

clock_needs = [control_dep, fabric_dep, load_dep, programs_dep, settings_dep, sim_dep]
clock_dep = declare_dependency(
  link_with: static_library('clock',
    'connections.cc', 'counter_trap.cc', 'inputs.cc', 'launch.cc', 'listener.cc', 'outside.cc',
    'overseer.cc', 'proc_files.cc', 'programs.cc', 'roster.cc', 'scene.cc', 'signal_check.cc',
    'standstill.cc', 'thread.cc', 'timekeeper.cc', 'timers.cc', 'turns.cc', 'virtual_nics.cc',
    'calls/calls.cc', 'calls/descriptor_calls.cc', 'calls/files.cc', 'calls/futex_calls.cc',
    'calls/library_calls.cc', 'calls/poll_calls.cc', 'calls/process_calls.cc',
    'calls/time_calls.cc', 'calls/timer_calls.cc',
    override_options: control_path + one_unit,
    dependencies: clock_needs),
  dependencies: clock_needs)

# It starts before every other library, since their constructors may read the time.
clock_library = shared_library('ronic-clock',
  'preload/clock_hooks.cc', 'preload/counter.cc', 'preload/proc_hooks.cc', 'preload/signals.cc',
  'preload/spins.cc', 'preload/start.cc', 'preload/turn.cc', 'preload/verbs_clock.cc',
  '../verbs/hooks/libc.cc',
  include_directories: includes,
  cpp_args: '-fno-exceptions',
  gnu_symbol_visibility: 'hidden',
  link_args: ['-Wl,-z,initfirst', '-Wl,-z,now', '-Wl,--gc-sections'],
  override_options: ['b_sanitize=none'],
  install: true,
  install_dir: private_folder / 'drivers/clock')
