"""The rows that show how speed depends on placement, size and QPs, and where the cycles go."""

from benchmark import cycles
from benchmark.probes import LARGE, MEDIUM, SMALL, Probes, size_name
from benchmark.rows import Chart, Point, Probe, Row

PLACEMENTS = {
    "single": ("runtime.placement=single",),
    "per-stage": ("runtime.placement=per-stage",),
    "sharded": ("runtime.placement=sharded", "runtime.shards=2"),
}
PLACEMENT_QPS = 8
SWEPT_SIZES = [SMALL * 4**power for power in range(8)]  # Up to 1 MiB.
SWEPT_QPS = [1, 4, 16, 128, 1024, 4096, 16_384]


def placement(probes: Probes) -> list[Row]:
    def tests(name: str) -> dict[str, tuple[str, Probe]]:
        placed = probes.varied(name, probes.ronic.with_settings(*PLACEMENTS[name]))
        return {
            "bw": ("Gb/s", placed.bandwidth("ib_write_bw", LARGE, PLACEMENT_QPS)),
            "rate": ("M/s", placed.rate("ib_write_bw", SMALL, PLACEMENT_QPS)),
            "lat": ("us", placed.latency("ib_read_lat")),
        }

    rows = []
    for test, (unit, single) in tests("single").items():
        chart = Chart(f"placement-{test}", single.name.replace(", single", ""))
        rows += [Row(f"{name}-{test}", unit, tests(name)[test][1],
                     None if name == "single" else single, point=Point(chart, name))
                 for name in PLACEMENTS]
    return rows


def cycles_by_stage(probes: Probes) -> list[Row]:
    def row(name: str, size: int) -> Row:
        test = f"ib_write_bw, {size_name(size)}"
        probe = Probe(test, cycles.by_stage, (probes.ronic, size, probes.seconds))
        chart = Chart(name, f"Cycles for each data packet: {test}")
        return Row(name, "cycles", probe, point=Point(chart, ""))

    return [row("cycles-large", LARGE), row("cycles-small", SMALL)]


def sizes(probes: Probes) -> list[Row]:
    chart = Chart("sizes", "Goodput by message size", "Message bytes", "qperf tcp_bw")
    return [
        Row(f"{verb}-{size}", "Gb/s", probes.bandwidth(f"ib_{verb}_bw", size),
            probes.tcp_bandwidth(size), point=Point(chart, size, f"ib_{verb}_bw"))
        for size in SWEPT_SIZES for verb in ("write", "read", "send")
    ]


def qps(probes: Probes) -> list[Row]:
    chart = Chart("qps", "Goodput of the generator's WRITEs", "Busy QPs")
    return [
        Row(f"qps-{name}-{count}", "Gb/s", probes.generated(size, count),
            point=Point(chart, count, size_name(size)))
        for name, size in (("small", MEDIUM), ("large", LARGE)) for count in SWEPT_QPS
    ]
