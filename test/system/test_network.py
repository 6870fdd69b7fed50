"""A NIC that is a host of its own, with the Linux kernel as its neighbour and its router."""

from __future__ import annotations

import json
from typing import Any

import pytest

from captures import Capture, tshark
from harness import Argument, Daemon, Result, Sandbox
from links import Link, Nic, pingpong
from namespaces import Namespace, add_veth, ip, veth_pair

MAC = "02:00:00:00:00:01"
LINK_LOCAL = "fe80::ff:fe00:1"
ADDRESSES = ("192.0.2.1", "2001:db8::1", "192.0.2.11")
# The first IPv6 address comes after the four indices that programs hard-code.
GID_INDICES = {"link-local": 0, "ipv4": 1, "ipv6": 4}


def nic_on(interface: str, *addresses: str, **keys: Any) -> dict[str, Any]:
    """Without addresses it shares the interface's."""
    own = {"address": [f"{each}/{64 if ':' in each else 24}" for each in addresses]}
    return {"port": {"type": "af_packet", "iface": interface}, **(own if addresses else {}), **keys}


def daemon_with(sandbox: Sandbox, namespace: Namespace, *nics: dict[str, Any]) -> Daemon:
    config = {"nics": {f"ronic{index}": nic for index, nic in enumerate(nics)}}
    return sandbox.daemon("--config", sandbox.write("nics.yaml", json.dumps(config)),
                          prefix=namespace.enter)


def check_bytes(daemon: Daemon, family: str) -> Result:
    return daemon.run(daemon.sandbox.program("byte-checker"), "--device", "ronic0", "--peer-device",
                      "ronic1", "--gid-index", GID_INDICES[family], "--rounds", 2,
                      "--max-size", 10000)


def ping(sandbox: Sandbox, source: Namespace, *words: Argument) -> Result:
    return sandbox.run(*source.enter, "ping", "-n", "-c", 1, *words)


@pytest.fixture
def ends(sandbox: Sandbox) -> tuple[Namespace, Namespace]:
    """Only the second has addresses in the kernel: 192.0.2.2 and 2001:db8::2."""
    ours, kernel = veth_pair(sandbox, mtu=1500)
    ip(sandbox, ours, f"address flush dev {ours.interface}")
    ip(sandbox, kernel, f"address add 2001:db8::2/64 dev {kernel.interface} nodad",
       f"address add fe80::2/64 dev {kernel.interface} nodad")
    return ours, kernel


def test_the_kernel_finds_and_pings_every_address(sandbox: Sandbox,
                                                  ends: tuple[Namespace, Namespace]) -> None:
    ours, kernel = ends
    daemon = daemon_with(sandbox, ours, nic_on(ours.interface, *ADDRESSES, mac=MAC))
    capture = Capture(sandbox, kernel, f"ether src {MAC}")
    for address in (*ADDRESSES, LINK_LOCAL):
        for size in (1451, 0):
            reply = ping(sandbox, kernel, "-s", size, "-I", kernel.interface, address).check()
            assert "wrong data" not in reply.stdout and "BAD" not in reply.stdout, str(reply)
        assert MAC in ip(sandbox, kernel, f"neighbour show {address}")
    arping = sandbox.run(*kernel.enter, "arping", "-f", "-w", 10, "-I", kernel.interface,
                         ADDRESSES[0])
    assert MAC in arping.check().stdout
    assert ping(sandbox, kernel, "-W", 0.3, "192.0.2.3").status == 1

    assert daemon.total("echo_replies") == 8
    capture.stop(daemon.total("port_xmit_packets"))
    assert tshark(sandbox, capture.path, "-Y", "_ws.malformed || _ws.expert") == []
    assert len(tshark(sandbox, capture.path, "-Y",
                      "icmp.checksum.status == 1 || icmpv6.type == 129")) == 8


def test_the_kernel_learns_that_our_ipv6_address_is_taken(
        sandbox: Sandbox, ends: tuple[Namespace, Namespace]) -> None:
    ours, kernel = ends
    daemon = daemon_with(sandbox, ours, nic_on(ours.interface, *ADDRESSES))
    ip(sandbox, kernel, f"address add {ADDRESSES[1]}/64 dev {kernel.interface}")
    daemon.process.wait_for(lambda: ADDRESSES[1] in ip(sandbox, kernel, "address show dadfailed"),
                            "duplicate address detection to fail")


