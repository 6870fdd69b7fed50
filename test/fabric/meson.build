unit_tests += {'fabric': {
  'sources': files('routes_test.cc', 'switch_test.cc'),
  'dependencies': [fabric_dep, sim_dep],
}}
