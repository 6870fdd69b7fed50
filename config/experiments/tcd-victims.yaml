# The victim scenario of the TCD paper (Zhang and others, SIGCOMM 2021), as we recall it.
#
#   h0, h1 - t0 \                / h3
#                l0 ---------- t2 - h4
#   h2 ----- t1 /                \ h5 to h19
#
# Bursts from h5 to h19 congest the port to h4, and PFC spreads that back along h1's long flow.
# h0 and h2 send to h3, whose port is never congested: they are victims.
title: Which flows are blamed when PFC spreads congestion
seeds: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
duration: 3ms

variants:
  ecn: {}
  tcd:
    switch: {marking: tcd}
    congestion: {tcd: true}

topology:
  type: links
  link_gbps: 40
  delay_us: 4
  mtu: 1000
  links:
    - {from: h0, to: t0}
    - {from: h1, to: t0}
    - {from: h2, to: t1}
    - {from: t0, to: l0}
    - {from: t1, to: l0}
    - {from: l0, to: t2}
    - {from: h3, to: t2}
    - {from: h4, to: t2}
    - {from: h5, to: t2}
    - {from: h6, to: t2}
    - {from: h7, to: t2}
    - {from: h8, to: t2}
    - {from: h9, to: t2}
    - {from: h10, to: t2}
    - {from: h11, to: t2}
    - {from: h12, to: t2}
    - {from: h13, to: t2}
    - {from: h14, to: t2}
    - {from: h15, to: t2}
    - {from: h16, to: t2}
    - {from: h17, to: t2}
    - {from: h18, to: t2}
    - {from: h19, to: t2}

switch:
  admission: static
  buffer: {limit_kb: 320, resume_kb: 2.2}
  ecn: {kmin_kb: 5, kmax_kb: 200, pmax: 0.01}

scheduler: {credit_packets: 2}
transport: {window_packets: 65536}
congestion:
  controller: dcqcn
  dcqcn: {preset: paper}

workload:
  victim: {pattern: poisson, senders: [0, 2], receivers: 3, size: 64000, rate_gbps: 5}
  culprit: {pattern: stream, senders: 1, receivers: 4, size: 1000000, depth: 2}
  burst: {pattern: incast, senders: 5-19, receivers: 4, size: 64000, period_us: 200}
