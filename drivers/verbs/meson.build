# What works without the hooks or a daemon, and so can be linked into a unit test.
verbs_memory_dep = declare_dependency(
  link_with: static_library('verbs-memory',
    'memory/aside.cc', 'memory/claim_index.cc', 'memory/fault_in.cc', 'memory/map_reader.cc',
    'memory/parking.cc', 'queues/ring_allocator.cc',
    dependencies: host_dep,
    gnu_symbol_visibility: 'hidden'),
  dependencies: host_dep)

# The C++ runtime is linked in, so that a program may bring any version of its own, and allocates
# from the library's own heap. Symbols are bound at load because the dynamic linker must not run
# while other threads are held.
verbs_exports = meson.current_source_dir() / 'exports.map'
verbs_link_args = [
  '-Wl,--version-script=' + verbs_exports, '-Wl,--exclude-libs,ALL', '-Wl,-z,now',
  '-Wl,--gc-sections', '-Wl,--wrap=malloc,--wrap=aligned_alloc,--wrap=realloc,--wrap=free',
  '-Wl,--wrap=posix_memalign',
]
if get_option('b_sanitize') == 'none'
  verbs_link_args += ['-static-libstdc++', '-static-libgcc']
endif

verbs_library = shared_library('ronic-verbs',
  'connection.cc', 'context.cc', 'control_section.cc', 'daemon_path.cc', 'library.cc',
  'open_files.cc',
  'commands/call.cc', 'commands/cq.cc', 'commands/device.cc', 'commands/device_file.cc',
  'commands/memory.cc', 'commands/qp.cc', 'commands/datagram.cc', 'commands/entry_points.cc',
  'commands/domains.cc', 'commands/prefetching.cc',
  'cm/cm_file.cc', 'cm/fstat_hook.cc',
  'commands/srq.cc', 'commands/takeover.cc', 'commands/xrc.cc', 'commands/dummy_ring.cc',
  'hooks/allocator.cc', 'hooks/closing.cc', 'hooks/descriptors.cc', 'hooks/folders.cc',
  'hooks/interfaces.cc', 'hooks/libc.cc', 'hooks/lookups.cc', 'hooks/mappings.cc',
  'hooks/mlx5.cc', 'hooks/next_allocator.cc', 'hooks/paths.cc', 'hooks/processes.cc',
  'hooks/redirect.cc', 'hooks/sockets.cc', 'hooks/system_calls.cc',
  'memory/advice.cc', 'memory/allocator_calls.cc', 'memory/backings.cc', 'memory/block_pool.cc',
  'memory/changes.cc', 'memory/follower.cc', 'memory/fork_copy.cc', 'memory/mapping_calls.cc',
  'memory/pool.cc', 'memory/registration.cc', 'memory/trimming.cc',
  'netlink/device_folder.cc', 'netlink/message.cc', 'netlink/nldev.cc', 'netlink/socket.cc',
  'netlink/resources.cc', 'admin.cc',
  'process/forking.cc', 'process/heap.cc', 'process/interrupted_calls.cc',
  'process/kept_descriptor.cc', 'process/memory_access.cc', 'process/short_transfers.cc',
  'process/thread_hold.cc',
  'queues/clock.cc', 'queues/completion_queue.cc', 'queues/queue_pair.cc', 'queues/work_requests.cc',
  'queues/shared_receive_queue.cc',
  'audit/audit.cc', 'audit/auditor.cc', 'audit/cq_log.cc', 'audit/leaks.cc', 'audit/logged_work.cc',
  'audit/logs.cc', 'audit/memory_events.cc', 'audit/qp_log.cc', 'audit/region_log.cc',
  'audit/text.cc', 'audit/work_log.cc',
  'strict/card.cc', 'strict/card_rules.cc', 'strict/pinned_pages.cc',
  dependencies: verbs_memory_dep,
  gnu_symbol_visibility: 'hidden',
  link_args: verbs_link_args,
  link_depends: verbs_exports,
  install: true,
  install_dir: private_folder / 'drivers/verbs')
