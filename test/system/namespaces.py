"""Two network namespaces joined by a veth pair, made without privilege."""

from __future__ import annotations

import os
from typing import NamedTuple

import pytest

from harness import Argument, Process, Sandbox

# Room for a RoCE MTU of 4096 and its headers.
ETHERNET_MTU = 4200
# The namespaces last as long as their holders, which end by themselves if the tests are killed.
HOLD = ("sh", "-c", "echo ready && exec sleep 600")


class Namespace(NamedTuple):
    """`enter` is the prefix that runs a command inside."""

    enter: tuple[Argument, ...]
    interface: str
    address: str


def _enter(holder: Process) -> tuple[Argument, ...]:
    return ("nsenter", "--target", holder.pid, "--user", "--net", "--preserve-credentials")


def _hold(sandbox: Sandbox, *unshare: Argument) -> Process:
    holder = sandbox.start(*unshare, *HOLD)
    holder.wait_for(lambda: holder.stdout, "a new namespace")
    # Test traffic must never reach the machine's own network.
    assert os.readlink(f"/proc/{holder.pid}/ns/net") != os.readlink("/proc/self/ns/net")
    return holder


def veth_pair(sandbox: Sandbox, mtu: int = ETHERNET_MTU) -> tuple[Namespace, Namespace]:
    """Skips the test where unprivileged users cannot do this. All ends with the sandbox."""
    probe = sandbox.run("unshare", "-Urn", "ip", "link", "add", "type", "veth")
    if probe.status != 0:
        pytest.skip(f"no veth pair in an unprivileged namespace: {probe.stderr.strip()}")

    first = _hold(sandbox, "unshare", "-Urn")
    second = _hold(sandbox, *_enter(first), "unshare", "-n")
    ends = (Namespace(_enter(first), "veth0", "192.0.2.1"),
            Namespace(_enter(second), "veth1", "192.0.2.2"))
    sandbox.run(*ends[0].enter, "ip", "link", "add", ends[0].interface, "type", "veth",
                "peer", "name", ends[1].interface, "netns", second.pid).check()
    for end in ends:
        sandbox.run(*end.enter, "ip", "-batch", "-", stdin=(
            f"address add {end.address}/24 dev {end.interface}\n"
            f"link set {end.interface} mtu {mtu} up\n"
            "link set lo up\n")).check()
    return ends
