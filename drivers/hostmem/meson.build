hostmem_needs = [base_dep, memory_dep]
hostmem_dep = declare_dependency(
  link_with: static_library('hostmem',
    'process_memory.cc', 'shared_pool.cc',
    dependencies: hostmem_needs),
  dependencies: hostmem_needs)
