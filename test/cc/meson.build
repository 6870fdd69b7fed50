unit_tests += {'cc': {'sources': files('controllers_test.cc'), 'dependencies': [cc_dep]}}
