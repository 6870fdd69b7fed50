cc_needs = [base_dep]
cc_dep = declare_dependency(
  link_with: static_library('cc',
    'controllers.cc', 'fixed.cc',
    dependencies: cc_needs),
  dependencies: cc_needs)
