"""What a row of the benchmark is: a measurement, what it stands beside, and its target."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

# One figure, or the named parts of one.
Reading = float | Mapping[str, float]

_RELATIONS: dict[str, Callable[[float, float], bool]] = {
    ">=": operator.ge,
    "<=": operator.le,
    "<": operator.lt,
}


@dataclass(frozen=True)
class Probe:
    """One measurement. Rows with equal probes share their samples."""

    name: str
    function: Callable[..., Reading]
    arguments: tuple[object, ...] = ()

    def measure(self) -> Reading:
        return self.function(*self.arguments)


@dataclass(frozen=True)
class Target:
    """A bound on the ratio of ronic to its peer; or, if `absolute` or alone, on ronic's figure."""

    relation: Literal[">=", "<=", "<"]
    bound: float
    absolute: bool = False

    def is_met_by(self, value: float) -> bool:
        return _RELATIONS[self.relation](value, self.bound)


@dataclass(frozen=True)
class Chart:
    file_stem: str
    title: str
    x_label: str = ""
    peer_label: str = ""  # Without one, the rows' peers are not drawn.


@dataclass(frozen=True)
class Point:
    """Where a row is drawn: at a number on a curve, or as a bar with a name."""

    chart: Chart
    x: int | str
    curve: str = ""


@dataclass(frozen=True)
class Row:
    name: str
    unit: str
    ronic: Probe
    peer: Probe | None = None
    target: Target | None = None
    point: Point | None = None

    def probes(self) -> list[Probe]:
        return [self.ronic, self.peer] if self.peer else [self.ronic]

    @property
    def targets_ratio(self) -> bool:
        return bool(self.peer and self.target and not self.target.absolute)
