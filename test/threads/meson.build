unit_tests += {'threads': {
  'sources': files(
    '../nic/fixture/program.cc', '../nic/fixture/queues.cc', '../nic/fixture/stream.cc',
    'placements_test.cc'),
  'dependencies': [nic_dep, runtime_dep],
}}
