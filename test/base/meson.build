unit_tests += {
  'base': {'sources': files('growing_ring_test.cc', 'time_test.cc'), 'dependencies': [base_dep]},
}
