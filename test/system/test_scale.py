"""Thousands of QPs connect, carry checked traffic and go away, beside other programs' QPs."""

import pytest

from harness import Argument, Daemon, wait_until

CONNECTIONS = 2000


def scale(daemon: Daemon, *arguments: Argument) -> dict[str, float]:
    output = daemon.run(daemon.sandbox.program("qp-scale"), *arguments).check().stdout
    return {name: float(figure) for name, figure in map(str.split, output.splitlines())}


def test_thousands_of_qps_each_carry_their_own_bytes(daemon: Daemon) -> None:
    before = daemon.total("qps")
    holder = daemon.start(daemon.sandbox.program("qp-scale"), "hold", CONNECTIONS)
    holder.wait_for(lambda: "carried" in holder.stdout, "traffic on every QP")

    assert daemon.total("qps") - before == 2 * CONNECTIONS
    responder = daemon.stats()["ronic1"]
    assert responder["rx_write_requests"] == responder["rx_read_requests"] == CONNECTIONS


def test_goodput_counts_the_messages_that_the_nic_carried(daemon: Daemon) -> None:
    busy, idle = 200, 300
    figures = scale(daemon, "goodput", busy, idle, 5000, 2, 0.05)
    warm_up = busy + idle
    assert daemon.stats()["ronic1"]["rx_write_requests"] == figures["messages"] + warm_up


@pytest.mark.parametrize("disturbance, amount", [
    ("register", 16), ("destroy", CONNECTIONS // 4), ("exit", CONNECTIONS // 4)])
def test_a_bystander_carries_on_and_nothing_is_left(
        daemon: Daemon, disturbance: str, amount: int) -> None:
    before = daemon.total("qps"), daemon.total("mrs")
    figures = scale(daemon, "stall", disturbance, amount, 0)
    assert daemon.stats()["ronic1"]["rx_write_requests"] > figures["completions"] > 0
    wait_until(lambda: (daemon.total("qps"), daemon.total("mrs")) == before, "the clearing up")
