unit_tests += {'base': {'sources': files('time_test.cc'), 'dependencies': [base_dep]}}
