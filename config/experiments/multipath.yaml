# Three hosts under one leaf each keep a QP busy to a host under another, across four spines. One
# spine's link is slowed to a tenth, or is cut and routed around, or loses everything unnoticed.
#
# The timeout is 524 us instead of 67 ms, for ECMP's sake: it is the shortest that its queues allow.
# There is no congestion controller, since DCQCN and HPCC each lower ECMP's goodput here.
title: ECMP and multipath with one bad path
seeds: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
warmup: 1ms
duration: 4ms
simulation: {ack_timeout: 7}

vars:
  paths: [1, 2, 4, 16]  # One path is standard RoCEv2 under ECMP.

variants:
  healthy: {}
  slowed:
    topology: {links: [{from: spine0, to: leaf1, gbps: 10}]}
  cut:
    topology: {links: [{from: spine0, to: leaf1, cut_at_us: 2000}]}
  silent:
    topology: {links: [{from: spine0, to: leaf1, loss: 1}]}

topology:
  type: leaf_spine
  leaves: 2
  spines: 4
  hosts_per_leaf: 3
  link_gbps: 100
extensions: {multipath: {paths: $paths}}

workload:
  bulk: {pattern: stream, senders: 0-2, receivers: 3-5, size: 1000000, depth: 4}