@pytest.fixture
def beside_a_router(sandbox: Sandbox, ends: tuple[Namespace, Namespace]) -> Namespace:
    """veth0 is bare. On `far`, in other subnets, the kernel has addresses and routes."""
    ours, router = ends
    add_veth(sandbox, ours, "far", router, "far-peer")
    ip(sandbox, router, "address add 198.51.100.2/24 dev far-peer",
       "address add 2001:db8:1::2/64 dev far-peer nodad",
       "address add fe80::2/64 dev far-peer nodad")
    ip(sandbox, ours, "address add 198.51.100.1/24 dev far",
       "address add 2001:db8:1::1/64 dev far nodad",
       "route add default via 198.51.100.2", "route add default via 2001:db8:1::2")
    sandbox.run(*router.enter, "sh", "-c", "echo 1 | tee /proc/sys/net/ipv4/ip_forward "
                "/proc/sys/net/ipv6/conf/all/forwarding").check()
    return ours


@pytest.mark.parametrize("family, gateway", [("ipv4", "192.0.2.2"), ("ipv6", "2001:db8::2"),
                                             ("ipv6", "fe80::2")])
def test_rc_crosses_a_linux_router(sandbox: Sandbox, beside_a_router: Namespace, family: str,
                                   gateway: str) -> None:
    daemon = daemon_with(sandbox, beside_a_router, nic_on("veth0", *ADDRESSES, gateway=gateway),
                         nic_on("far"))
    check_bytes(daemon, family).check()
    counters = daemon.stats()["ronic0"]
    assert counters["neighbour_requests"] > 0 and counters["port_rcv_packets"] > 10, counters


def test_a_gateway_that_does_not_answer_times_out(sandbox: Sandbox,
                                                  beside_a_router: Namespace) -> None:
    daemon = daemon_with(sandbox, beside_a_router, nic_on("veth0", *ADDRESSES, gateway="192.0.2.9"),
                         nic_on("far"))
    result = check_bytes(daemon, "ipv4")
    assert result.status == 1 and "ibv_modify_qp" in result.stderr, str(result)
    assert "110" in result.stderr, f"not ETIMEDOUT: {result}"
    assert daemon.stats()["ronic0"]["neighbour_requests"] == 3


def test_vlan_tags_carry_the_priority_and_shut_other_frames_out(
        sandbox: Sandbox, ends: tuple[Namespace, Namespace]) -> None:
    ours, kernel = ends
    add_veth(sandbox, ours, "left", ours, "right")
    tables = {"service_level": {"3": 6}}
    daemon = daemon_with(sandbox, ours, nic_on("left", "198.51.100.1", vlan=100, priority=tables),
                         nic_on("right", "198.51.100.2", vlan=100),
                         nic_on(ours.interface, ADDRESSES[0], vlan=100))
    ip(sandbox, ours, "link set lo up")
    capture = Capture(sandbox, ours._replace(interface="left"), "vlan")
    link = Link(Nic(daemon, "ronic0"), Nic(daemon, "ronic1"))
    link.run(pingpong("-n", 5, "-l", 3))
    capture.stop(daemon.total("port_xmit_packets"))
    tags = tshark(sandbox, capture.path, "-Y", "infiniband", "-T", "fields", "-e", "ip.src",
                  "-e", "vlan.id", "-e", "vlan.priority")
    assert set(tags) == {"198.51.100.1\t100\t6", "198.51.100.2\t100\t3"}

    assert ping(sandbox, kernel, "-W", 0.3, ADDRESSES[0]).status == 1
    counters = daemon.stats()["ronic2"]
    assert counters["drop_other_vlan"] > 0 and counters["port_xmit_packets"] == 0, counters


@pytest.mark.parametrize("link_mtu, active_mtu", [(1119, 512), (1120, 1024), (9000, 4096)])
def test_the_active_mtu_leaves_room_for_the_headers(sandbox: Sandbox, link_mtu: int,
                                                    active_mtu: int) -> None:
    ours, _ = veth_pair(sandbox, link_mtu)
    daemon = sandbox.daemon("--iface", ours.interface, prefix=ours.enter)
    listing = " ".join(daemon.run("ibv_devinfo").check().stdout.split())
    assert f"active_mtu: {active_mtu} " in listing


def test_a_shared_interface_refuses_a_vlan_of_the_nics_own(sandbox: Sandbox) -> None:
    ours, _ = veth_pair(sandbox)
    result = sandbox.run(*ours.enter, sandbox.ronic, "run", "--iface", ours.interface,
                         "--set", "nics.ronic0.vlan=5", "--", "true")
    assert result.status == 1 and "VLAN interface" in result.stderr, str(result)
