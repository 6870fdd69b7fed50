unit_tests += {'capture': {
  'sources': files('capture_test.cc'),
  'dependencies': [capture_dep, decode_dep],
}}
