# What ronic does with no configuration: two NICs back to back. Every value here is its default.
#
#   ronic run --config config/pair.yaml -- ibv_devinfo

nics:
  ronic0:
    address: 127.77.0.1/8
    port: {type: ring, peer: ronic1}
    mtu: 4096
    link_gbps: 0
    udp_port: 4791
  ronic1:
    address: 127.77.0.2/8
    port: {type: ring, peer: ronic0}

# These five apply to every NIC. Repeat one under a NIC to change it for that NIC alone.
scheduler:
  policy: strict
  weights: [1, 1, 1, 1, 1, 1, 1, 1]
  credit_packets: 32
  quantum_bytes: 262144
cache:
  entries: 1024
  ways: 8
  miss_latency_ns: 0
transport:
  window_packets: 512
congestion:
  controller: none
memory:
  direct: true

runtime:
  placement: single
  cpus: []
  spin_us: 200
seed: 1
