"""Stock programs on the virtual clock report the times of the simulated network."""

import csv
import json
import re
import statistics

import pytest

from harness import CHECKOUT, Sandbox
from simulations import simulate
from virtual_runs import between_hosts, needs_the_clock, on_the_clock, perftest_rows

pytestmark = needs_the_clock

MTU = 4096
# Preamble, gap and FCS; Ethernet, IPv4, UDP, the BTH and the ICRC.
OVERHEAD = 24 + 14 + 20 + 8 + 12 + 4
# Two cables of 1 us.
ONE_WAY_US = 2


def star(gbps: int, hosts: int = 2) -> list[str]:
    return ["--hosts", str(hosts), "--set", f"topology.link_gbps={gbps}"]


@pytest.mark.parametrize("verb, gbps", [("write", 100), ("read", 400), ("send", 800)])
def test_perftest_bandwidth_is_the_links(sandbox: Sandbox, verb: str, gbps: int) -> None:
    output = between_hosts(sandbox, star(gbps), f"ib_{verb}_bw --report_gbits -n 2000")
    assert "Conflicting CPU frequency" not in output
    [[_, _, _, average, _]] = perftest_rows(output)
    assert average == pytest.approx(gbps * MTU / (MTU + OVERHEAD), rel=0.02)


@pytest.mark.parametrize("verb, crossings", [("write", 1), ("send", 1), ("read", 2)])
def test_perftest_latency_is_the_paths(sandbox: Sandbox, verb: str, crossings: int) -> None:
    [row] = perftest_rows(between_hosts(sandbox, star(100), f"ib_{verb}_lat -n 100"))
    assert crossings * ONE_WAY_US <= row[4] <= 1.05 * crossings * ONE_WAY_US + 0.1


@pytest.mark.parametrize("keys, server", [
    ("{}", "127.78.0.1"),
    ("{address: 10.0.1.1/24}", "10.0.1.1"),
    ("{address: [10.0.1.1/24, 10.0.2.1/24]}", "10.0.2.1"),
])
def test_hosts_reach_each_other_at_addresses_of_the_users_choice(sandbox: Sandbox, keys: str,
                                                                 server: str) -> None:
    script = ('"$0" run --host 0 -- rping -s -C 3 & sleep 1; '
              f'"$0" run --host 1 -- rping -c -v -C 3 -a {server}')
    options = ["--hosts", "2", "--set", f"hosts.nics={{mlx5_0: {{}}, mlx5_1: {keys}}}"]
    result = on_the_clock(sandbox, options, "sh", "-c", script, sandbox.ronic).check()
    assert result.stdout.count("ping data") == 3


def test_perftest_repeats_to_the_byte(sandbox: Sandbox) -> None:
    options = ["--set", "capture.file=run.pcap", "--set", "faults.loss=0.001"]
    runs = [(between_hosts(sandbox, options, "ib_send_bw -R -n 200"),
             (sandbox.folder / "run.pcap").read_bytes()) for _ in range(2)]
    assert runs[0] == runs[1] and len(runs[0][1]) > 200 * 65536


def metrics_in(sandbox: Sandbox, folder: str) -> dict[str, float]:
    with (sandbox.folder / folder / "results.csv").open() as file:
        return {row["metric"]: float(row["value"] or "nan") for row in csv.DictReader(file)
                if row["group"] == "all"}


def test_results_and_a_timeline_of_an_incast(sandbox: Sandbox) -> None:
    clients = 3
    script = (f"for k in $(seq {clients}); do ib_write_bw -d ronic0 -p 1800$k -n 300 & done; "
              f"sleep 1; for k in $(seq {clients}); do "
              "ib_write_bw -d ronic$k -p 1800$k -n 300 127.77.0.1 & done; wait")
    options = [*star(100, clients + 1), "--set", "switch.buffer.total_kb=2000", "--out", "results"]
    on_the_clock(sandbox, options, "sh", "-c", script).check()
    metrics = metrics_in(sandbox, "results")
    assert metrics["messages"] == clients * 300 and metrics["pauses"] > 0
    assert metrics["gbps"] == pytest.approx(100 * MTU / (MTU + OVERHEAD), rel=0.02)

    [links] = (sandbox.folder / "results").glob("runs/*/links.csv")
    rows = {(row["source"], row["destination"]): row
            for row in csv.DictReader(links.read_text().splitlines())}
    assert float(rows["s0", "h0"]["utilisation"]) == pytest.approx(1, abs=0.02)
    assert float(rows["h1", "s0"]["paused_us"]) > 0

    [timeline] = (sandbox.folder / "results").glob("runs/*/timeline.json")
    events = json.loads(timeline.read_text())["traceEvents"]
    begun = [event["name"] for event in events if event["ph"] == "b"]
    assert sum(name.endswith("WRITE") for name in begun) == clients * 300
    assert any(name.startswith("pause") for name in begun)
    assert max(event["args"]["bytes"] for event in events if event["ph"] == "C") > 100_000

    sandbox.run(sandbox.ronic, "report", "results").check()
    again = on_the_clock(sandbox, options, "true")
    assert again.status != 0 and "--overwrite" in again.stderr
    on_the_clock(sandbox, [*options, "--overwrite"], "true").check()
    assert metrics_in(sandbox, "results")["messages"] == 0


