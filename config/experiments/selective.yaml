# One QP on a fabric without PFC, whose middle link loses frames at random in both directions.
#
# Go-back-N waits for its timeout whenever a NAK, or the packet that it asks for, is lost. So it
# is also shown at its best: with the shortest timeout that never fires without loss, 33 us instead
# of 67 ms, and a window that just fills the round trip.
title: Goodput under random loss
seeds: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
warmup: 1ms
duration: 11ms

vars:
  loss: [0, 0.001, 0.003, 0.01, 0.03, 0.1]
  op: [write, read]

variants:
  go-back-n: {}
  go-back-n-tuned:
    simulation: {ack_timeout: 3}
    transport: {window_packets: 32}
  selective:
    extensions: {selective: {enabled: true}}

topology:
  type: dumbbell
  hosts: 2
  link_gbps: 100
  links: [{from: s0, to: s1, loss: $loss}]
switch: {pfc: false}

workload:
  bulk: {pattern: stream, senders: 0, receivers: 1, op: $op, size: 1000000, depth: 4}
