"""The rows of the benchmark: what is measured, beside what, and what it should reach."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from benchmark import peers
from benchmark.ronic import Ronic

LARGE = 65536
SMALL = 64
MEDIUM = 512
FEW_QPS = 128
MANY_QPS = 2048
CONFIG = Path(__file__).resolve().parents[2] / "config"

_RELATIONS: dict[str, Callable[[float, float], bool]] = {
    ">=": operator.ge,
    "<=": operator.le,
    "<": operator.lt,
}


@dataclass(frozen=True)
class Probe:
    """One measurement. Rows that share a probe share its samples."""

    name: str
    measure: Callable[[], float]


@dataclass(frozen=True)
class Target:
    """A bound on the ratio of ronic to its peer or, where there is no peer, on the figure."""

    relation: Literal[">=", "<=", "<"]
    bound: float

    def is_met_by(self, value: float) -> bool:
        return _RELATIONS[self.relation](value, self.bound)


@dataclass(frozen=True)
class Row:
    name: str
    unit: str
    ronic: Probe
    peer: Probe | None = None
    target: Target | None = None

    def probes(self) -> list[Probe]:
        return [self.ronic, self.peer] if self.peer else [self.ronic]


def all_rows(ronic: Ronic, seconds: int) -> list[Row]:
    return [*_throughput_rows(ronic, seconds), *_latency_rows(ronic),
            *_scheduler_rows(ronic, seconds), *_overhead_rows(ronic)]


def _throughput_rows(ronic: Ronic, seconds: int) -> list[Row]:
    def bandwidth(tool: str) -> Probe:
        return Probe(f"{tool}, 64 KiB", partial(ronic.gbps, tool, LARGE, seconds))

    write_bandwidth = bandwidth("ib_write_bw")
    watched = Probe("ib_write_bw, 64 KiB, counters read at 10 Hz",
                    partial(ronic.watched_gbps, "ib_write_bw", LARGE, seconds))
    write_rate = Probe("ib_write_bw, 64 B", partial(ronic.mops, "ib_write_bw", SMALL, seconds))
    tcp_bandwidth = Probe("qperf tcp_bw, 64 KiB", partial(peers.tcp_gbps, LARGE, seconds))
    tcp_rate = Probe("qperf tcp_bw, 64 B", partial(peers.tcp_mops, SMALL, seconds))
    return [
        Row("write-bw", "Gb/s", write_bandwidth, tcp_bandwidth, Target(">=", 2)),
        Row("watched", "Gb/s", watched, write_bandwidth, Target(">=", 0.98)),
        Row("read-bw", "Gb/s", bandwidth("ib_read_bw"), tcp_bandwidth),
        Row("send-bw", "Gb/s", bandwidth("ib_send_bw"), tcp_bandwidth),
        Row("write-rate", "M/s", write_rate, tcp_rate, Target(">=", 2)),
    ]


def _latency_rows(ronic: Ronic) -> list[Row]:
    def latency(tool: str, span: str) -> Probe:
        return Probe(f"{tool}, 64 B, {span}", partial(ronic.median_us, tool, SMALL))

    ucx = Probe("UCX tag_lat on TCP, round trip", partial(peers.ucx_round_trip_us, SMALL))
    return [
        Row("read-lat", "us", latency("ib_read_lat", "round trip"), ucx, Target("<=", 0.5)),
        Row("send-lat", "us", latency("ib_send_lat", "one way"), target=Target("<", 100)),
        Row("write-lat", "us", latency("ib_write_lat", "one way"), target=Target("<", 100)),
    ]


def _scheduler_rows(ronic: Ronic, seconds: int) -> list[Row]:
    def many_beside_few(name: str, nic: Ronic, profile: str, target: Target | None) -> Row:
        many, few = (Probe(f"ib_read_bw, 512 B, {qps} QPs, {profile}",
                           partial(nic.many_qps_mops, qps, MEDIUM, seconds))
                     for qps in (MANY_QPS, FEW_QPS))
        return Row(name, "M/s", many, few, target)

    # A link of 200 Gb/s, slowed like the NICs.
    link = ("--set", "nics.ronic0.link_gbps=1", "--set", "nics.ronic1.link_gbps=1")
    ideal = ronic.with_options(*link)
    slowed = ronic.with_options(*link, "--set", "profile=connectx6", "--set", "cache.slowdown=200")
    paced = ronic.with_options("--config", str(CONFIG / "priority.yaml"))
    loaded = Probe("ib_read_lat, 64 B, 99th percentile, beside bulk",
                   partial(paced.urgent_p99_us, SMALL, True))
    unloaded = Probe("the same, alone", partial(paced.urgent_p99_us, SMALL, False))
    return [
        many_beside_few("qp-cliff", slowed, "connectx6 slowed 200 times", Target("<=", 0.64)),
        many_beside_few("qp-no-cliff", ideal, "ideal on that link", Target(">=", 0.9)),
        many_beside_few("qp-unpaced", ronic, "ideal, unpaced", None),
        Row("priority", "us", loaded, unloaded, Target("<=", 3)),
    ]


def _overhead_rows(ronic: Ronic) -> list[Row]:
    cpu = Probe("idle daemon, share of a core", ronic.idle_cpu_percent)
    memory = Probe("idle daemon, resident", ronic.idle_resident_mb)
    return [
        Row("idle-cpu", "%", cpu, target=Target("<", 2)),
        Row("idle-memory", "MB", memory, target=Target("<", 256)),
        Row("start", "ms", Probe("ronic run -- true", ronic.start_ms), target=Target("<", 1000)),
        Row("join", "ms", Probe("joining a daemon", ronic.join_ms), target=Target("<", 50)),
    ]
