# The default two NICs, each with its QPs spread over two lcores. It runs on any number of CPUs.

runtime:
  placement: sharded
  shards: 2
  # To pin shard 0 and shard 1, in that order:
  # cpus: [2, 3]
