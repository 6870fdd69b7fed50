hpcc_dep = declare_dependency(
  link_with: static_library('hpcc',
    'settings.cc', 'tables.cc', 'values.cc',
    dependencies: base_dep),
  dependencies: base_dep)
