sched_needs = [base_dep]
sched_dep = declare_dependency(
  link_with: static_library('sched',
    'arbiter.cc', 'policies.cc', 'round_robin.cc', 'strict.cc', 'weighted.cc',
    dependencies: sched_needs),
  dependencies: sched_needs)
