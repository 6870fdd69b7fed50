unit_tests += {
  'experiment': {
    'sources': files('csv_test.cc', 'plan_test.cc', 'summary_test.cc', 'sweep_test.cc'),
    'dependencies': [experiment_dep, runtime_dep],
  },
}
