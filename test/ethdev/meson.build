unit_tests += {'ethdev': {
  'sources': files(
    'carrier_test.cc', 'device_clock_test.cc', 'pci_features_test.cc', 'pci_obstacle_test.cc',
    'ring_port_test.cc'),
  'dependencies': [ethdev_dep, nic_dep, dpdk],
}}
