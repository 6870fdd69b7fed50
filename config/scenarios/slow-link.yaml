# Two hosts on a link that any CPU keeps up with, so both clocks give much the same goodputs:
#
#   ronic sim config/scenarios/slow-link.yaml --out simulated
#   ronic daemon --config config/memif-server.yaml --socket /tmp/ronic-server.sock &
#   ronic daemon --config config/memif-client.yaml --socket /tmp/ronic-client.sock &
#   ronic experiment config/scenarios/slow-link.yaml --out measured \
#       --socket /tmp/ronic-server.sock --socket /tmp/ronic-client.sock
title: Two priorities share a slow link
warmup: 200ms
duration: 1200ms

vars:
  gbps: 0.2

variants:
  equal:
    scheduler: {policy: weighted}
  three-to-one:
    scheduler: {policy: weighted, weights: [1, 3, 1, 1, 1, 1, 1, 1]}

topology: {type: pair, link_gbps: $gbps}
# A daemon's port has PFC only if it was started with it.
switch: {pfc: false}
# About a second, which an lcore that waits for its CPU does not reach.
simulation: {ack_timeout: 18}

workload:
  bronze: {pattern: stream, senders: 0, receivers: 1, size: 65536, depth: 8}
  gold: {pattern: stream, senders: 0, receivers: 1, size: 65536, depth: 8, priority: 1}
  replies: {pattern: stream, op: send, senders: 1, receivers: 0, size: 4096, rate_gbps: 0.02}
