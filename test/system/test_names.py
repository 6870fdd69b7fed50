"""Names that look like markup, formulas, paths or mathematics stay text in every result."""

import base64
import csv
import html
import json
import re
from xml.etree import ElementTree

import pytest

from simulations import simulate

VARIANTS = ["=1+1", "'=1+1", "$\\frac{$ <b>", "../../\"up\",x"]
GROUPS = ["@SUM(A1)", "'@SUM(A1)", "\t<script>alert(1)</script>", "\r=2"]
VALUES = ["-a/b", "+</td><img src=x>"]
TITLE = "</title><script>alert(1)</script>"
FILE = "=<i>$x$.yaml"
# The two that start with an apostrophe get one more, so that they stay apart from the others.
GUARDED = {name: name if name[0] in "$." else "'" + name for name in VARIANTS + GROUPS + VALUES}

SWEEP = {
    "title": TITLE,
    "vars": {"label": VALUES},
    "variants": {name: {} for name in VARIANTS},
    "topology": {"type": "pair"},
    "workload": {name: {"pattern": "permutation", "size": 20_000 * (place + 1)}
                 for place, name in enumerate(GROUPS)},
}


def rows_of(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def is_formula(cell):
    return cell.startswith(tuple("=+-@\t\r\n")) and not re.fullmatch(r"-[\d.]+(e[-+]\d+)?", cell)


def test_names_survive_shards_resuming_and_the_report(sandbox):
    file = sandbox.write(FILE, json.dumps(SWEEP))
    whole = simulate(sandbox, file).folder
    first, second = (simulate(sandbox, file, "--shard", f"{part}/2", out=sandbox.folder / name)
                     for part, name in [(1, "=a <b>"), (2, "@c,$d$")])
    sandbox.run(sandbox.ronic, "report", first.folder, second.folder, "--out", "+out").check()
    out = sandbox.folder / "+out"
    resumed = simulate(sandbox, file, out=first.folder)
    assert "4 of 8 runs were finished already" in resumed.result.stderr
    for folder in out, resumed.folder:
        assert (folder / "results.csv").read_bytes() == (whole / "results.csv").read_bytes()

    results = rows_of(out / "results.csv")
    for column, names in [("variant", VARIANTS), ("group", ["all", *GROUPS]), ("label", VALUES)]:
        assert list(dict.fromkeys(row[column] for row in results)) == [
            GUARDED.get(name, name) for name in names]
    tables = [*whole.rglob("*.csv"), *out.rglob("*.csv")]
    assert not [(path, cell) for path in tables for row in rows_of(path)
                for cell in [*row, *row.values()] if is_formula(cell)]
    assert all(re.fullmatch(r"[\w.-]+", path.name, re.ASCII)
               for path in [*whole.rglob("*"), *out.rglob("*")])

    page = (out / "report.html").read_bytes().decode()
    assert not re.search("<script|<i>|<img src=x|{\\$ <b>", page)
    for name in [TITLE, FILE.removesuffix(".yaml"), *GUARDED]:
        assert html.escape(name, quote=False) in page
    pictures = [base64.b64decode(found) for found in re.findall('base64,([^"]+)', page)]
    tags = {element.tag.partition("}")[2] for picture in pictures
            for element in ElementTree.fromstring(picture).iter()}
    assert "path" in tags and not tags & {"script", "b", "img"}
    # matplotlib puts each text in a comment beside its outlines.
    assert b"<!-- $\\frac{$ &lt;b&gt; -->" in pictures[0]


def test_a_runs_recorded_configuration_repeats_it_under_the_same_names(sandbox):
    file = sandbox.write("in.yaml", json.dumps(SWEEP))
    first = simulate(sandbox, file, f"--variant={VARIANTS[0]}", "--set", "vars.label=x").folder
    [run] = first.glob("runs/*")
    recorded = json.loads((run / "run.json").read_text())["configuration"]
    [again] = simulate(sandbox, sandbox.write("again.yaml", recorded)).folder.glob("runs/*")
    assert (again / "metrics.csv").read_bytes() == (run / "metrics.csv").read_bytes()


@pytest.mark.parametrize("text", [b"variants: {caf\xe9: {}}", b"vars: {a: [caf\xe9]}",
                                  b'topology: {type: pair}\nworkload: {"a\\0": {}}'])
def test_a_name_that_the_results_could_not_carry_is_refused(sandbox, text):
    (sandbox.folder / "in.yaml").write_bytes(text)
    result = sandbox.run(sandbox.ronic, "sim", "in.yaml", "--out", "out")
    assert result.status == 1 and re.search(r"in.yaml:\d: .*UTF-8 text", result.stderr), str(result)
