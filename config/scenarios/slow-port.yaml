# Three hosts write to a fourth, whose link is slow enough for a daemon to keep up with.
#
#   ronic sim config/scenarios/slow-port.yaml --out results
#   ronic daemon --config config/scenarios/slow-port.yaml
title: Three senders share a slow port under DCQCN
seeds: [1, 2, 3]
warmup: 1s
duration: 4s

topology:
  type: star
  hosts: 4
  link_gbps: 2
  delay_us: 5
  links: [{from: h0, to: s0, gbps: 1}]

switch:
  ecn: {kmin_kb: 50, kmax_kb: 500, pmax: 0.1}

congestion:
  controller: dcqcn
  dcqcn: {preset: paper, alpha_interval_us: 500, increase_interval_us: 500, additive_mbps: 5,
          hyper_mbps: 20, min_rate_mbps: 10}

# What ib_write_bw does by default. A daemon leaves it to real programs.
workload:
  first: {pattern: stream, senders: 1, receivers: 0, size: 65536, depth: 128}
  second: {pattern: stream, senders: 2, receivers: 0, size: 65536, depth: 128}
  third: {pattern: stream, senders: 3, receivers: 0, size: 65536, depth: 128}
simulation: {sample_us: 100}
