"""UC, UD, SRQs and XRC under the distribution's programs and the byte checker."""

import re

import pytest

from harness import Daemon
from links import IPV4_GID_INDEX, Link, Program, byte_checker, over_ring, perftest, with_fast_clock

ITERATIONS = 100
MTU = 4096


@pytest.fixture
def ring(daemon: Daemon) -> Link:
    """The link that loses nothing, since UC and UD would not recover."""
    return over_ring(daemon)


@pytest.mark.parametrize("kind, options", [("uc", ()), ("ud", ()), ("srq", ()), ("xsrq", ()),
                                           ("ud", ("-e",)), ("rc", ("-t",))],
                         ids=["uc", "ud", "srq", "xsrq", "ud-events", "timestamps"])
def test_pingpong_completes(ring: Link, kind: str, options: tuple[str, ...]) -> None:
    result = ring.run(Program((f"ibv_{kind}_pingpong", "-g", IPV4_GID_INDEX, "-n", ITERATIONS,
                               *options)))
    assert "success" in result.stdout if kind == "xsrq" else "iters in" in result.stdout
    ring.assert_carried(2 * ITERATIONS)


@pytest.mark.parametrize("options, tools", [
    (("-c", "UC"), ["send_bw", "send_lat", "write_bw", "write_lat"]),
    (("-c", "UD"), ["send_bw", "send_lat"]),
    (("-c", "XRC"), ["send_bw", "send_lat", "write_bw", "read_bw", "atomic_bw"]),
    (("--use-srq",), ["send_bw"]),
], ids=["UC", "UD", "XRC", "SRQ"])
def test_perftest_completes(ring: Link, options: tuple[str, ...], tools: list[str]) -> None:
    programs = [perftest(f"ib_{tool}", *options, "-n", ITERATIONS) for tool in tools]
    started = [ring.start(with_fast_clock(ring.server.daemon.sandbox, one)) for one in programs]
    for ends in started:
        result = ends.finish()
        assert re.search(rf"^ *\d+ +{ITERATIONS} ", result.stdout, re.MULTILINE), str(result)
    ring.assert_carried(ITERATIONS * len(tools))


@pytest.mark.parametrize("gid_index", [0, IPV4_GID_INDEX], ids=["ipv6", "ipv4"])
@pytest.mark.parametrize("transport", ["uc", "ud"])
def test_every_byte_arrives(ring: Link, daemon: Daemon, transport: str, gid_index: int) -> None:
    result = ring.run(byte_checker(daemon.sandbox, "--transport", transport, "--rounds", 8,
                                   "--gid-index", gid_index, "--max-size", 300_000))
    summary = re.search(r"verified (\d+) operations and (\d+) bytes", result.stdout)
    assert summary, str(result)
    operations, moved = map(int, summary.groups())
    ring.assert_carried(max(operations, moved // MTU))
    if transport == "ud":  # One packet each, and no acknowledgement.
        assert daemon.total("port_xmit_packets") < 2 * operations