def all_reduce_us(sandbox: Sandbox, network: list[str], hosts: int, size: int,
                  rendezvous_from: str = "inf") -> float:
    """A rendezvous adds its handshakes to each step."""
    settings = {"pml": "ucx", "pml_ucx_tls": "any", "pml_ucx_devices": "any", "btl": "self",
                "coll_tuned_use_dynamic_rules": 1, "coll_tuned_allreduce_algorithm": 4}
    words = [word for key, value in settings.items() for word in ("--mca", key, value)]
    result = on_the_clock(sandbox, network, "mpirun", "--oversubscribe", "--bind-to",
                          "none", "-np", hosts, *words, "-x", "UCX_TLS=rc_verbs,ud_verbs:aux,self",
                          "-x", f"UCX_RNDV_THRESH={rendezvous_from}",
                          sandbox.ronic, "run", "--host", "rank", "--",
                          sandbox.program("mpi-timer"), size).check()
    return float(re.search(r"ranks: ([\d.]+) us", result.stdout)[1])


@pytest.mark.parametrize("gbps", [100, 50])
def test_open_mpis_ring_takes_the_time_of_its_links(sandbox: Sandbox, gbps: int) -> None:
    hosts = 4
    size = 8_000_000
    on_the_wire_us = size / hosts * 8 / gbps / 1e3 * (MTU + OVERHEAD) / MTU
    ring_us = 2 * (hosts - 1) * (on_the_wire_us + ONE_WAY_US)
    assert ring_us <= all_reduce_us(sandbox, star(gbps, hosts), hosts, size) <= 1.1 * ring_us


def ring_of_rendezvous(ranks: int, size: int) -> str:
    """A GOAL schedule in which each message of a step answers the one before it."""
    messages = {"offer": 64, "request": 16, "data": size // ranks, "thanks": 16}
    lines = [f"num_ranks {ranks}"]
    for rank in range(ranks):
        lines.append(f"rank {rank} {{")
        for tag, (name, length) in enumerate(2 * (ranks - 1) * list(messages.items())):
            way = 1 if name in ("offer", "data") else -1
            lines.append(f"s{tag}: send {length}b to {(rank + way) % ranks} tag {tag}")
            lines.append(f"r{tag}: recv {length}b from {(rank - way) % ranks} tag {tag}")
            if tag > 0:
                lines.append(f"s{tag} requires r{tag - 1}")
        lines.append("}")
    return "\n".join(lines)


def test_open_mpis_rendezvous_takes_the_time_of_its_messages(sandbox: Sandbox) -> None:
    hosts = 4
    size = 8_000_000
    sandbox.write("ring.goal", ring_of_rendezvous(hosts, size))
    scenario = sandbox.write("ring.yaml", f"topology: {{type: star, hosts: {hosts}}}\n"
                                          "workload: {ring: {pattern: goal, file: ring.goal}}")
    expected = simulate(sandbox, scenario).value("jct_us")
    measured = all_reduce_us(sandbox, star(100, hosts), hosts, size, rendezvous_from="auto")
    assert measured == pytest.approx(expected, rel=0.01)


def test_spraying_spares_open_mpis_ring_a_slow_link(sandbox: Sandbox) -> None:
    slowed = ("topology={type: leaf_spine, leaves: 4, spines: 2, hosts_per_leaf: 1, "
              "links: [{from: leaf0, to: spine0, gbps: 10}]}")

    def time_us(seed: int, controller: str) -> float:
        network = ["--seed", str(seed), "--set", slowed,
                   "--set", f"congestion.controller={controller}"]
        return all_reduce_us(sandbox, network, 4, 8_000_000)

    # Under about one seed in four, ECMP hashes no flow to the slow link.
    ecmp = statistics.mean(time_us(seed, "none") for seed in (1, 2, 3))
    assert 0 < time_us(2, "nscc") < ecmp / 2


def test_every_byte_arrives(sandbox: Sandbox) -> None:
    result = on_the_clock(sandbox, ["--set", "faults.loss=0.01"], sandbox.program("byte-checker"),
                          "--device", "ronic1", "--peer-device", "ronic0", "--max-size", 300_000)
    assert "verified" in result.check().stdout


def test_rdma_cores_suite_passes(sandbox: Sandbox) -> None:
    lists = CHECKOUT / "test/data/verbs-suite"
    names = (lists / "soft-roce.txt").read_text().split()
    runner = sandbox.write("verbs-suite", (CHECKOUT / "tools/verbs-suite").read_text())
    expected = sandbox.write("expected.txt", "\n".join(names))
    result = on_the_clock(sandbox, [], "/usr/bin/python3", runner, "ronic0", expected, timeout=600)
    assert f"{len(names)} of {len(names)} expected tests pass" in result.check().stdout
