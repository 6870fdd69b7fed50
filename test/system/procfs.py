"""What the kernel says that a process holds and has used."""

import os
from pathlib import Path

from harness import Process

KIB = 1024
MIB = 1024 * KIB


def _read(process: Process, name: str) -> str:
    return Path(f"/proc/{process.pid}/{name}").read_text()


def memory_bytes(process: Process, field: str) -> int:
    """A field of the status file, such as VmRSS."""
    fields = dict(line.split(":", 1) for line in _read(process, "status").splitlines())
    return int(fields[field].split()[0]) * KIB


def descriptor_count(process: Process) -> int:
    return len(os.listdir(f"/proc/{process.pid}/fd"))


def shared_mapping_count(process: Process) -> int:
    return sum(line.split()[1].endswith("s") for line in _read(process, "maps").splitlines())


def cpu_seconds(process: Process) -> float:
    after_name = _read(process, "stat").rpartition(")")[2].split()
    user_ticks, system_ticks = after_name[11:13]
    return (int(user_ticks) + int(system_ticks)) / os.sysconf("SC_CLK_TCK")


def sleep_count(process: Process) -> int:
    """How often its threads have given up their core in order to wait."""
    statuses = (path.read_text() for path in Path(f"/proc/{process.pid}/task").glob("*/status"))
    return sum(int(line.split()[1]) for status in statuses for line in status.splitlines()
               if line.startswith("voluntary_ctxt_switches"))
