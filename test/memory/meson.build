unit_tests += {
  'memory': {
    'sources': files('access_test.cc', 'mapped_range_test.cc'),
    'dependencies': [memory_dep],
  },
}
