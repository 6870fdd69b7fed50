"""`ronic sim` from the command line, and the experiments that come with it."""

import csv
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from captures import read_frames, scapy_agrees_with_icrc, tshark
from harness import BUILD, CHECKOUT, Sandbox
from simulations import LONGEST_RUN_S, example, simulate

SWEEP = """
seeds: [1, 2]
duration: 300us
vars: {load: [0.2, 0.4, 0.6]}
variants:
  dcqcn: {congestion: {controller: dcqcn}}
  hpcc: {congestion: {controller: hpcc}}
topology: {type: dumbbell, hosts: 4}
workload: {mixed: {pattern: poisson, load: $load, size: {file: sizes.txt}}}
"""


def write_sweep(sandbox: Sandbox) -> Path:
    sandbox.write("sizes.txt", "0 0\n1000 50\n100000 100\n")
    return sandbox.write("sweep.yaml", SWEEP)


def contents(folder: Path) -> dict[Path, bytes]:
    return {path.relative_to(folder): path.read_bytes()
            for path in folder.rglob("*") if path.is_file()}


def test_the_same_seed_gives_the_same_bytes_on_any_number_of_threads(sandbox: Sandbox) -> None:
    sweep = write_sweep(sandbox)
    one = contents(simulate(sandbox, sweep, "--jobs", 1).folder)
    assert one == contents(simulate(sandbox, sweep, "--jobs", 3).folder)
    assert len(one) > 12 * 4


def test_shards_merge_into_the_whole_sweeps_results_and_a_report(sandbox: Sandbox) -> None:
    sweep = write_sweep(sandbox)
    whole = simulate(sandbox, sweep).folder
    shards = [simulate(sandbox, sweep, "--shard", f"{k}/4").folder for k in range(1, 5)]
    sandbox.run(sandbox.ronic, "report", *shards, "--out", "merged", timeout=180).check()
    merged = sandbox.folder / "merged"
    assert (merged / "results.csv").read_text() == (whole / "results.csv").read_text()
    assert (merged / "report.html").exists() and len(list(merged.glob("report/*.pdf"))) > 5


def test_a_killed_sweep_keeps_what_finished_and_resumes(sandbox: Sandbox) -> None:
    options = (write_sweep(sandbox), "--set", "duration=3ms", "--jobs", 1)
    folder = sandbox.folder / "resumed"
    process = sandbox.start(sandbox.ronic, "sim", *options, "--out", folder)
    process.wait_for(lambda: list(folder.glob("runs/[!.]*")), "a finished run")
    process.send_signal(signal.SIGKILL)
    assert process.wait().status == -signal.SIGKILL
    assert "finished already" in simulate(sandbox, *options, out=folder).result.stderr
    assert contents(folder) == contents(simulate(sandbox, *options).folder)


def test_a_captured_link_has_frames_that_others_can_read(sandbox: Sandbox) -> None:
    scenario = sandbox.write("incast.yaml", """
topology: {type: star, hosts: 3, mtu: 1024}
switch: {admission: static, buffer: {limit_kb: 20}, ecn: {kmin_kb: 1, kmax_kb: 2}}
congestion: {controller: dcqcn}
workload: {two: {pattern: incast, senders: 1-2, receivers: 0, size: 100000, priority: 3}}
simulation: {capture: [h0, s0-h1]}
""")
    [run] = simulate(sandbox, scenario).folder.glob("runs/*")
    lines = tshark(sandbox, run / "h1-s0.pcap", "-T", "fields", "-e", "macc.cbfc.pause_time.c3",
                   "-e", "infiniband.bth.opcode", "-e", "ip.dsfield.dscp")
    assert {"65535\t\t", "0\t\t", "\t129\t48", "\t7\t24"} <= set(lines)
    marked = [frame for frame in read_frames(run / "h0-s0.pcap") if frame[15] & 3 == 3]
    assert len(marked) > 100 and all(scapy_agrees_with_icrc(frame) for frame in marked[:10])
    decoded = sandbox.run(sandbox.ronic, "decode", run / "h0-s0.pcap", "--json").check()
    assert json.loads(decoded.stdout)["bad_icrc"] == 0


def test_trouble_is_a_warning_and_under_strict_a_failure(sandbox: Sandbox) -> None:
    incast = example(sandbox, "scenarios/incast.yaml")
    run = simulate(sandbox, incast)
    assert run.value("drops", pfc="on") == 0 < run.value("drops", pfc="off")
    assert "WARNING" in run.result.stderr and "DROPPED" in run.result.stderr
    assert sandbox.run(sandbox.ronic, "sim", incast, "--out", run.folder, "--strict").status == 3


def test_results_are_not_resumed_by_another_build(sandbox: Sandbox) -> None:
    sweep = write_sweep(sandbox)
    folder = simulate(sandbox, sweep).folder
    copy = Path(shutil.copy(sandbox.ronic, sandbox.folder))
    assert "finished already" in sandbox.run(copy, "sim", sweep, "--out", folder).check().stderr
    copy.write_bytes(copy.read_bytes().replace(b"--overwrite repeats", b"--overwrite REPEATS"))
    result = sandbox.run(copy, "sim", sweep, "--out", folder)
    assert result.status == 1 and "build of ronic differ" in result.stderr, result


