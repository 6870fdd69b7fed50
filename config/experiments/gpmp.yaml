# Facebook's Hadoop flows at 70% load on a lossless leaf-spine, with priorities by remaining size in
# the hosts, in the switches, or in both and over every path.
title: Global priorities with multipath
seeds: [1, 2, 3]
warmup: 2ms
duration: 10ms

variants:
  fifo: {}
  host-only:
    extensions: {priorities: {by: remaining, on_wire: false}}
  switch-only:
    extensions: {priorities: {by: remaining, in_host: false}}
  gpmp:
    extensions:
      priorities: {by: remaining}
      multipath: {paths: 16}

topology: {type: leaf_spine, leaves: 4, spines: 4, hosts_per_leaf: 4, link_gbps: 100, mtu: 1024}
scheduler: {credit_packets: 2, strict: {guard_kb: 100}}
# Of the controllers that go by ECN marks, this one gives `fifo` its best goodput and tail.
congestion: {controller: dctcp, ack_priority: 7}

# The distribution (Roy and others, SIGCOMM 2015, as HPCC's authors tabulate it) is split at 30 kB.
# The flows below that are 72% of all, and have 0.76% of the bytes.
workload:
  short:
    pattern: poisson
    load: 0.0054
    size:
      cdf: [[0, 0], [100, 1.39], [200, 2.78], [300, 6.94], [350, 20.83], [400, 27.78], [500, 41.67],
            [600, 55.56], [700, 69.44], [1000, 83.33], [2000, 93.06], [7000, 97.22], [30000, 100]]
  long:
    pattern: poisson
    load: 0.6946
    size:
      cdf: [[30000, 0], [50000, 35.71], [80000, 53.57], [120000, 64.29], [300000, 82.14],
            [1000000, 91.07], [2000000, 96.43], [10000000, 100]]
