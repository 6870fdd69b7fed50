"""Measures ronic beside kernel TCP and UCX, interleaved in one run, and prints the medians.

Everything runs unpinned, and in its default configuration unless its row says otherwise. The exit
status is 1 if a tool failed or hung; a missed target is only reported.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

from benchmark import report, rounds
from benchmark.ronic import Ronic
from benchmark.rows import all_rows

TOOLS = Path(__file__).resolve().parent.parent
DEFAULT_ROUNDS = 5
DEFAULT_SECONDS = 2


def main() -> int:
    arguments = _parse_arguments()
    # Otherwise `ronic run -- true` would join a daemon, and not be timed starting one.
    os.environ.pop("RONIC_SOCKET", None)
    ronic = Ronic(arguments.ronic or _build())
    rows = [row for row in all_rows(ronic, arguments.seconds) if row.name in arguments.rows]
    results = rounds.measure(rows, arguments.rounds, lambda line: print(line, file=sys.stderr))
    if arguments.json:
        print(report.as_json(results))
    else:
        print(f"Medians of {arguments.rounds} rounds on {len(os.sched_getaffinity(0))} cores\n")
        print(report.as_table(results))
    return 1 if any(result.failed for result in results) else 0


def _parse_arguments() -> argparse.Namespace:
    names = [row.name for row in all_rows(Ronic(Path()), DEFAULT_SECONDS)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--rows", nargs="+", choices=names, default=names, metavar="ROW",
        help="any of %(choices)s (default: all)")
    parser.add_argument(
        "--rounds", type=positive, default=DEFAULT_ROUNDS,
        help="samples of each figure (default: %(default)s)")
    parser.add_argument(
        "--seconds", type=positive, default=DEFAULT_SECONDS,
        help="length of each throughput sample (default: %(default)s)")
    parser.add_argument("--json", action="store_true", help="print JSON, with every sample")
    parser.add_argument(
        "--ronic", type=Path, metavar="PROGRAM",
        help="measure this ronic command, and neither install nor build anything")
    return parser.parse_args()


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def _build() -> Path:
    for command in ([str(TOOLS / "install-packages"), "bench"], [str(TOOLS / "build")]):
        if subprocess.run(command, stdout=sys.stderr).returncode != 0:
            sys.exit(f"bench: {command[0]} failed")
    return Path(os.environ.get("RONIC_BUILD") or TOOLS.parent / "build") / "app" / "ronic"
