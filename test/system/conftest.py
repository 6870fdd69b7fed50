"""The fixtures that all system tests share."""

import contextlib
import fcntl
import signal
import tempfile
from pathlib import Path
from typing import Iterator

import pytest

from harness import Daemon, Sandbox, install
from links import Link, over_memif, over_ring, over_veth
from namespaces import loopback_only

# Tests with one of these marks run only with the option of the same name.
OPT_IN = {
    "whole_soft_roce": "run every case against Soft-RoCE, which takes minutes",
    "thousand_kills": "kill 1,000 clients under traffic, which takes a minute or two",
    "pci_guest": "run ronic on emulated PCI NICs in a virtual machine, which takes minutes",
}


def option_for(mark: str) -> str:
    return "--" + mark.replace("_", "-")


def pytest_addoption(parser: pytest.Parser) -> None:
    for mark, purpose in OPT_IN.items():
        parser.addoption(option_for(mark), action="store_true", help=purpose)


def pytest_configure(config: pytest.Config) -> None:
    # A shell starts a background job with SIGINT ignored, which every child would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for mark in OPT_IN:
        config.addinivalue_line("markers", f"{mark}: runs only with {option_for(mark)}")
    config.addinivalue_line("markers", "alone: needs the CPUs, so the other workers wait for it")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    for mark in OPT_IN:
        if not config.getoption(option_for(mark)):
            long_ones = [item for item in items if item.get_closest_marker(mark)]
            config.hook.pytest_deselected(items=long_ones)
            items[:] = [item for item in items if item not in long_ones]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Iterator[None]:
    """Tests share a lock, but for those marked `alone`. Any two files will do to lock."""
    here = Path(__file__)
    with here.with_name("harness.py").open() as room:
        # Whoever waits for the room holds the door, so that later tests cannot keep it out.
        with here.open() as door:
            fcntl.flock(door, fcntl.LOCK_EX)
            fcntl.flock(room, fcntl.LOCK_EX if item.get_closest_marker("alone") else fcntl.LOCK_SH)
        yield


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


@pytest.fixture
def isolated(sandbox: Sandbox) -> Daemon:
    """Like `daemon`, but it and its programs are in a network namespace with only `lo`."""
    return sandbox.daemon(prefix=loopback_only(sandbox))


@pytest.fixture(params=["ring", "memif", "veth"])
def link(request: pytest.FixtureRequest, sandbox: Sandbox) -> Link:
    """Two NICs, joined in each way in turn."""
    if request.param == "ring":
        return over_ring(sandbox.daemon())
    return over_memif(sandbox) if request.param == "memif" else over_veth(sandbox)
