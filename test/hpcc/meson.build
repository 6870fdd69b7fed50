unit_tests += {'hpcc': {'sources': files('files_test.cc'), 'dependencies': [hpcc_dep]}}
