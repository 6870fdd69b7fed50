# A NIC on a kernel interface, as `--iface eth0` makes. It needs CAP_NET_RAW.
# With no address of its own it shares the interface's MAC and addresses.

nics:
  ronic0:
    port: {type: af_packet, iface: eth0}
