# The configuration of ronic.service; see ronic.yaml(5). With no `nics` there are two NICs back to
# back: ronic0 at 127.77.0.1 and ronic1 at 127.77.0.2. A member of the group ronic uses them so:
#
#   ronic run --socket /run/ronic/daemon.sock -- ibv_devinfo

access: {mode: "0660", group: ronic}

# A WQE under way costs the daemon 32 bytes. This keeps one user well within the unit's MemoryMax.
quotas:
  user: {send_wqes: 16777216}
