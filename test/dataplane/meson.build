unit_tests += {'dataplane': {'sources': files('channel_test.cc'), 'dependencies': [sim_dep, threads]}}
