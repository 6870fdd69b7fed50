unit_tests += {'simulation': {
  'sources': files('keys_test.cc', 'simulation_test.cc'),
  'dependencies': [simulator_dep, runtime_dep],
  'shards': 2,
}}
