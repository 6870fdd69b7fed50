unit_tests += {'cache': {'sources': files('qpc_cache_test.cc'), 'dependencies': [cache_dep]}}
