"""Takes the samples, in rounds, and reduces them to a result for each row."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from benchmark.processes import ToolError
from benchmark.rows import Probe, Row

WHOLE = ""  # The one part of a reading that is a single figure.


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
    part: str = WHOLE

    @property
    def name(self) -> str:
        return self.row.name if self.part == WHOLE else f"{self.row.name}/{self.part}"

    @property
    def failed(self) -> bool:
        return bool(self.ronic.error or (self.peer and self.peer.error))

    @property
    def ratio(self) -> float | None:
        if self.peer is None or not self.peer.median or self.ronic.median is None:
            return None
        return self.ronic.median / self.peer.median

    @property
    def met(self) -> bool | None:
        """None where there is no target, or nothing to hold to it."""
        value = self.ratio if self.row.targets_ratio else self.ronic.median
        if self.row.target is None or value is None:
            return None
        return self.row.target.is_met_by(value)


class _Readings:
    """What one probe has given so far."""

    def __init__(self) -> None:
        self.parts: dict[str, list[float]] = {}
        self.error: str | None = None

    def take(self, probe: Probe) -> str:
        """Measures once more, and says what came of it."""
        try:
            reading = probe.measure()
        except ToolError as error:
            self.error = str(error)
            return f"FAILED: {error}"
        figures = reading if isinstance(reading, Mapping) else {WHOLE: reading}
        for part, figure in figures.items():
            self.parts.setdefault(part, []).append(figure)
        return ", ".join(f"{part} {figure:.2f}".lstrip() for part, figure in figures.items())

    def series(self, part: str) -> Series | None:
        """None for a part that this probe's readings do not have."""
        if part in self.parts or self.error:
            return Series(self.parts.get(part, []), self.error)
        return None


def measure(rows: Sequence[Row], rounds: int, log: Callable[[str], None]) -> list[Result]:
    """Each round runs every probe once, so a machine that drifts affects both sides alike."""
    readings = {probe: _Readings() for row in rows for probe in row.probes()}
    for number in range(1, rounds + 1):
        for probe, taken in readings.items():
            if not taken.error:
                log(f"round {number} of {rounds}: {probe.name}: {taken.take(probe)}")
    return [result for row in rows for result in _results(row, readings)]


def _results(row: Row, readings: Mapping[Probe, _Readings]) -> list[Result]:
    ours = readings[row.ronic]
    return [
        Result(row, Series(samples, ours.error),
               readings[row.peer].series(part) if row.peer else None, part)
        for part, samples in (ours.parts or {WHOLE: []}).items()
    ]
