unit_tests += {'verbs': {
  'sources': files('coverage_test.cc', 'map_reader_test.cc', 'private_semantics_test.cc',
                   'registry_test.cc', 'ring_allocator_test.cc', 'swap_hazards_test.cc'),
  'dependencies': [verbs_memory_dep, threads],
}}
