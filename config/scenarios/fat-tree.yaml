# The 320-host tree of the HPCC paper (Li and others, SIGCOMM 2019): web search at 30% load, with a
# 60-to-1 incast every 500 us.
title: Five controllers on a 320-host fat tree
warmup: 200us
duration: 1ms

variants:
  dcqcn: {congestion: {controller: dcqcn, dcqcn: {preset: hpcc}}}
  timely: {congestion: {controller: timely}}
  dctcp: {congestion: {controller: dctcp}, switch: {ecn: {kmin_kb: 300, kmax_kb: 300, at_gbps: 100}}}
  hpcc: {congestion: {controller: hpcc}}
  rtt-dcqcn: {congestion: {controller: rtt_dcqcn}}

topology:
  type: fat_tree
  pods: 5
  leaves: 4
  spines: 4
  cores: 16
  hosts_per_leaf: 16
  link_gbps: 100
  fabric_gbps: 400
  mtu: 1000

scheduler: {credit_packets: 2}
transport: {window_packets: 65536}

workload:
  search:
    pattern: poisson
    load: 0.3
    # Web search (Alizadeh and others, SIGCOMM 2010), as HPCC's authors tabulate it.
    size:
      cdf: [[0, 0], [10000, 15], [20000, 20], [30000, 30], [50000, 40], [80000, 53], [200000, 60],
            [1000000, 70], [2000000, 80], [5000000, 90], [10000000, 97], [30000000, 100]]
  incast: {pattern: incast, fan_in: 60, size: 500000, period_us: 500}
