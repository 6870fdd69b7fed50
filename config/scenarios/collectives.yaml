# An all-reduce and an all-to-all side by side on a leaf-spine, with two ways of choosing paths.
title: Collectives under ECMP and flowlet routing
seeds: [1, 2, 3]
vars:
  routing: [ecmp, flowlet]

topology: {type: leaf_spine, leaves: 4, spines: 4, hosts_per_leaf: 4}
switch: {routing: $routing, flowlet_gap_us: 3}
congestion: {controller: hpcc}

workload:
  allreduce: {pattern: ring_allreduce, hosts: [0, 4, 8, 12, 1, 5, 9, 13], size: 4000000, count: 4}
  alltoall: {pattern: all_to_all, hosts: [2-3, 6-7, 10-11, 14-15], size: 4000000, count: 4}
