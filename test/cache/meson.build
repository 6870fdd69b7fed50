unit_tests += {'cache': {
  'sources': files('model_test.cc', 'qpc_cache_test.cc'),
  'dependencies': [cache_dep],
}}
