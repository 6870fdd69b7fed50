# Two NICs on a paced link of 10 Gb/s, on which a QP of high priority stays quick beside bulk traffic.
# Frames that have been granted leave in order, so few credits keep that queue short.
#
#   ib_read_lat --sl 7 ...
nics:
  ronic0: {address: 127.77.0.1/8, port: {type: ring, peer: ronic1}, link_gbps: 10}
  ronic1: {address: 127.77.0.2/8, port: {type: ring, peer: ronic0}, link_gbps: 10}
scheduler: {policy: strict, credit_packets: 1}
