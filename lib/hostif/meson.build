hostif_needs = [base_dep]
hostif_dep = declare_dependency(
  link_with: static_library('hostif',
    'send_poster.cc', 'receive_poster.cc', 'cq_reader.cc', 'socket.cc',
    dependencies: hostif_needs),
  dependencies: hostif_needs)
