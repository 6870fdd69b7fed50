unit_tests += {'sched': {
  'sources': files('arbiter_test.cc', 'policies_test.cc', 'throttles_test.cc'),
  'dependencies': [sched_dep],
}}
