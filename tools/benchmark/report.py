"""Presents results, as a Markdown table for people and as JSON for programs."""

import dataclasses
import json
from collections.abc import Sequence

from benchmark.rounds import Result, Series
from benchmark.rows import Probe, Row

HEADINGS = ("row", "test", "ronic", "beside", "peer", "ratio", "target", "met")
FAILED = "FAILED"


def as_table(results: Sequence[Result]) -> str:
    body = [_cells(result) for result in results]
    widths = [max(map(len, column)) for column in zip(HEADINGS, *body)]
    rule = ["-" * width for width in widths]
    return "\n".join(
        "| " + " | ".join(cell.ljust(width) for cell, width in zip(line, widths)) + " |"
        for line in (HEADINGS, rule, *body)
    )


def as_json(results: Sequence[Result]) -> str:
    return json.dumps({result.name: _record(result) for result in results}, indent=2)


def _cells(result: Result) -> list[str]:
    row = result.row
    return [
        result.name,
        row.ronic.name,
        _figure(result.ronic, row.unit),
        row.peer.name if row.peer else "",
        _figure(result.peer, row.unit) if result.peer else "",
        "" if result.ratio is None else f"{result.ratio:.2f}x",
        _target(row),
        FAILED if result.failed else {True: "yes", False: "NO", None: ""}[result.met],
    ]


def _figure(series: Series, unit: str) -> str:
    return FAILED if series.median is None else f"{series.median:.2f} {unit}"


def _target(row: Row) -> str:
    if row.target is None:
        return ""
    unit = "x" if row.targets_ratio else f" {row.unit}"
    return f"{row.target.relation} {row.target.bound:g}{unit}"


def _record(result: Result) -> dict[str, object]:
    row = result.row
    return {
        "unit": row.unit,
        "ronic": _side(row.ronic, result.ronic),
        "peer": _side(row.peer, result.peer) if row.peer and result.peer else None,
        "ratio": result.ratio,
        "target": dataclasses.asdict(row.target) if row.target else None,
        "met": result.met,
    }


def _side(probe: Probe, series: Series) -> dict[str, object]:
    return {"test": probe.name, "median": series.median, **dataclasses.asdict(series)}
