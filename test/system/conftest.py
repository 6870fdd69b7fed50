"""The fixtures that all system tests share."""

import contextlib
import tempfile
from pathlib import Path
from typing import Iterator

import pytest

from harness import Daemon, Sandbox, install
from links import Link, over_memif, over_ring, over_veth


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


@pytest.fixture(params=["ring", "memif", "veth"])
def link(request: pytest.FixtureRequest, sandbox: Sandbox) -> Link:
    """Two NICs, joined in each way in turn."""
    if request.param == "ring":
        return over_ring(sandbox.daemon())
    return over_memif(sandbox) if request.param == "memif" else over_veth(sandbox)
