unit_tests += {'net': {
  'sources': files('host_test.cc'),
  'dependencies': [net_dep],
}}