def test_a_key_with_no_effect_is_a_warning_and_under_strict_a_failure(sandbox: Sandbox) -> None:
    result = sandbox.run(sandbox.ronic, "sim", write_sweep(sandbox), "--out", "out", "--strict",
                         "--set", "workload.mixed.load=0.5", "--set", "congestion.dctcp.g=0.5")
    assert result.status == 3, result
    assert "sweep.yaml:4: vars.load: has no effect" in result.stderr
    assert "congestion.dctcp.g: has no effect" in result.stderr


def test_a_black_hole_has_no_mean_job_time_in_the_results_or_the_report(sandbox: Sandbox) -> None:
    run = simulate(sandbox, sandbox.write("ring.yaml", """
seeds: [1, 2, 3, 4, 5, 6, 7, 8]
variants:
  healthy: {}
  black_hole: {topology: {links: [{from: leaf0, to: spine0, loss: 1}]}}
topology: {type: leaf_spine, leaves: 2, spines: 4, hosts_per_leaf: 1}
workload: {g: {pattern: ring_allreduce, size: 1000000}}
"""))
    assert 0 < len(run.result.stderr.split("UNFINISHED")) - 1 < 8
    times = {row["variant"]: row["value"] for row in run.rows() if row["metric"] == "jct_us"}
    assert times["black_hole"] == "" and 80 < float(times["healthy"]) < 100
    sandbox.run(sandbox.ronic, "report", run.folder, timeout=180).check()
    assert ((run.folder / "report/results.csv").read_text()
            == (run.folder / "results.csv").read_text())


def test_a_job_that_starts_in_the_warmup_is_missed_aloud(sandbox: Sandbox) -> None:
    ring = sandbox.write("ring.yaml", """
topology: {type: star, hosts: 4}
workload: {g: {pattern: ring_allreduce, size: 1000000}}
""")
    assert "no jct_us" not in simulate(sandbox, ring).result.stderr
    late = simulate(sandbox, ring, "--set", "warmup=10us")
    assert "g has no jct_us, since none of its jobs starts between" in late.result.stderr
    assert "no message of g" not in late.result.stderr


def test_the_320_host_tree_runs_in_2_gb(sandbox: Sandbox) -> None:
    sandbox.run("prlimit", f"--as={2 * 10**9}", sandbox.ronic, "sim",
                example(sandbox, "scenarios/fat-tree.yaml"), "--variant", "hpcc", "--jobs", 1,
                "--set", "warmup=0", "--set", "duration=50us", "--out", "tree",
                "--strict").check()


@pytest.mark.parametrize("path", [path for folder in ("experiments", "scenarios")
                                  for path in sorted(CHECKOUT.glob(f"config/{folder}/*.yaml"))],
                         ids=lambda path: path.stem)
def test_every_point_of_every_example_is_sound(sandbox: Sandbox, path: Path) -> None:
    # The last of so many shards has no run, but every point is checked.
    run = simulate(sandbox, sandbox.write(path.name, path.read_text()), "--shard", "9999/9999")
    assert "this shard has no runs" in run.result.stderr and "WARNING" not in run.result.stderr


def test_tcd_spares_the_victims_and_still_marks_the_culprits(sandbox: Sandbox) -> None:
    run = simulate(sandbox, example(sandbox, "experiments/tcd-victims.yaml"), "--strict",
                   "--variant", "tcd")
    assert run.value("ce_share", "victim", variant="tcd") <= 0.01
    assert run.value("ue_share", "victim", variant="tcd") >= 0.05
    assert run.value("ce_share", "culprit", variant="tcd") >= 0.5


def test_the_victim_scenario_agrees_with_the_simulator_of_tcds_authors(sandbox: Sandbox) -> None:
    run = simulate(sandbox, example(sandbox, "experiments/tcd-authors-victim.yaml"), "--strict")
    for row in published_rows(CHECKOUT / "config/published/tcd-authors-victim.csv"):
        ours = run.value(row["metric"], row["group"], variant=row["variant"])
        tolerance = {"abs": 0.05} if row["metric"].endswith("_share") else {"rel": 0.1}
        assert ours == pytest.approx(float(row["value"]), **tolerance), row


def published_rows(path: Path) -> list[dict[str, str]]:
    with path.open() as file:
        return list(csv.DictReader(file))


def test_an_experiment_is_reproduced_beside_its_published_figures(sandbox: Sandbox) -> None:
    out = sandbox.new_path("reproduced")
    subprocess.run([CHECKOUT / "tools/reproduce", "--out", out, "tcd-victims"], check=True,
                   env={**os.environ, "RONIC_BUILD": str(BUILD)}, timeout=LONGEST_RUN_S)
    rows = published_rows(out / "report/published.csv")
    assert rows and all(row["published"] and row["value"] for row in rows)
    assert "Beside published figures" in (out / "report.html").read_text()


def test_rtt_dcqcn_fills_the_link_fairly_with_a_short_queue(sandbox: Sandbox) -> None:
    run = simulate(sandbox, example(sandbox, "experiments/rtt-ecn.yaml"), "--seed", 1, "--strict",
                   "--set", "vars.senders=[2, 11, 64]", "--variant", "rtt-dcqcn")
    link_goodput = 40 * 1024 / (1024 + 82)
    for senders in (2, 11, 64):
        assert run.value("gbps", senders=senders) >= 0.995 * link_goodput
        assert run.value("jain", senders=senders) >= 0.99
        assert run.value("queue_p99_kb", senders=senders) <= 10 + senders


def test_the_manuals_example_is_the_controller_that_is_built() -> None:
    source = (CHECKOUT / "lib/cc/drain.cc").read_text()
    assert source in (CHECKOUT / "docs/extending.md").read_text()
    assert len(source.splitlines()) < 100
