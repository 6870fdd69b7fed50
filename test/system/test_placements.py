"""A daemon whose NICs are spread over several lcores, as stock programs and the shell see it."""

import os
from pathlib import Path

import pytest

from harness import Argument, Daemon, Sandbox, wait_until
from links import (IPV4_GID_INDEX, LOOPBACK, MEMIF_CONFIG, Ends, Link, between, byte_checker,
                   free_port, listens, over_ring, perftest, with_fast_clock)
from namespaces import veth_pair

SHARDED = ("--set", "runtime.placement=sharded")
QUICK = ("--max-size", 100_000)
SERVER = "127.77.0.1"


def sharded(sandbox: Sandbox, *settings: str) -> Daemon:
    return sandbox.daemon(*SHARDED, *(word for each in settings for word in ("--set", each)))


def occupy_first_shard(daemon: Daemon, nic: str) -> None:
    """Leaves an idle QP there, so that the next program's is in another."""
    idle = daemon.start("ibv_rc_pingpong", "-d", nic, "-g", IPV4_GID_INDEX, "-p", free_port())
    idle.wait_for(lambda: daemon.stats()[nic]["qps"] == 1, "its QP")


def sharded_link(sandbox: Sandbox, kind: str) -> Link:
    """Only a ring has a queue for each shard."""
    if kind == "ring":
        return over_ring(sharded(sandbox))
    if kind == "veth":
        ends = veth_pair(sandbox)
        server, client = (sandbox.daemon(*SHARDED, "--iface", end.interface, prefix=end.enter)
                          for end in ends)
        return between(server, client, ends[0].address)
    socket = sandbox.new_path("memif", ".sock")
    files = [sandbox.write(f"{role}.yaml",
                           MEMIF_CONFIG.format(address=address, role=role, socket=socket))
             for role, address in (("server", "192.0.2.1"), ("client", "192.0.2.2"))]
    server, client = (sandbox.daemon(*SHARDED, "--config", file) for file in files)
    return between(server, client)


@pytest.mark.parametrize("kind", ["ring", "memif", "veth"])
def test_bytes_cross_from_one_shard_to_another(sandbox: Sandbox, kind: str) -> None:
    link = sharded_link(sandbox, kind)
    occupy_first_shard(link.server.daemon, link.server.name)
    assert "verified" in link.run(byte_checker(sandbox, *QUICK)).stdout
    link.assert_carried(100)
    assert link.server.counters()["shard_crossings"] > 100


def test_bytes_cross_between_two_shards_of_one_nic(sandbox: Sandbox) -> None:
    daemon = sharded(sandbox, "memory.direct=false")
    daemon.run(sandbox.program("byte-checker"), "--device", "ronic0", "--peer-device", "ronic0",
               *QUICK).check()
    counters = daemon.stats()["ronic0"]
    assert counters["shard_crossings"] == counters["loopback_packets"] > 100


@pytest.mark.parametrize("placement", ["sharded", "per-stage"])
def test_atomics_run_exactly_once(sandbox: Sandbox, placement: str) -> None:
    daemon = sandbox.daemon("--set", f"runtime.placement={placement}", "--set", "faults.loss=0.005")
    occupy_first_shard(daemon, "ronic0")
    checker, port = sandbox.program("atomic-checker"), free_port()
    server = daemon.start(checker, "ronic0", IPV4_GID_INDEX, port)
    server.wait_for(lambda: listens(server, port), "the server to listen")
    Ends(server, daemon.start(checker, "ronic1", IPV4_GID_INDEX, port, LOOPBACK)).finish()
    assert daemon.total("rx_atomic_requests") == 400


@pytest.mark.parametrize("tool, options", [
    ("ib_write_bw", ("-b",)), ("ib_read_bw", ()), ("ib_atomic_bw", ()), ("ib_send_bw", ("-e",)),
    ("ib_send_bw", ("--use-srq",))], ids=["write", "read", "atomic", "events", "srq"])
def test_perftest_completes_on_qps_of_every_shard(sandbox: Sandbox, tool: str,
                                                  options: tuple[Argument, ...]) -> None:
    link = over_ring(sharded(sandbox, "runtime.shards=3"))
    link.run(with_fast_clock(sandbox, perftest(tool, "-q", 6, "-n", 100, *options)))
    link.assert_carried(600)


