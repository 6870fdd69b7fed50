unit_tests += {'shell': {'sources': files('table_test.cc'), 'dependencies': [shell_dep]}}
