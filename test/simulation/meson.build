unit_tests += {'simulation': {
  'sources': files('field_reports_test.cc', 'keys_test.cc', 'simulation_test.cc'),
  'dependencies': [simulator_dep, runtime_dep],
  'shards': 2,
}}
