"""The networks of training clusters in `ronic sim`: rails, planes, routers and failures."""

import pytest

from captures import read_frames, scapy_agrees_with_icrc
from harness import Sandbox
from simulations import Simulated, simulate

RAILS = """
topology: {type: rail, leaves: 2, spines: 2, hosts_per_leaf: 1}
hosts: {nics: 2, link: {gbps: 800, delay_us: 0.2}}
workload:
  inside: {pattern: list, flows: [{from: 0, to: 1, size: 4000000}]}
  across: {pattern: list, flows: [{from: 0, to: 3, size: 4000000}]}
"""

TREE = """
topology: {type: leaf_spine, leaves: 2, spines: 4, hosts_per_leaf: 4}
extensions: {selective: {enabled: true}}
workload:
  bulk: {pattern: list, flows: [{from: 0, to: 4, size: 2000000}, {from: 1, to: 5, size: 2000000},
                                {from: 2, to: 6, size: 2000000}, {from: 3, to: 7, size: 2000000}]}
"""

PAIR = """
topology: {type: dumbbell, hosts: 2}
workload: {one: {pattern: list, flows: [{from: 0, to: 1, size: 90000}]}}
"""


def run(sandbox: Sandbox, scenario: str, *assignments: str) -> Simulated:
    options = [word for assignment in assignments for word in ("--set", assignment)]
    return simulate(sandbox, sandbox.write("fabric.yaml", scenario), *options)


@pytest.mark.parametrize("shape", ["rail", "multi_plane"])
def test_a_hosts_link_and_its_nics_run_at_once_at_their_rates(sandbox: Sandbox, shape: str) -> None:
    results = run(sandbox, RAILS, f"topology.type={shape}")
    assert 40 < results.value("mean_us", "inside") < 43
    assert 320 < results.value("mean_us", "across") < 340
    assert results.value("p99_slowdown") == pytest.approx(1, abs=0.01)


def test_planes_that_no_link_joins_are_named(sandbox: Sandbox) -> None:
    planes = RAILS.replace("rail", "multi_plane").replace(", link: {gbps: 800, delay_us: 0.2}", "")
    result = sandbox.run(sandbox.ronic, "sim", sandbox.write("planes.yaml", planes), "--out", "out")
    assert result.status != 0 and "hosts.link would join them" in result.stderr


def test_a_switchs_latency_counts_in_the_time_and_in_the_idle_time(sandbox: Sandbox) -> None:
    slow = run(sandbox, PAIR, "switch.latency_us=0.7")
    added = slow.value("mean_us") - run(sandbox, PAIR).value("mean_us")
    assert added == pytest.approx(4 * 0.7)
    assert slow.value("p50_slowdown") == pytest.approx(1, abs=0.001)


def test_adaptive_routing_avoids_the_collisions_of_hashing(sandbox: Sandbox) -> None:
    assert run(sandbox, TREE).value("p99_slowdown") > 1.8
    assert run(sandbox, TREE, "switch.routing=adaptive").value("p99_slowdown") < 1.1


def test_a_failed_link_loses_packets_until_the_routes_have_converged(sandbox: Sandbox) -> None:
    failing = ("switch.routing=adaptive",
               "failures=[{type: link_down, from: leaf0, to: spine1, at: 20us}]")
    quick = run(sandbox, TREE, *failing)
    slow = run(sandbox, TREE, *failing, "switch.convergence_us=50")
    assert 0 < quick.value("drops") < 10 and slow.value("drops") > 100
    assert quick.value("unfinished") == slow.value("unfinished") == 0


def test_the_watchdog_ends_a_deadlock(sandbox: Sandbox) -> None:
    links = ", ".join(f"{{from: h{n}, to: s{n}}}, {{from: s{n}, to: s{(n + 1) % 5}}}"
                      for n in range(5))
    flows = ", ".join(f"{{from: {n}, to: {(n + 2) % 5}, size: 1000000}}" for n in range(5))
    ring = (f"topology: {{type: links, links: [{links}]}}\n"
            "switch: {buffer: {limit_kb: 10}}\n"
            f"workload: {{around: {{pattern: list, flows: [{flows}]}}}}\n")
    assert run(sandbox, ring).value("deadlock") == 1
    watched = run(sandbox, ring, "switch.watchdog.detect_ms=20")
    assert watched.value("deadlock") == watched.value("unfinished") == 0
    assert "by the PFC watchdog" in watched.result.stderr


def test_jumbo_payloads_cross_the_wire_whole(sandbox: Sandbox) -> None:
    results = run(sandbox, PAIR, "topology.mtu=9000", "simulation.capture=[h1]")
    [capture] = results.folder.glob("runs/*/*.pcap")
    frames = [frame for frame in read_frames(capture) if len(frame) > 9000]
    assert len(frames) == 10 and all(map(scapy_agrees_with_icrc, frames))
    assert results.value("p50_slowdown") == pytest.approx(1, abs=0.001)


@pytest.mark.parametrize("assignment, complaint", [
    ("topology.mtu=9001", "9000"),
    ("hosts.nics=1", "hosts.nics must be 2 or more"),
    ("hosts.nics=17", "hosts.nics"),
    ("topology={type: dragonfly, groups: 6, leaves: 2, hosts_per_leaf: 1, global_links: 2}",
     "at most 5"),
])
def test_a_mistake_is_named(sandbox: Sandbox, assignment: str, complaint: str) -> None:
    result = sandbox.run(sandbox.ronic, "sim", sandbox.write("fabric.yaml", RAILS), "--set",
                         assignment, "--out", sandbox.new_path("results"))
    assert complaint in result.stderr


def test_independent_sends_of_a_graph_are_on_their_way_together(sandbox: Sandbox) -> None:
    sends = "".join(f"send 64b to 1 tag {tag}\n" for tag in range(100))
    receives = "".join(f"recv 64b from 0 tag {tag}\n" for tag in range(100))
    sandbox.write("burst.goal", f"num_ranks 2\nrank 0 {{\n{sends}}}\nrank 1 {{\n{receives}}}\n")
    scenario = "topology: {type: star, hosts: 2}\nworkload: {j: {pattern: goal, file: burst.goal}}"
    # Two cables of 1 us, and 12 ns for each frame. A round trip would add 4 us.
    assert simulate(sandbox, sandbox.write("burst.yaml", scenario)).value("jct_us") < 4
