unit_tests += {'hostif': {'sources': files('rings_test.cc'), 'dependencies': [hostif_dep]}}
