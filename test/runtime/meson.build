unit_tests += {'runtime': {
  'sources': files('lcore_test.cc', 'numa_test.cc'),
  'dependencies': [runtime_dep],
}}
