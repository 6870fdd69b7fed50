"""Writes results folders in the simulator's format, with plausible made-up contents."""

import csv
import itertools
import json
import math
import random
from dataclasses import dataclass, field
from pathlib import Path

FLOW_COLUMNS = "group,source,destination,priority,bytes,start_us,time_us,ideal_us,slowdown"


def guarded(cell):
    return "'" + cell if isinstance(cell, str) and cell.startswith(tuple("=+-@")) else cell


def write_csv(path, header, rows):
    with path.open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header.split(","))
        writer.writerows(map(guarded, row) for row in rows)


@dataclass
class Sweep:
    """A subclass or a test may replace `metrics`, `flows` and `series`."""

    name: str = "incast"
    title: str = ""
    variants: tuple = ("dcqcn", "timely")
    variables: dict = field(default_factory=dict)
    seeds: tuple = (1, 2, 3)
    groups: tuple = ("background",)
    messages: int = 0
    samples: int = 0

    def write(self, folder: Path, shard=0, shards=1) -> Path:
        runs = list(itertools.product(self.variants, itertools.product(*self.variables.values()),
                                      self.seeds))
        (folder / "runs").mkdir(parents=True)
        (folder / "experiment.json").write_text(json.dumps({
            "format": 1, "ronic": "0.1.0", "name": self.name, "title": self.title,
            "variants": self.variants, "variables": self.variables, "seeds": self.seeds,
            "runs": len(runs), "configuration": f"title: {self.title}\nwarmup: 1ms\n",
            "fingerprint": f"print-of-{self.name}"}, indent=1))
        for index in range(shard, len(runs), shards):
            self._write_run(folder / "runs" / str(index), *runs[index])
        return folder

    def _write_run(self, folder, variant, point, seed):
        folder.mkdir()
        (folder / "run.json").write_text(json.dumps({
            "format": 1, "variant": variant, "variables": dict(zip(self.variables, point)),
            "seed": seed, "warnings": [], "configuration": ""}))
        run = variant, point, seed
        write_csv(folder / "metrics.csv", "group,metric,value", self.metrics(*run))
        write_csv(folder / "flows.csv", FLOW_COLUMNS, self.flows(*run))
        write_csv(folder / "series.csv", "time_us,kind,name,value", self.series(*run))

    def _congestion(self, variant, point):
        load = sum(values.index(value) for values, value in zip(self.variables.values(), point))
        return 1.5 ** load * 4 / (1 + self.variants.index(variant))

    def metrics(self, variant, point, seed):
        draw = random.Random(repr((variant, point, seed)))
        for place, group in enumerate(("all", *self.groups)):
            slowdown = 1 + self._congestion(variant, point) * (1 + place) * draw.uniform(4, 5)
            yield group, "p99_slowdown", round(slowdown, 4)
            yield group, "drops", 0

    def flows(self, variant, point, seed):
        draw = random.Random(seed)
        congestion = self._congestion(variant, point)
        for index in range(self.messages):
            size = 64 + int(draw.lognormvariate(9, 2.2))
            ideal = 4 + size / 12500
            slowdown = 1 + congestion * draw.lognormvariate(-1.5, 1.1) * (0.3 + 4 / ideal)
            yield (self.groups[index % len(self.groups)], "h1", "h0", 3, size, index,
                   round(ideal * slowdown, 3), round(ideal, 3), round(slowdown, 4))

    def series(self, variant, point, seed):
        draw = random.Random(seed)
        congestion = self._congestion(variant, point)
        for step in range(1, self.samples + 1):
            time = 10 * step
            swing = math.exp(-3 * step / self.samples) * math.cos(30 * step / self.samples)
            for place, group in enumerate(self.groups):
                yield time, "group_gbps", group, (80 + 15 * swing) / (1 + place) + draw.random()
            for host in range(1, 4):
                rate = 30 + 10 * swing * (host - 2) + draw.random()
                yield time, "flow_gbps", f"h{host}>h0", rate
                yield time, "alpha", f"h{host}>h0", abs(swing) / host
                if (queue := congestion * (20 + 60 * swing) / host) > 0:
                    yield time, "queue_kb", f"s0>h{host}", queue
