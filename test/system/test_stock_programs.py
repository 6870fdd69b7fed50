"""The distribution's own pingpong and perftest, unmodified, over each kind of link.

None of them checks its data; test_byte_checker.py does.
"""

import re
from typing import Sequence

import pytest

from harness import Result
from links import Link, perftest, pingpong, with_fast_clock

BANDWIDTH_TOOLS = [f"ib_{verb}_bw" for verb in ("send", "write", "read", "atomic")]
LATENCY_TOOLS = [f"ib_{verb}_lat" for verb in ("send", "write", "read", "atomic")]
ALL_SIZES = [2**power for power in range(1, 24)]
MTU = 4096
ITERATIONS = 100
FEWEST_ITERATIONS = 5


def report_rows(result: Result) -> list[tuple[int, int]]:
    """The size and the iterations of each row of perftest's table."""
    rows = re.findall(r"^ *(\d+) +(\d+) +\S", result.stdout, re.MULTILINE)
    return [(int(size), int(iterations)) for size, iterations in rows]


def run_together(link: Link, tools: Sequence[str], *options: str | int) -> list[Result]:
    sandbox = link.server.daemon.sandbox
    started = [link.start(with_fast_clock(sandbox, perftest(tool, *options))) for tool in tools]
    return [ends.finish() for ends in started]


def assert_one_row(result: Result, iterations: int) -> None:
    assert [count for _, count in report_rows(result)] == [iterations], str(result)


@pytest.mark.parametrize("options", [(), ("-e",)], ids=["polling", "events"])
def test_pingpong_completes(link: Link, options: tuple[str, ...]) -> None:
    result = link.run(pingpong("-n", ITERATIONS, *options))
    assert f"{ITERATIONS} iters in" in result.stdout
    link.assert_carried(2 * ITERATIONS)


@pytest.mark.parametrize("tool", BANDWIDTH_TOOLS + LATENCY_TOOLS)
def test_perftest_completes(link: Link, tool: str) -> None:
    assert_one_row(link.run(perftest(tool, "-n", ITERATIONS)), ITERATIONS)
    link.assert_carried(ITERATIONS)


def test_perftest_completes_in_both_directions(link: Link) -> None:
    for result in run_together(link, BANDWIDTH_TOOLS, "-b", "-n", ITERATIONS):
        assert_one_row(result, ITERATIONS)
    link.assert_carried(2 * ITERATIONS * len(BANDWIDTH_TOOLS))


def test_perftest_completes_on_64_qps(link: Link) -> None:
    qps = 64
    iterations = 10
    for result in run_together(link, BANDWIDTH_TOOLS, "-q", qps, "-n", iterations):
        assert_one_row(result, qps * iterations)
    link.assert_carried(qps * iterations * len(BANDWIDTH_TOOLS))


def test_perftest_completes_at_all_sizes(link: Link) -> None:
    tools = [tool for tool in BANDWIDTH_TOOLS + LATENCY_TOOLS if "atomic" not in tool]
    for result in run_together(link, tools, "-a", "-n", FEWEST_ITERATIONS):
        assert [size for size, _ in report_rows(result)] == ALL_SIZES, str(result)
    link.assert_carried(len(tools) * FEWEST_ITERATIONS * sum(ALL_SIZES) // MTU)
