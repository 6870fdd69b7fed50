"""Measures what memif itself can carry: one testpmd sends, and another drops what it receives."""

import tempfile
from pathlib import Path

from benchmark import parsers
from benchmark.processes import TIME_LIMIT_SECONDS, Process, two_cpus

# As in ronic's port. A slot must hold a whole frame, or the driver corrupts it when the ring fills.
SLOT_BYTES = 4608
LOG2_SLOTS = 10
MBUF_HEADROOM_BYTES = 128
MBUFS = 4096
MEMORY_MB = 256
LOOK_SECONDS = 0.5


def memif_mfps(frame_bytes: int, seconds: int) -> float:
    """Million frames a second, as the receiver counts them, over periods of a second or two."""
    receiver_cpu, sender_cpu = two_cpus()
    with tempfile.TemporaryDirectory(prefix="ronic-bench-") as folder:
        socket = Path(folder) / "memif"
        environment = {"RUNTIME_DIRECTORY": folder}
        receive = _command("server", socket, receiver_cpu, "--forward-mode=rxonly")
        send = _command(
            "client", socket, sender_cpu, "--forward-mode=txonly", f"--txpkts={frame_bytes}")
        with Process(receive, environment) as receiver:
            receiver.wait_until(socket.exists)
            with Process(send, environment, TIME_LIMIT_SECONDS + 2 * seconds) as sender:
                # Looking at the output more often would take time from one of the ends.
                sender.wait_until(
                    lambda: len(parsers.testpmd_busy_periods(receiver.output())) > seconds,
                    interval=LOOK_SECONDS)
                return parsers.testpmd_mfps(receiver.output(), frame_bytes)


def _command(role: str, socket: Path, cpu: int, *options: str) -> list[str]:
    port = (f"net_memif0,role={role},socket={socket},socket-abstract=no,"
            f"bsize={SLOT_BYTES},rsize={LOG2_SLOTS}")
    # Lcore 0 only prints the statistics, and sleeps.
    eal = [f"--lcores=(0,1)@{cpu}", "--no-huge", "--no-shconf", "--no-pci", "--no-telemetry",
           "-m", str(MEMORY_MB), f"--vdev={port}"]
    return ["dpdk-testpmd", *eal, "--", f"--mbuf-size={SLOT_BYTES + MBUF_HEADROOM_BYTES}",
            f"--total-num-mbufs={MBUFS}", "--no-mlockall", "--stats-period=1", *options]
