"""Runs `ronic sim` and reads what it wrote."""

import csv
import os
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest

from harness import CHECKOUT, Argument, Result, Sandbox

LONGEST_RUN_S = 240.0


class Simulated(NamedTuple):
    result: Result
    folder: Path

    def rows(self) -> list[dict[str, str]]:
        with (self.folder / "results.csv").open() as file:
            return list(csv.DictReader(file))

    def value(self, metric: str, group: str = "all", **columns: object) -> float:
        wanted = {"metric": metric, "group": group, **columns}
        [row] = [row for row in self.rows()
                 if all(row[name] == str(value) for name, value in wanted.items())]
        return float(row["value"])


def simulate(sandbox: Sandbox, *options: Argument, out: Path | None = None) -> Simulated:
    folder = out or sandbox.new_path("results")
    result = sandbox.run(sandbox.ronic, "sim", *options, "--out", folder, timeout=LONGEST_RUN_S)
    return Simulated(result.check(), folder)


def example(sandbox: Sandbox, name: str) -> Path:
    """A readable copy of a file in config/."""
    return sandbox.write(Path(name).name, (CHECKOUT / "config" / name).read_text())


def copy_test_data(sandbox: Sandbox, folder: str) -> Path:
    """Copies the files of a folder of other people's data into the sandbox, and returns it."""
    if "RONIC_TEST_DATA" not in os.environ:
        pytest.skip("RONIC_TEST_DATA is not set")
    source = Path(os.environ["RONIC_TEST_DATA"], folder)
    for path in source.glob("*.txt"):
        shutil.copyfile(path, sandbox.folder / path.name)
    return source
