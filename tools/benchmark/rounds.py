"""Takes the samples, in rounds, and reduces them to a result for each row."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from benchmark.processes import ToolError
from benchmark.rows import Row


@dataclass
class Series:
    samples: list[float] = field(default_factory=list)
    error: str | None = None

    @property
    def median(self) -> float | None:
        """None after a failure: the rounds that happened to work would flatter the tool."""
        return None if self.error else statistics.median(self.samples)


@dataclass(frozen=True)
class Result:
    row: Row
    ronic: Series
    peer: Series | None

    @property
    def failed(self) -> bool:
        return bool(self.ronic.error or (self.peer and self.peer.error))

    @property
    def ratio(self) -> float | None:
        if self.peer is None or self.peer.median is None or self.ronic.median is None:
            return None
        return self.ronic.median / self.peer.median

    @property
    def met(self) -> bool | None:
        """None where there is no target, or nothing to hold to it."""
        value = self.ratio if self.peer else self.ronic.median
        if self.row.target is None or value is None:
            return None
        return self.row.target.is_met_by(value)


def measure(rows: Sequence[Row], rounds: int, log: Callable[[str], None]) -> list[Result]:
    """Each round runs every probe once, so a machine that drifts affects both sides alike."""
    series = {probe: Series() for row in rows for probe in row.probes()}
    for number in range(1, rounds + 1):
        for probe, taken in series.items():
            if taken.error:
                continue
            label = f"round {number} of {rounds}: {probe.name}"
            try:
                taken.samples.append(probe.measure())
                log(f"{label}: {taken.samples[-1]:.2f}")
            except ToolError as error:
                taken.error = str(error)
                log(f"{label}: FAILED: {error}")
    return [Result(row, series[row.ronic], series[row.peer] if row.peer else None) for row in rows]
