unit_tests += {'hostmem': {
  'sources': files('process_memory_test.cc'),
  'dependencies': [hostmem_dep],
}}
