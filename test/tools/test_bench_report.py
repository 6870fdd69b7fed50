"""The benchmark's rounds, medians, verdicts and table."""

import json

import pytest

from benchmark import plots, report, rounds
from benchmark.processes import ToolError
from benchmark.rows import Chart, Point, Probe, Row, Target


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


def test_an_absolute_target_is_held_against_the_figure_and_not_the_ratio():
    target = Target("<=", 10, absolute=True)
    results = measure([Row("stall", "ms", probe("ours", 12), probe("quiet", 6), target)])
    assert (results[0].ratio, results[0].met) == (2, False)
    assert "<= 10 ms" in report.as_table(results)


def test_each_part_of_a_reading_is_a_result_beside_the_same_part_of_its_peer():
    ours = probe("ours", {"rx": 1, "tx": 5, "new": 1}, {"rx": 3, "tx": 5, "new": 1})
    theirs = probe("theirs", {"rx": 4, "tx": 0}, {"rx": 4, "tx": 0})
    results = measure([Row("cycles", "cycles", ours, theirs)], 2)
    assert [(result.name, result.ronic.median, result.ratio) for result in results] == [
        ("cycles/rx", 2, 0.5), ("cycles/tx", 5, None), ("cycles/new", 1, None)]


def test_plots_hold_each_chart_that_has_a_sound_row(tmp_path):
    sizes = Chart("sizes", "By size", "Bytes", "tcp")
    results = measure([
        Row("small", "Gb/s", probe("s", 1), probe("t", 2), Target(">=", 1), Point(sizes, 64, "w")),
        Row("large", "Gb/s", probe("l", 9), point=Point(sizes, 4096, "w")),
        Row("cycles", "cycles", probe("c", {"rx": 1}), point=Point(Chart("cycles", "Cycles"), "")),
        Row("hung", "ms", probe("h", ToolError("hung")), point=Point(Chart("hung", "Hung"), "h")),
    ])
    written = plots.draw(results, tmp_path)
    assert [path.name for path in written] == ["sizes.png", "cycles.png", "targets.png"]
    assert all(path.read_bytes().startswith(b"\x89PNG") for path in written)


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
