unit_tests += {'traffic': {
  'sources': files(
    '../nic/fixture/allocations.cc', '../nic/fixture/frames.cc', '../nic/fixture/link.cc',
    'generator_test.cc', 'settings_test.cc'),
  'dependencies': [traffic_dep, sim_dep],
}}
