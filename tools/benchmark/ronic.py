"""Measures ronic, in its default configuration unless it is given another.

Each measurement has a new daemon, so none runs while a peer is measured.
"""

import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from benchmark import parsers
from benchmark.processes import Process, free_port, run_pair

RONIC0_ADDRESS = "127.77.0.1"
LATENCY_ITERATIONS = 5000
TAIL_ITERATIONS = 50_000
QP_DEPTH = 4
BULK = ("traffic add nic=ronic0 peer=ronic1 size=1M qps=4", "start")
SETTLE_SECONDS = 1.0
MOST_READINGS = 10_000
# The kernel reports CPU time in ticks of 10 ms, so this resolves a quarter of a percent.
IDLE_SECONDS = 4.0
MILLISECONDS_PER_SECOND = 1000


@dataclass(frozen=True)
class Daemon:
    process: Process
    join: Sequence[str]  # the prefix that runs a command on this daemon's NICs


@dataclass(frozen=True)
class Ronic:
    program: Path
    daemon_options: tuple[str, ...] = ()

    def with_options(self, *options: str) -> "Ronic":
        return replace(self, daemon_options=options)

    def gbps(self, tool: str, size: int, seconds: int) -> float:
        return parsers.perftest_gbps(self._bandwidth_test(tool, size, seconds))

    def watched_gbps(self, tool: str, size: int, seconds: int) -> float:
        """While a shell reads every counter ten times a second."""
        return parsers.perftest_gbps(self._bandwidth_test(tool, size, seconds, watched=True))

    def mops(self, tool: str, size: int, seconds: int) -> float:
        return parsers.perftest_mops(self._bandwidth_test(tool, size, seconds))

    def median_us(self, tool: str, size: int) -> float:
        # perftest gives a median only for a number of iterations, not for a duration.
        output = self._perftest(tool, size, f"--iters={LATENCY_ITERATIONS}")
        return parsers.perftest_median_us(output)

    def many_qps_mops(self, qps: int, size: int, seconds: int) -> float:
        return parsers.perftest_mops(self._perftest(
            "ib_read_bw", size, f"--duration={seconds}", f"--qp={qps}", f"--tx-depth={QP_DEPTH}",
            "--cq-mod=1"))

    def urgent_p99_us(self, size: int, beside_bulk: bool) -> float:
        """Of READs at the highest priority. The bulk goes their data's way, at the lowest."""
        return parsers.perftest_p99_us(self._perftest(
            "ib_read_lat", size, f"--iters={TAIL_ITERATIONS}", "--sl=7",
            commands=BULK if beside_bulk else ()))

    def idle_cpu_percent(self) -> float:
        with self._daemon() as daemon:
            time.sleep(SETTLE_SECONDS)
            daemon.process.require_running()
            before = cpu_seconds(daemon.process.pid)
            time.sleep(IDLE_SECONDS)
            daemon.process.require_running()
            return 100 * (cpu_seconds(daemon.process.pid) - before) / IDLE_SECONDS

    def idle_resident_mb(self) -> float:
        with self._daemon() as daemon:
            time.sleep(SETTLE_SECONDS)
            daemon.process.require_running()
            return resident_bytes(daemon.process.pid) / parsers.MEGA

    def start_ms(self) -> float:
        return _elapsed_ms([str(self.program), "run", "--", "true"])

    def join_ms(self) -> float:
        with self._daemon() as daemon:
            time.sleep(SETTLE_SECONDS)
            return _elapsed_ms([*daemon.join, "true"])

    def _bandwidth_test(self, tool: str, size: int, seconds: int, watched: bool = False) -> str:
        return self._perftest(
            tool, size, f"--duration={seconds}", "--report_gbits", watched=watched)

    @contextmanager
    def _watching(self, daemon: Daemon) -> Iterator[None]:
        with tempfile.NamedTemporaryFile("w") as script:
            script.write("show stats\nsleep 0.1\n" * MOST_READINGS)
            script.flush()
            shell = [*daemon.join, str(self.program), "cli", "--json", "-c", f"load {script.name}"]
            with Process(shell) as process:
                yield
                process.require_running()

    def _perftest(self, tool: str, size: int, *options: str, watched: bool = False,
                  commands: Sequence[str] = ()) -> str:
        with self._daemon() as daemon, self._watching(daemon) if watched else nullcontext():
            for command in commands:
                with Process([*daemon.join, str(self.program), "cli", "-c", command]) as shell:
                    shell.finish()
            port = free_port()
            # --CPU-freq only keeps perftest from objecting to a frequency governor.
            both = [*daemon.join, tool, f"--size={size}", f"--port={port}", "--CPU-freq", *options]
            server = [*both, "--ib-dev=ronic0"]
            client = [*both, "--ib-dev=ronic1", RONIC0_ADDRESS]
            return run_pair(server, client, port)

    @contextmanager
    def _daemon(self) -> Iterator[Daemon]:
        with tempfile.TemporaryDirectory(prefix="ronic-bench-") as folder:
            socket = Path(folder) / "socket"
            command = [str(self.program), "daemon", "--socket", str(socket), *self.daemon_options]
            with Process(command) as process:
                process.wait_until(socket.exists)
                try:
                    yield Daemon(process, [str(self.program), "run", "--socket", str(socket), "--"])
                finally:
                    # A daemon that died explains whatever else went wrong, and voids any figure.
                    process.require_running()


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