def test_rping_validates_its_data(sandbox: Sandbox) -> None:
    daemon = sharded(sandbox)
    occupy_first_shard(daemon, "ronic0")
    common = ("-V", "-v", "-a", SERVER, "-C", 20)
    server = daemon.start("rping", "-s", *common)
    server.wait_for(lambda: daemon.total("cm_listeners") > 0, "the server to listen")
    result = Ends(server, daemon.start("rping", "-c", *common)).finish()
    assert result.stdout.count("ping data: rdma-ping-") == 20


def test_the_generator_verifies_what_every_shard_carries(sandbox: Sandbox) -> None:
    daemon = sharded(sandbox)
    add = "traffic add op=send qps=4 count=2000 size=1-20K verify=on timeout=17"
    daemon.cli("-c", add, "-c", "start", "-c", "wait").check()
    [group] = daemon.ask("show traffic").values()
    assert (group["state"], group["verified"], group["mismatches"]) == ("done", 2000, 0), group


def test_the_shell_sees_and_changes_every_shard(sandbox: Sandbox) -> None:
    daemon = sharded(sandbox)
    ends = over_ring(daemon).start_busy(perftest("ib_write_bw", "--run_infinitely", "-q", 2))
    qps = {qp["shard"]: qp["qp"] for qp in daemon.ask("show qp all ronic1")}
    assert sorted(qps) == [0, 1]

    def working() -> set[tuple[int, str]]:
        rows = daemon.ask("show pipeline ronic1")
        return {(row["shard"], row["stage"]) for row in rows if row["busy_polls"]}

    wanted = {(shard, stage) for shard in qps for stage in ("steering", "transport")}
    wait_until(lambda: wanted <= working(), "both shards to work")
    daemon.ask("set congestion {controller: fixed, fixed: {rate_gbps: 0.5}}")
    assert {daemon.ask(f"show qp {qp} ronic1")[0]["limit_gbps"] for qp in qps.values()} == {0.5}
    assert "capture.file needs one view" in daemon.cli("-c", "capture start x.pcap").stderr
    daemon.ask(f"set qp-error {qps[1]} ronic1")
    assert "Completion with error" in ends.client.wait().stderr


def test_windows_are_not_advertised(sandbox: Sandbox) -> None:
    words = sharded(sandbox).run("ibv_devinfo", "-v", "-d", "ronic0").check().stdout.split()
    assert words[words.index("max_mw:") + 1] == "0"
    assert "XRC" in words and "MEM_WINDOW" not in words


def test_each_shard_has_its_own_pinned_lcore(sandbox: Sandbox) -> None:
    first, last = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
    daemon = sharded(sandbox, f"runtime.cpus=[{last}, {first}]")

    def pins() -> list[object]:
        cpus = {(task / "comm").read_text().strip(): os.sched_getaffinity(int(task.name))
                for task in Path(f"/proc/{daemon.process.pid}/task").iterdir()}
        return [cpus.get("ronic-shard0"), cpus.get("ronic-shard1")]

    wait_until(lambda: pins() == [{last}, {first}], "two pinned lcores")


@pytest.mark.parametrize("setting, key", [
    ("topology={type: star, hosts: 2}", "topology"),
    ("nics.ronic1.link_gbps=10", "link_gbps"),
    ("pfc.enabled=true", "pfc.enabled"),
    ("profile=connectx6", "profile"),
    ("cache.miss_latency_ns=100", "cache"),
    ("scheduler.limits.class_gbps={3: 1}", "scheduler.limits.class_gbps"),
    ("extensions.multiplexing.mode=cadence", "extensions.multiplexing.mode"),
    ("faults.rate_gbps=1", "faults.rate_gbps without faults.qp"),
    ("faults.drop_nth=[1]", "faults.drop_nth without faults.qp"),
    ("faults.qp_error_after=1", "faults.qp_error_after without faults.qp"),
    ("faults.link_up_ms=10", "faults.link_up_ms"),
    ("capture.file=x.pcap", "capture.file"),
])
def test_what_needs_one_view_is_refused_by_its_key(sandbox: Sandbox, setting: str,
                                                   key: str) -> None:
    result = sandbox.run(sandbox.ronic, "run", *SHARDED, "--set", setting, "--", "true")
    assert result.status != 0 and f": {key} needs one view" in result.stderr, str(result)
