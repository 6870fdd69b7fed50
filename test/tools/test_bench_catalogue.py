"""The benchmark's rows are chosen by name, and compared between two builds."""

from pathlib import Path

import pytest

from benchmark import catalogue
from benchmark.daemon import Ronic
from benchmark.probes import Probes


def select(*names, build="new"):
    return catalogue.select(Probes(Ronic(Path(build)), Path("programs"), 1), names)


def test_no_two_rows_or_groups_have_one_name():
    names = [row.name for row in select("all")] + [*catalogue.GROUPS, "all", "targets"]
    assert len(names) == len(set(names))


def test_a_row_is_chosen_once_by_its_name_or_its_groups():
    chosen = select("memif", "memif-small", "write-bw")
    assert [row.name for row in chosen] == ["write-bw", "memif-large", "memif-small"]


def test_targets_chooses_the_rows_that_have_one():
    assert select("targets") == [row for row in select("all") if row.target]


def test_an_unknown_name_is_refused():
    with pytest.raises(ValueError, match="no row or group wirte-bw"):
        select("write-bw", "wirte-bw")


def test_rows_of_different_groups_share_the_same_measurement():
    by_default, swept = select("write-bw", "write-65536")
    assert len({*by_default.probes(), *swept.probes()}) == 2


def test_a_baseline_adds_the_other_builds_figure_and_leaves_the_row():
    [row] = select("write-bw")
    compared, kept = catalogue.with_baseline([row], select("write-bw", build="old"))
    assert kept == row
    assert (compared.ronic, compared.target) == (row.ronic, None)
    assert compared.peer.arguments == (Ronic(Path("old")), *row.ronic.arguments[1:])
