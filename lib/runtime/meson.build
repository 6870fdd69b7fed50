# As system headers, because DPDK's raise -Wvolatile in C++20.
dpdk = dependency('libdpdk', version: '>= 22.11', include_type: 'system')
# Its compiler flags stay with the folders that include it.
dpdk_libraries = dpdk.partial_dependency(link_args: true, links: true)

runtime_needs = [base_dep, dataplane_dep, threads]
runtime_dep = declare_dependency(
  link_with: static_library('runtime',
    'eal.cc', 'eal_arguments.cc', 'eal_log.cc', 'idle_policy.cc', 'lcore.cc', 'numa.cc',
    'placement.cc', 'private_folder.cc', 'telemetry.cc',
    cpp_args: '-DALLOW_EXPERIMENTAL_API',  # For the handles of interrupts, in DPDK 22.11.
    dependencies: [runtime_needs, dpdk]),
  dependencies: [runtime_needs, dpdk_libraries])

key_sources += files('keys.cc')
