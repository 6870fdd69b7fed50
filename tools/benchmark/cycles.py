"""Measures the cycles that each stage spends on a data packet of ib_write_bw."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from benchmark import perftest
from benchmark.daemon import Daemon, Ronic
from benchmark.processes import ToolError

ROLES = {perftest.CLIENT_NIC: "sender", perftest.SERVER_NIC: "receiver"}
TOTAL = "total"
WARM_UP_PACKETS = 10_000
LOOKS_PER_SECOND = 5  # `show pipeline` takes 0.2 s.
LOOK = ("show stats", "show pipeline", "show stats")


def by_stage(ronic: Ronic, size: int, seconds: int) -> dict[str, float]:
    with ronic.daemon() as daemon, perftest.writing(daemon, size) as client:
        client.wait_until(lambda: _is_warm(daemon))
        return per_packet(daemon.ask(*LOOK * (LOOKS_PER_SECOND * seconds)))


def per_packet(answers: Sequence[Any]) -> dict[str, float]:
    """From the answers to LOOK, given any number of times. The sender sends only data packets."""
    cycles: Counter[str] = Counter()
    idle = packets = 0
    for before, stages, after in zip(answers[0::3], answers[1::3], answers[2::3]):
        packets += _sent(after) - _sent(before)
        for stage in stages:
            cycles[f"{ROLES[stage['port']]} {stage['stage']}"] += stage["busy_cycles"]
            idle += stage["idle_cycles"]
    if packets == 0:
        raise ToolError("no packet was sent while the stages were timed")
    parts = {**cycles, "idle polls": idle, TOTAL: cycles.total() + idle}
    return {name: count / packets for name, count in parts.items()}


def _is_warm(daemon: Daemon) -> bool:
    return _sent(daemon.ask("show stats")[0]) > WARM_UP_PACKETS


def _sent(stats: Mapping[str, Mapping[str, int]]) -> int:
    return stats[perftest.CLIENT_NIC]["port_xmit_packets"]
