unit_tests += {'cm': {
  'sources': files('../wire/captures.cc', 'capture_test.cc', 'manager_test.cc'),
  'dependencies': [cm_dep, unit_tests['wire']['dependencies']],
}}
