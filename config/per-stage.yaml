# The default two NICs, with an lcore for each stage. It runs on any number of CPUs.

runtime:
  placement: per-stage
  # To pin doorbell, scheduler, rx, agents, cache, transport and tx, in that order:
  # cpus: [2, 3, 4, 5, 6, 7, 8]
