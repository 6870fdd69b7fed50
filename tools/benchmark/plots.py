"""Draws results as PNG files: each chart that the rows name, and the ratios with targets."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmark.cycles import TOTAL
from benchmark.rounds import Result, Series
from benchmark.rows import Chart, Point

WIDTH_INCHES = 8
CURVES_HEIGHT_INCHES = 4.5
BAR_INCHES = 0.3
MARGIN_INCHES = 1.5
DOTS_PER_INCH = 120
BAR_COLOURS = {True: "tab:green", False: "tab:red", None: "tab:blue"}

Drawn = list[tuple[Point, Result]]


def draw(results: Sequence[Result], folder: Path) -> list[Path]:
    """Returns the files that it wrote. Rows that failed are left out."""
    sound = [result for result in results if not result.failed]
    charts: dict[Chart, Drawn] = defaultdict(list)
    for result in sound:
        if point := result.row.point:
            charts[point.chart].append((point, result))
    figures = {
        chart.file_stem: (_curves if chart.x_label else _bars)(chart, drawn)
        for chart, drawn in charts.items()
    }
    if with_targets := [result for result in sound if result.row.targets_ratio]:
        figures["targets"] = _ratios(with_targets)

    for stem, figure in figures.items():
        figure.savefig(folder / f"{stem}.png", dpi=DOTS_PER_INCH)
    return [folder / f"{stem}.png" for stem in figures]


def _curves(chart: Chart, drawn: Drawn) -> Figure:
    curves: dict[str, dict[int | str, Series]] = defaultdict(dict)
    for point, result in drawn:
        curves[point.curve][point.x] = result.ronic
    for point, result in drawn:
        if chart.peer_label and result.peer:
            curves[chart.peer_label][point.x] = result.peer

    axes = _new_axes(chart.title, CURVES_HEIGHT_INCHES)
    for label, curve in curves.items():
        axes.errorbar(list(curve), [series.median for series in curve.values()],
                      yerr=_spread(list(curve.values())), label=label, marker="o", capsize=3)
    axes.set_xscale("log", base=2)
    ticks = sorted({point.x for point, _ in drawn})
    axes.set_xticks(ticks, [f"{tick:,}" for tick in ticks])
    axes.set(xlabel=chart.x_label, ylabel=drawn[0][1].row.unit, ylim=(0, None))
    axes.grid(alpha=0.3)
    axes.legend()
    return axes.figure


def _bars(chart: Chart, drawn: Drawn) -> Figure:
    """A bar for each row, or for each part of one. The parts' total goes in the title."""
    totals = [f", {result.ronic.median:,.0f} in all" for _, result in drawn if result.part == TOTAL]
    bars = {result.part or str(point.x): result for point, result in drawn if result.part != TOTAL}
    series = [result.ronic for result in bars.values()]
    axes = _bar_axes(chart.title + "".join(totals), len(bars))
    axes.barh(list(bars), [one.median for one in series], xerr=_spread(series), capsize=3,
              color=[BAR_COLOURS[result.met] for result in bars.values()])
    _mark_targets(axes, list(bars.values()))
    axes.set_xlabel(drawn[0][1].row.unit)
    return axes.figure


def _ratios(results: Sequence[Result]) -> Figure:
    axes = _bar_axes("Ratios and their targets: green is met, red is not", len(results))
    axes.barh([result.name for result in results], [result.ratio for result in results],
              color=[BAR_COLOURS[result.met] for result in results])
    _mark_targets(axes, results)
    axes.set_xlabel("Ratio of the medians")
    return axes.figure


def _mark_targets(axes: Axes, results: Sequence[Result]) -> None:
    """Each mark points to the side on which its target is met."""
    for place, result in enumerate(results):
        if target := result.row.target:
            axes.plot(target.bound, place, marker=target.relation[0], color="black")


def _bar_axes(title: str, count: int) -> Axes:
    axes = _new_axes(title, MARGIN_INCHES + BAR_INCHES * count)
    axes.invert_yaxis()
    axes.grid(axis="x", alpha=0.3)
    return axes


def _new_axes(title: str, height_inches: float) -> Axes:
    axes = Figure(figsize=(WIDTH_INCHES, height_inches), layout="constrained").subplots()
    axes.set_title(title)
    axes.set_axisbelow(True)
    return axes


def _spread(series: Sequence[Series]) -> list[list[float]]:
    """How far the least and the greatest sample lie from each median."""
    return [[abs(extreme(one.samples) - (one.median or 0)) for one in series]
            for extreme in (min, max)]
