unit_tests += {'control': {'sources': files('control_test.cc'), 'dependencies': [control_dep, sim_dep]}}
