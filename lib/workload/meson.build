workload_needs = [traffic_dep]
workload_dep = declare_dependency(
  link_with: static_library('workload',
    'collective.cc', 'demand.cc', 'pattern.cc',
    'all_to_all.cc', 'incast.cc', 'listed.cc', 'permutation.cc', 'poisson.cc', 'ring_allreduce.cc',
    'stream.cc',
    override_options: control_path,
    dependencies: workload_needs),
  dependencies: workload_needs)
