# 64 senders into one port, with nothing but PFC to hold them back.
title: A 64-to-1 incast, with PFC and without
vars:
  pfc: [on, off]

topology: {type: star, hosts: 65, mtu: 1024}
switch:
  pfc: $pfc
  pfc_priorities: [0]
  buffer: {total_kb: 8000}

workload:
  incast: {pattern: incast, senders: 1-64, receivers: 0, size: 500000}
simulation: {ack_timeout: 10}
