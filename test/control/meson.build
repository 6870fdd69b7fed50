unit_tests += {'control': {
  'sources': files('control_test.cc', 'ledger_test.cc'),
  'dependencies': [control_dep, sim_dep],
}}
