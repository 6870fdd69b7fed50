"""The benchmark's rounds, medians, verdicts and table."""

import json

import pytest

from benchmark import report, rounds
from benchmark.processes import ToolError
from benchmark.rows import Probe, Row, Target


def probe(name, *samples):
    """Gives each sample in turn, and raises one that is an exception."""
    remaining = iter(samples)

    def measure():
        sample = next(remaining)
        if isinstance(sample, Exception):
            raise sample
        return sample

    return Probe(name, measure)


def measure(rows, count=1):
    return rounds.measure(rows, count, lambda line: None)


def test_the_sides_alternate_and_a_shared_peer_runs_once_a_round():
    tcp = probe("tcp", 1, 1)
    rows = [Row(name, "Gb/s", probe(name, 1, 1), tcp) for name in ("write", "read")]
    log = []
    rounds.measure(rows, 2, log.append)
    assert [line.split(": ")[1] for line in log] == ["write", "tcp", "read"] * 2


def test_the_table_holds_medians_ratios_and_verdicts():
    tcp = probe("tcp", 20, 1, 21)
    rows = [
        Row("write", "Gb/s", probe("w", 50, 900, 40), tcp, Target(">=", 2)),
        Row("read", "Gb/s", probe("r", 10, 10, 10), tcp),
        Row("join", "ms", probe("j", 1, 60, 70), target=Target("<", 50)),
    ]
    assert report.as_table(measure(rows, 3)).splitlines() == [
        "| row   | test | ronic      | beside | peer       | ratio | target  | met |",
        "| ----- | ---- | ---------- | ------ | ---------- | ----- | ------- | --- |",
        "| write | w    | 50.00 Gb/s | tcp    | 20.00 Gb/s | 2.50x | >= 2x   | yes |",
        "| read  | r    | 10.00 Gb/s | tcp    | 20.00 Gb/s | 0.50x |         |     |",
        "| join  | j    | 60.00 ms   |        |            |       | < 50 ms | NO  |",
    ]


@pytest.mark.parametrize("ours, target, met", [
    (20, Target(">=", 2), True),
    (19.99, Target(">=", 2), False),
    (5, Target("<=", 0.5), True),
    (5.01, Target("<=", 0.5), False),
    (5, Target("<", 0.5), False),
])
def test_a_target_is_held_against_the_unrounded_ratio(ours, target, met):
    [result] = measure([Row("row", "us", probe("ours", ours), probe("peer", 10), target)])
    assert result.met is met


@pytest.mark.parametrize("side", ["ronic", "peer"])
def test_one_failed_round_leaves_no_figure_and_no_verdict(side):
    probes = {"ronic": probe("ours", 90, 90, 90), "peer": probe("theirs", 10, 10, 10)}
    probes[side] = probe("broken", 50, ToolError("it hung"))
    results = measure([Row("write", "Gb/s", target=Target(">=", 2), **probes)], 3)

    record = json.loads(report.as_json(results))["write"]
    assert record[side] == {"test": "broken", "median": None, "samples": [50], "error": "it hung"}
    assert (record["ratio"], record["met"]) == (None, None)
    assert report.as_table(results).count("FAILED") == 2


def test_the_command_fails_with_the_output_of_a_broken_ronic(project):
    ronic = project.write("ronic", "#!/bin/sh\necho EAL refused >&2\nexit 1\n")
    ronic.chmod(0o755)
    result = project.run("bench", "--ronic", ronic, "--rows", "write-lat", "start")
    assert result.returncode == 1
    assert result.stdout.count("EAL refused") == 2
    assert "write-bw" not in result.stdout
