unit_tests += {'sched': {'sources': files('arbiter_test.cc'), 'dependencies': [sched_dep]}}
