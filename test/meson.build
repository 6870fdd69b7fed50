gtest = dependency('gtest', main: true, required: get_option('tests'))
rapidcheck = cpp.find_library('rapidcheck', required: get_option('tests'))
if not (gtest.found() and rapidcheck.found())
  subdir_done()
endif

# Each folder adds one entry: name -> {'sources': files(...), 'dependencies': [...]}.
unit_tests = {}
foreach folder : [
  'base', 'wire', 'hostif', 'memory', 'dataplane', 'sched', 'cache', 'nic', 'runtime', 'control',
  'net', 'cm', 'config', 'hostmem', 'verbs', 'programs',
  'capture', 'traffic',
]
  subdir(folder)
endforeach

foreach name, unit : unit_tests
  test(name,
    executable(name + '-test', unit['sources'],
      dependencies: [unit['dependencies'], gtest, rapidcheck],
      build_by_default: false,
      override_options: ['werror=false', 'optimization=0']),
    env: {'RC_PARAMS': 'seed=1'},
    protocol: 'gtest',
    timeout: 300)
endforeach
