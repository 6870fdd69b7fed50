"""Measures what ronic costs when it carries nothing: an idle daemon, a start and a join."""

import os
import time
from collections.abc import Sequence
from pathlib import Path

from benchmark import parsers
from benchmark.daemon import Ronic
from benchmark.processes import Process

SETTLE_SECONDS = 1.0
# The kernel reports CPU time in ticks of 10 ms, so this resolves a quarter of a percent.
IDLE_SECONDS = 4.0
MILLISECONDS_PER_SECOND = 1000


def idle_cpu_percent(ronic: Ronic) -> float:
    with ronic.daemon() as daemon:
        return cpu_percent(daemon.process)


def idle_resident_mb(ronic: Ronic) -> float:
    with ronic.daemon() as daemon:
        time.sleep(SETTLE_SECONDS)
        daemon.process.require_running()
        return resident_bytes(daemon.process.pid) / parsers.MEGA


def start_ms(ronic: Ronic) -> float:
    return _elapsed_ms([str(ronic.program), "run", "--", "true"])


def join_ms(ronic: Ronic) -> float:
    with ronic.daemon() as daemon:
        time.sleep(SETTLE_SECONDS)
        return _elapsed_ms(daemon.joined("true"))


def cpu_percent(process: Process) -> float:
    """The share of a core that a process takes once it has settled."""
    time.sleep(SETTLE_SECONDS)
    process.require_running()
    before = cpu_seconds(process.pid)
    time.sleep(IDLE_SECONDS)
    process.require_running()
    return 100 * (cpu_seconds(process.pid) - before) / IDLE_SECONDS


def cpu_seconds(pid: int) -> float:
    """User and system time of all the threads of a process."""
    # proc(5) numbers utime and stime 14 and 15. The name, field 2, may itself hold spaces.
    after_name = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    user, system = after_name[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def resident_bytes(pid: int) -> int:
    _, resident_pages, *_ = Path(f"/proc/{pid}/statm").read_text().split()
    return int(resident_pages) * os.sysconf("SC_PAGE_SIZE")


def _elapsed_ms(command: Sequence[str]) -> float:
    start = time.perf_counter()
    with Process(command) as process:
        process.finish()
        return (time.perf_counter() - start) * MILLISECONDS_PER_SECOND
