"""The built-in traffic generator, driven through `ronic cli`."""

import time
from typing import Any

import pytest

from harness import Daemon, Result, Sandbox, wait_until
from links import over_memif, over_veth

OPERATIONS = ("send", "write", "read", "fetch-add", "compare-swap")
# Half a second, so that a busy machine does not make a QP fail or send again.
PATIENT = "timeout=17"


def cli(daemon: Daemon, *commands: str) -> Result:
    options = [word for command in commands for word in ("-c", command)]
    return daemon.cli(*options)


def groups(daemon: Daemon) -> dict[str, dict[str, Any]]:
    return daemon.ask("show traffic")


def run_every_operation(daemon: Daemon, settings: str = "") -> None:
    additions = [f"traffic add {op} op={op} qps=3 count=500 verify=on {PATIENT} {settings}"
                 + (" size=1-20K" if op in ("send", "write", "read") else "") for op in OPERATIONS]
    cli(daemon, *additions, "start", "wait").check()
    results = groups(daemon)
    for op in OPERATIONS:
        group = results[op]
        assert (group["state"], group["verified"], group["mismatches"]) == ("done", 500, 0), group
        assert 0 < group["min_us"] <= group["p50_us"] <= group["p99_us"] <= group["max_us"], group


@pytest.mark.parametrize("placement", ["single", "per-stage"])
def test_every_operation_is_verified_at_once(sandbox: Sandbox, placement: str) -> None:
    run_every_operation(sandbox.daemon("--set", f"runtime.placement={placement}"))


def test_the_counters_agree_with_the_report(daemon: Daemon) -> None:
    cli(daemon, f"traffic add size=10000 qps=2 {PATIENT}", "start", "sleep 0.1", "stop").check()
    group = groups(daemon)["flow0"]
    stats = daemon.stats()
    assert group["state"] == "done"
    assert group["posted"] == group["messages"] > 0
    assert group["bytes"] == 10000 * group["messages"]
    assert group["gbps"] == pytest.approx(8 * group["bytes"] / group["seconds"] / 1e9, rel=0.02)
    assert stats["ronic0"]["port_xmit_packets"] == 3 * group["messages"]
    assert stats["ronic1"]["port_rcv_packets"] == 3 * group["messages"]

    cli(daemon, "traffic remove all").check()
    assert groups(daemon) == {}


def test_sizes_come_from_a_file_in_the_shells_folder(daemon: Daemon) -> None:
    daemon.sandbox.write("sizes.csv", "size;share\r\n100;0\r\n300;100\r\n")
    cli(daemon, "traffic add cdf=sizes.csv rate=50k count=2000", "start", "wait").check()
    group = groups(daemon)["flow0"]
    assert group["size"] == "101-300"
    assert group["bytes"] / group["messages"] == pytest.approx(200, rel=0.03)


def test_the_daemon_sleeps_once_the_traffic_is_done(daemon: Daemon) -> None:
    def ticks() -> int:
        with open(f"/proc/{daemon.process.pid}/stat") as stat:
            return sum(int(field) for field in stat.read().rpartition(")")[2].split()[11:13])

    cli(daemon, "traffic listen", "traffic add op=send count=1000", "start", "wait").check()
    before = ticks()
    time.sleep(0.5)
    assert ticks() - before <= 3


@pytest.mark.parametrize("connect, address", [(over_memif, "192.0.2.1"), (over_veth, None)])
def test_a_peer_in_another_daemon(sandbox: Sandbox, connect: Any, address: str | None) -> None:
    link = connect(sandbox)
    far, near = link.server.daemon, link.client.daemon
    peer = f"peer={address or link.server_address}"
    assert "is not listening" in cli(near, f"traffic add {peer}").stderr

    cli(far, "traffic listen").check()
    run_every_operation(near, peer)
    served = {group["op"]: group for group in groups(far).values()}
    assert served["write"]["bytes"] == groups(near)["write"]["bytes"]

    cli(near, "traffic remove all").check()
    wait_until(lambda: groups(far) == {}, "the listener to drop its groups")


def test_wait_fails_with_the_status_when_the_peer_dies(sandbox: Sandbox) -> None:
    link = over_memif(sandbox)
    far, near = link.server.daemon, link.client.daemon
    cli(far, "traffic listen").check()
    cli(near, "traffic add peer=192.0.2.1 duration=100s timeout=12", "start").check()
    far.process.kill()
    result = cli(near, "wait")
    assert result.status != 0 and "RETRY_EXC_ERR" in result.stderr, result
    assert groups(near)["flow0"]["state"] == "failed"


def test_the_daemon_ends_under_traffic(daemon: Daemon) -> None:
    cli(daemon, "traffic listen", "traffic add peer=127.77.0.2 qps=4", "traffic add",
        "start").check()
    daemon.process.stop().check()


def test_bad_settings_are_refused_by_name(daemon: Daemon) -> None:
    daemon.sandbox.write("bad.txt", "100 0.5\n50 1\n")
    for command, complaint in {
        "start": "there is no traffic to start",
        "traffic add sizes=4": "there is no key 'sizes'",
        "traffic add depth=0": "depth=0: expected a whole number from 1 to 16384",
        "traffic add cdf=bad.txt": "bad.txt:2: the size falls from 100 to 50",
        "traffic add peer=ronic7": "expected an IP address or one of ronic0, ronic1",
        "traffic add size=1M qps=1000 verify=on": "2048 MiB are free",
        "traffic add all": "the name 'all' is reserved",
        "stop bulk": "there is no traffic group 'bulk'",
    }.items():
        result = cli(daemon, command)
        assert result.status != 0 and complaint in result.stderr, result
    assert groups(daemon) == {}
    assert "no count or duration" in cli(daemon, "traffic add", "start", "wait flow0").stderr
