"""Stock perftest on the virtual clock shows a card's figures, and `ronic fit` reads them back."""

import json

import pytest

from harness import Sandbox
from virtual_runs import between_hosts, needs_the_clock, perftest_rows

pytestmark = needs_the_clock

HIDDEN = """
profile: connectx6
cache: {wqe_time_ns: 330, pipeline_ns: 700, pcie: {latency_ns: 480, gbps: 63}}
host: {post_ns: 120}
"""
FITTED_TESTS = ("ib_read_lat -n 8", "ib_write_lat -n 8", "ib_write_lat -n 8 -s 32768",
                "ib_write_bw -s 8 -n 400 -t 16", "ib_write_bw -s 16384 -n 200 -t 16",
                "ib_write_bw -s 8 -n 96 -t 16 -q 8")
OTHER_TESTS = ("ib_send_lat -n 8 -s 1024", "ib_read_bw -s 4096 -n 400 -t 16")


def output_on(sandbox: Sandbox, profile: str, tool: str, gbps: int = 100) -> str:
    """A card's strictness would hold the tool to this machine's `ulimit -l`."""
    settings = (f"profile={profile}", "strict.card=none",
                f"topology={{type: pair, link_gbps: {gbps}, delay_us: 0.01}}")
    return between_hosts(sandbox, [word for each in settings for word in ("--set", each)], tool)


def result_on(sandbox: Sandbox, profile: str, tool: str, gbps: int = 100) -> float:
    """The median latency in microseconds, or million messages a second."""
    [row] = perftest_rows(output_on(sandbox, profile, tool, gbps))
    return row[4]


@pytest.mark.parametrize("profile, tool, gbps, published", [
    ("connectx6", "ib_read_lat -n 8", 200, 2.35),
    ("connectx6", "ib_read_bw -s 8 -q 48 -t 16 -l 16 -n 480 -N", 200, 102.5),
    ("connectx5", "ib_write_lat -n 8", 100, 2.08),
    ("connectx5", "ib_write_bw -s 1024 -n 1000", 100, 3.87),
])
def test_perftest_shows_the_cards_latency_and_message_rate(
        sandbox: Sandbox, profile: str, tool: str, gbps: int, published: float) -> None:
    assert result_on(sandbox, profile, tool, gbps) == pytest.approx(published, rel=0.15)


def test_perftests_question_to_libmlx5_is_answered_and_no_other(sandbox: Sandbox) -> None:
    script = sandbox.write("ask.py", """
import ctypes
for mask in (1 << 16, 0):
    attributes = (ctypes.c_uint64 * 64)(0, 0, mask)
    print(ctypes.CDLL(None).mlx5dv_query_device(None, attributes), attributes[2])
""")
    result = sandbox.run(sandbox.ronic, "run", "--", "/usr/bin/python3", script).check()
    assert result.stdout == "0 0\n95 0\n"


def test_perftest_shows_the_qp_cliff(sandbox: Sandbox) -> None:
    few, many = (result_on(sandbox, "connectx6",
                           f"ib_write_bw -s 512 -q {qps} -t 2 -Q 1 -n {6144 // qps} -N")
                 for qps in (64, 1024))
    assert few > 19 and 0.4 < many / few < 0.7


def test_a_profile_fitted_to_perftests_output_predicts_its_other_tests(sandbox: Sandbox) -> None:
    sandbox.write("hidden.yaml", HIDDEN)
    sandbox.write("results.txt",
                  "".join(output_on(sandbox, "hidden.yaml", tool) for tool in FITTED_TESTS))
    fit = sandbox.run(sandbox.ronic, "fit", "results.txt", "--out", "fitted.yaml",
                      "--link-gbps", 100, "--json", timeout=240).check()
    totals = json.loads(fit.stdout)
    assert totals["points"] == len(FITTED_TESTS) and totals["worst_error"] < 0.05
    for tool in OTHER_TESTS:
        assert result_on(sandbox, "fitted.yaml", tool) == pytest.approx(
            result_on(sandbox, "hidden.yaml", tool), rel=0.05)
