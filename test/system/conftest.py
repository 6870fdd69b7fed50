"""The fixtures that all system tests share."""

import contextlib
import tempfile
from pathlib import Path
from typing import Iterator

import pytest

from harness import Daemon, Sandbox, install


@pytest.fixture(scope="session")
def installation() -> Iterator[Path]:
    """A copy of the build's executables that any user can run."""
    with tempfile.TemporaryDirectory(prefix="ronic-build-") as folder:
        yield install(Path(folder))


@pytest.fixture
def sandbox(installation: Path) -> Iterator[Sandbox]:
    with contextlib.closing(Sandbox(installation)) as opened:
        yield opened


@pytest.fixture
def daemon(sandbox: Sandbox) -> Daemon:
    """A daemon in the default configuration. It is new, so its counters start at zero."""
    return sandbox.daemon()
