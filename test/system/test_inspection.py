"""What the shell, DPDK's telemetry and Prometheus see of a stock program that is running."""

import json
import socket
import urllib.request
from pathlib import Path
from typing import Any, Iterator

import pytest
from prometheus_client.parser import text_string_to_metric_families

from harness import RUN_TIMEOUT_S, Daemon, Sandbox, wait_until
from links import LOOPBACK, Ends, free_port, over_ring, perftest

STAGES = ["doorbell", "scheduler", "rx", "agents", "cache", "transport", "tx"]


def keep_writing(daemon: Daemon, *options: Any) -> Ends:
    return over_ring(daemon).start_busy(perftest("ib_write_bw", "--run_infinitely", *options))


def test_a_program_and_all_that_it_holds_are_shown(daemon: Daemon) -> None:
    ends = keep_writing(daemon, "-q", 2, "-s", 8192)
    [client] = daemon.ask("show clients ronic1")
    assert (client["program"], client["pid"], client["qps"]) == ("ib_write_bw", ends.client.pid, 2)

    wait_until(lambda: daemon.ask("show qp all ronic1")[0]["tx_gbps"] > 0, "a rate")
    [ours, _], theirs = daemon.ask("show qp all ronic1"), daemon.ask("show qp all ronic0")
    assert (ours["state"], ours["type"], ours["peer"]) == ("RTS", "RC", "127.77.0.1")
    assert ours["peer_qp"] in [qp["qp"] for qp in theirs]
    assert {qp["why_not_sending"] for qp in theirs} == {"it is in RTR, not RTS"}
    [details] = daemon.ask(f"show qp {ours['peer_qp']:#x} ronic0")
    assert details["rx_write_requests"] > 0 and details["mtu"] == 4096

    [region] = daemon.ask("show mr ronic0")
    assert region["length"] == 2 * 2 * 8192 and "remote_write" in region["access"]
    assert [cq["overrun"] for cq in daemon.ask("show cq")] == [False, False]
    [cache] = daemon.ask("show cache ronic0").values()
    assert cache["misses"] == 2 and cache["hits"] > 1000

    ends.client.kill()
    wait_until(lambda: daemon.ask("show clients ronic1") == [], "the client to go")


@pytest.mark.parametrize("placement", ["single", "per-stage"])
def test_the_pipeline_shows_which_stages_work(sandbox: Sandbox, placement: str) -> None:
    daemon = sandbox.daemon("--set", f"runtime.placement={placement}",
                            "--set", "cache.miss_latency_ns=100")
    assert {row["busy_polls"] for row in daemon.ask("show pipeline ronic1")} == {0}
    keep_writing(daemon)

    def working() -> list[str]:
        return [row["stage"] for row in daemon.ask("show pipeline ronic1") if row["busy_cycles"]]

    wait_until(lambda: working() == [stage for stage in STAGES if stage != "agents"], "each stage")


def test_a_rate_set_under_traffic_holds(daemon: Daemon) -> None:
    keep_writing(daemon)
    daemon.ask("set congestion {controller: fixed, fixed: {rate_gbps: 0.01}}")
    [qp] = daemon.ask("show qp all ronic1")
    assert daemon.ask(f"show qp {qp['qp']} ronic1")[0]["limit_gbps"] == 0.01
    wait_until(lambda: 0 < daemon.ask("show rates ronic1")["ronic1"]["tx_gbps"] < 0.011, "the rate")


def test_a_qp_forced_into_error_is_logged_with_its_program(daemon: Daemon) -> None:
    ends = keep_writing(daemon)
    [qp] = daemon.ask("show qp all ronic1")
    daemon.ask(f"set qp-error {qp['qp']} ronic1")
    assert "Completion with error" in ends.client.wait().stderr
    assert (f"ronic1: QP {qp['qp']:#x} of ib_write_bw (pid {ends.client.pid}) to 127.77.0.1 "
            f"QP {qp['peer_qp']:#x} failed: the shell forced it") in daemon.process.stderr


def test_an_answer_may_be_longer_than_a_message(daemon: Daemon) -> None:
    keep_writing(daemon, "-q", 300, "-s", 64, "-t", 1)
    assert len(daemon.ask("show qp")) == 600


def stop_writing(daemon: Daemon) -> None:
    """Leaves the QPs there, and the counters still."""
    daemon.ask("set congestion {controller: fixed, fixed: {rate_gbps: 0.000001}}")
    wait_until(lambda: daemon.ask("show rates")["ronic0"]["rx_mpps"] == 0, "silence")


def test_prometheus_scrapes_what_the_shell_shows(sandbox: Sandbox) -> None:
    address = f"{LOOPBACK}:{free_port()}"
    daemon = sandbox.daemon("--set", f"metrics.listen={address}")
    keep_writing(daemon)
    stop_writing(daemon)
    counters = daemon.stats()["ronic0"]
    daemon.ask("clear port stats all")

    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(f"http://{address}/metrics") as response:
        scraped = response.read().decode()
    for text in (scraped, daemon.cli("-c", "metrics").check().stdout):
        samples = {sample.name: sample for family in text_string_to_metric_families(text)
                   for sample in family.samples if sample.labels.get("device") == "ronic0"}
        for name, value in counters.items():
            assert (samples.get(f"ronic_{name}_total") or samples[f"ronic_{name}"]).value == value
        assert samples["ronic_qps"].value == 1
        assert samples["ronic_qp_rx_packets_total"].value == counters["port_rcv_packets"]
        assert samples["ronic_qp_rx_packets_total"].labels["program"] == "ib_write_bw"

    second = sandbox.run(sandbox.ronic, "run", "--set", f"metrics.listen={address}", "--", "true")
    assert second.status == 1 and "metrics.listen: cannot listen" in second.stderr


def ask_telemetry(path: Path, commands: list[str]) -> Iterator[Any]:
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as connection:
        connection.settimeout(RUN_TIMEOUT_S)
        connection.connect(str(path))
        longest = json.loads(connection.recv(1024))["max_output_len"]
        for command in commands:
            connection.send(command.encode())
            [answer] = json.loads(connection.recv(longest)).values()
            yield answer


def test_dpdks_telemetry_has_the_counters(sandbox: Sandbox) -> None:
    daemon = sandbox.daemon("--", "--telemetry", env={"RUNTIME_DIRECTORY": str(sandbox.folder)})
    keep_writing(daemon)
    stop_writing(daemon)
    [qp] = daemon.ask("show qp all ronic0")
    ports, counters, qps, of_qp, refused = ask_telemetry(
        sandbox.folder / "dpdk/rte/dpdk_telemetry.v2",
        ["/ronic/ports", "/ronic/stats,ronic0", "/ronic/qps,0", f"/ronic/qp_stats,0,{qp['qp']}",
         "/ronic/stats,nowhere"])
    assert ports == {"ronic0": 0, "ronic1": 1}
    assert counters == daemon.stats()["ronic0"]
    assert qps == {str(qp["qp"]): qp["pid"]}
    assert of_qp["rx_bytes"] == counters["port_rcv_bytes"]
    assert refused is None
