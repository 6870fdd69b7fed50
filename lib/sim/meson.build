sim_needs = [dataplane_dep, memory_dep]
sim_dep = declare_dependency(
  link_with: static_library('sim',
    'executor.cc', 'heap_pool.cc', 'islands.cc',
    dependencies: sim_needs),
  dependencies: sim_needs)
