"""Reads the #include lines of C++ files, and follows them to the project's own headers.

Conditional compilation is ignored: an include counts whether or not its branch is taken.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

_INCLUDE = re.compile(r'\s*#\s*include\s*(?P<opening>["<])(?P<name>[^">]+)[">]')


@dataclass(frozen=True)
class Include:
    source: Path
    line: int
    name: str
    quoted: bool
    header: Path | None  # None when it is not on the search path


def includes_of(source: Path, search_path: Sequence[Path]) -> Iterator[Include]:
    lines = source.read_text(encoding="utf-8", errors="replace").splitlines()
    for number, line in enumerate(lines, start=1):
        if match := _INCLUDE.match(line):
            quoted = match["opening"] == '"'
            folders = [source.parent, *search_path] if quoted else search_path
            yield Include(source, number, match["name"], quoted, _find(match["name"], folders))


def all_includes_of(source: Path, search_path: Sequence[Path]) -> Iterator[Include]:
    """The includes of `source`, and of every header on the search path that it reaches."""
    seen = {source}
    pending = [source]
    while pending:
        for include in includes_of(pending.pop(), search_path):
            yield include
            if include.header and include.header not in seen:
                seen.add(include.header)
                pending.append(include.header)


def _find(name: str, folders: Sequence[Path]) -> Path | None:
    candidates = (folder / name for folder in folders)
    return next((path.resolve() for path in candidates if path.is_file()), None)
