"""What DPDK's af_packet driver and the kernel leave to a port on a kernel interface."""

import pytest

from harness import Sandbox
from links import over_veth, perftest, pingpong, with_fast_clock
from namespaces import ip, veth_pair

# Takes, on `lo`, the fanout group that the driver will choose, and then becomes the command.
TAKE_FANOUT_GROUP = """\
import os, socket, sys
SOL_PACKET, PACKET_FANOUT, ETH_P_ALL = 263, 18, 3
rival = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
rival.bind(("lo", ETH_P_ALL))
group = (os.getpid() ^ socket.if_nametoindex(sys.argv[-1])) & 0xffff
rival.setsockopt(SOL_PACKET, PACKET_FANOUT, group)
rival.set_inheritable(True)
os.execv(sys.argv[1], sys.argv[1:])
"""


def test_port_needs_no_capability_but_net_raw(sandbox: Sandbox) -> None:
    end = veth_pair(sandbox)[0]
    only_raw = ("setpriv", "--bounding-set", "-all,+net_raw", "--inh-caps", "-all")
    assert sandbox.run(*end.enter, *only_raw, "ip", "link", "set", "lo", "down").status != 0
    sandbox.run(*end.enter, *only_raw, sandbox.ronic, "run", "--iface", end.interface, "--",
                "ibv_devinfo").check()


def test_port_leaves_its_interface_promiscuous(sandbox: Sandbox) -> None:
    end = veth_pair(sandbox)[0]
    ip(sandbox, end, f"link set {end.interface} promisc on")
    sandbox.run(*end.enter, sandbox.ronic, "run", "--iface", end.interface, "--", "true").check()
    assert "PROMISC" in ip(sandbox, end, f"link show {end.interface}")


def test_frames_that_a_full_qdisc_refused_are_sent_later(sandbox: Sandbox) -> None:
    ends = veth_pair(sandbox)
    shaping = sandbox.run(*ends[1].enter, "tc", "qdisc", "add", "dev", ends[1].interface, "root",
                          "tbf", "rate", "20mbit", "burst", 10000, "limit", 20000)
    if shaping.status != 0:
        pytest.skip(f"no tbf: {shaping.stderr.strip()}")
    # Nothing is sent again on UC, and the server ends only when it has every message.
    sends = perftest("ib_send_bw", "-c", "UC", "-n", 100, "-s", 4096)
    over_veth(sandbox, ends).run(with_fast_clock(sandbox, sends))


def test_ipv4_route_through_an_ipv6_neighbour_is_followed(sandbox: Sandbox) -> None:
    ends = veth_pair(sandbox)
    for end, host, other in ((ends[0], 1, 2), (ends[1], 2, 1)):
        device = f"dev {end.interface}"
        ip(sandbox, end, f"address flush {device}", f"address add 192.0.2.{host}/32 {device}",
           f"address add fe80::{host}/64 {device} nodad",
           f"route add 192.0.2.{other} via inet6 fe80::{other} {device}")
        # As a router would, it leaves ARP for that address unanswered.
        sandbox.run(*end.enter, "sysctl", f"net.ipv4.conf.{end.interface}.arp_ignore=8").check()
    over_veth(sandbox, ends).run(pingpong("-n", 10))


def test_clash_of_fanout_groups_is_explained(sandbox: Sandbox) -> None:
    end = veth_pair(sandbox)[0]
    result = sandbox.run(*end.enter, "python3", "-c", TAKE_FANOUT_GROUP, sandbox.ronic, "daemon",
                         "--socket", sandbox.new_path("daemon", ".sock"), "--iface", end.interface)
    assert result.status == 1 and "start the daemon again" in result.stderr, str(result)
