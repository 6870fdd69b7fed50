# A NIC that is a host of its own on a kernel interface's link, with addresses that the kernel does
# not have. It answers ARP, neighbour discovery and ping itself. It needs CAP_NET_RAW.

nics:
  ronic0:
    port: {type: af_packet, iface: eth0}
    address: [192.0.2.1/24, "2001:db8::1/64"]
    gateway: [192.0.2.254, "fe80::1"]
    vlan: 100

priority:
  dscp: {26: 3, 48: 6}
