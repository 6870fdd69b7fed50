# `profile: ideal`, the default: a NIC whose insides take no time. It only counts how a cache of
# 1,024 QP contexts would fare.
cache:
  entries: 1024
  ways: 8
  miss_latency_ns: 0
transport:
  retry_timer: specification
scheduler:
  quantum_packets: 1024
