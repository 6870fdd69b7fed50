# Two NICs on a cable of 10 Gb/s, on which a QP of high priority (`ib_read_lat --sl 7`) stays quick
# beside bulk traffic. Frames that have been granted leave in order, so one credit keeps its wait to
# two frames at most.
topology: {type: pair, link_gbps: 10}
scheduler: {policy: strict, credit_packets: 1}
