"""Makes a report's files and puts them in place. Bad input is found before any is touched."""

import os
from collections.abc import Callable
from pathlib import Path

from .drawing import draw
from .errors import Refusal
from .experiment import merge
from .page import page
from .sections import Section, plan
from .summary import intervals_csv, joint_results_csv, results_csv
from .workers import in_parallel

# Lists what a report wrote, so that the next removes stale figures and none of the user's files.
LISTING = ".files"


def tables_of(sections: list[Section]) -> dict[str, bytes]:
    files = {}
    for section in sections:
        files[f"{section.prefix}results.csv"] = results_csv(section.experiment, section.summary)
        files[f"{section.prefix}intervals.csv"] = intervals_csv(section.experiment, section.summary)
    if len(sections) > 1:
        files["results.csv"] = joint_results_csv(
            {section.name: (section.experiment, section.summary) for section in sections})
    return files


def replace(path: Path, content: bytes) -> None:
    """The file appears whole, or the old one stays."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise Refusal(f"cannot write {path}: {error.strerror}") from None


def fill(folder: Path, files: dict[str, bytes]) -> None:
    listing = folder / LISTING
    earlier = set(listing.read_text(errors="replace").split()) if listing.exists() else set()
    for name, content in files.items():
        replace(folder / name, content)
    for path in list(folder.iterdir()):
        if path.name in earlier and path.name not in files:
            path.unlink()
    replace(listing, "".join(f"{name}\n" for name in sorted(files)).encode())


def write_report(folders: list[Path], out: Path, warn: Callable[[str], None]) -> Path:
    """Returns the path of the page."""
    experiments = merge(folders)
    apart = not (out.exists() and any(map(out.samefile, folders)))
    if apart and (out / "experiment.json").exists():
        raise Refusal(f"{out} holds results, and its results.csv would be replaced; "
                      "name it as an input too, or choose another --out")
    sections = plan(experiments)
    try:
        (out / "report").mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise Refusal(f"cannot make {out / 'report'}: {error.strerror}; "
                      "choose another folder with --out") from None
    charts = [chart for section in sections for chart in section.charts()]
    pictures = dict(zip((chart.name for chart in charts), in_parallel(draw, charts)))
    files = tables_of(sections)
    for chart in charts:
        files[f"{chart.name}.pdf"] = pictures[chart.name].pdf
        files[f"{chart.name}.csv"] = chart.csv()
    fill(out / "report", files)
    if apart:
        replace(out / "results.csv", files["results.csv"])
    replace(out / "report.html", page(sections, pictures))
    for section in sections:
        for alarm in section.alarms:
            warn(alarm.summary)
    return out / "report.html"
