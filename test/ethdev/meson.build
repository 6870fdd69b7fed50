unit_tests += {'ethdev': {
  'sources': files('ring_port_test.cc'),
  'dependencies': [ethdev_dep, dpdk],
}}
