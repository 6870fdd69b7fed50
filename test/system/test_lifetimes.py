"""Either a program or the daemon may end at any moment, and the other copes."""

from typing import Callable

import pytest

from harness import CONDITION_TIMEOUT_S, Daemon, Sandbox, wait_until
from links import FOR_EVER, Program, byte_checker, over_memif, over_ring, perftest, pingpong
from procfs import descriptor_count, shared_mapping_count

GAUGES = ("contexts", "pds", "mrs", "cqs", "qps")
ENDLESS_WRITES = perftest("ib_write_bw", "--run_infinitely")


def holdings(daemon: Daemon) -> dict[str, int]:
    held = {"descriptors": descriptor_count(daemon.process),
            "mappings": shared_mapping_count(daemon.process)}
    nics = daemon.stats().values()
    return held | {gauge: sum(counters[gauge] for counters in nics) for gauge in GAUGES}


def assert_frees_everything(daemon: Daemon, action: Callable[[], object]) -> None:
    before = holdings(daemon)
    assert all(before[gauge] == 0 for gauge in GAUGES)
    action()
    try:
        wait_until(lambda: holdings(daemon) == before, "the daemon to free everything")
    except AssertionError as error:
        raise AssertionError(f"held {before} before, and holds {holdings(daemon)}") from error


def test_program_that_cleans_up_leaves_nothing(daemon: Daemon) -> None:
    assert_frees_everything(daemon, lambda: over_ring(daemon).run(pingpong("-n", 10)))


def test_program_that_exits_without_cleaning_up_leaves_nothing(daemon: Daemon) -> None:
    def exit_in_mid_round() -> None:
        result = daemon.run(daemon.sandbox.program("byte-checker"), "--device", "ronic1",
                            "--peer-device", "ronic0", "--spoil", "payload")
        assert "wrong byte" in result.stderr, str(result)

    assert_frees_everything(daemon, exit_in_mid_round)


@pytest.mark.parametrize("direct", ["true", "false"])
def test_killed_programs_leave_nothing_and_the_next_one_works(sandbox: Sandbox,
                                                              direct: str) -> None:
    daemon = sandbox.daemon("--set", f"memory.direct={direct}")
    link = over_ring(daemon)

    def kill_in_mid_transfer() -> None:
        ends = link.start_busy(ENDLESS_WRITES)
        held = holdings(daemon)
        assert all(held[gauge] >= len(ends) for gauge in GAUGES), held
        ends.server.kill()  # First, so that WRITEs are on their way into its memory.
        ends.client.kill()

    assert_frees_everything(daemon, kill_in_mid_transfer)
    link.run(byte_checker(sandbox, "--rounds", 4))


def test_peer_of_a_killed_program_gets_an_error(daemon: Daemon) -> None:
    ends = over_ring(daemon).start_busy(ENDLESS_WRITES)
    ends.server.kill()
    result = ends.client.wait(CONDITION_TIMEOUT_S)
    assert result.status > 0 and "Completion with error" in result.stderr, str(result)


@pytest.mark.parametrize("program", [pingpong("-n", FOR_EVER), pingpong("-n", FOR_EVER, "-e")],
                         ids=["polling", "events"])
def test_programs_of_a_killed_daemon_end_with_an_error(daemon: Daemon, program: Program) -> None:
    ends = over_ring(daemon).start_busy(program)
    daemon.process.kill()
    for process in ends:
        result = process.wait(CONDITION_TIMEOUT_S)
        assert result.status > 0, str(result)  # A negative status would be a crash.


def test_daemon_outlives_its_killed_memif_peer(sandbox: Sandbox) -> None:
    link = over_memif(sandbox)
    ends = link.start_busy(ENDLESS_WRITES)
    link.server.daemon.process.kill()
    result = ends.client.wait(CONDITION_TIMEOUT_S)
    assert result.status > 0 and "Completion with error" in result.stderr, str(result)
    wait_until(lambda: link.client.counters()["qps"] == 0, "the survivor to free the QP")
