"""The benchmark reports a program that fails or hangs, and leaves none behind."""

import os
import sys
import time
from pathlib import Path

import pytest

from benchmark.overheads import cpu_seconds, resident_bytes
from benchmark.processes import Process, ToolError, free_port, run_pair

SLOW_SERVER = """
import socket, sys, time
time.sleep(0.2)
connection, _ = socket.create_server(("127.0.0.1", int(sys.argv[1]))).accept()
connection.sendall(b"hello")
print("server done")
sys.exit(int(sys.argv[2]))
"""
CLIENT = """
import socket, sys
print(socket.create_connection(("127.0.0.1", int(sys.argv[1]))).recv(5).decode())
"""


def exchange(server_status):
    port = free_port()
    server = [sys.executable, "-c", SLOW_SERVER, str(port), str(server_status)]
    return run_pair(server, [sys.executable, "-c", CLIENT, str(port)], port)


def test_a_client_starts_once_its_server_listens():
    assert exchange(server_status=0) == "hello\n"


def test_a_failed_server_voids_what_its_client_printed():
    with pytest.raises(ToolError, match="status 3. It printed:\nserver done\n"):
        exchange(server_status=3)


def test_a_server_that_never_listens_is_reported_with_its_output():
    with pytest.raises(ToolError, match="ended early, with status 1. It printed:\nno device\n"):
        run_pair(["sh", "-c", "echo no device >&2; exit 1"], ["true"], free_port())


def test_a_hung_program_is_ended_and_reported_with_its_output():
    with Process(["sh", "-c", "echo started; exec sleep 60"], time_limit=1) as process:
        with pytest.raises(ToolError, match="hung.*It printed:\nstarted\n"):
            process.finish()
    assert not Path(f"/proc/{process.pid}").exists()


def test_cpu_time_agrees_with_the_process_clock():
    assert cpu_seconds(os.getpid()) == pytest.approx(time.process_time(), abs=0.05)


def test_resident_memory_grows_by_what_is_touched():
    before = resident_bytes(os.getpid())
    touched = b"x" * 64_000_000
    assert resident_bytes(os.getpid()) - before == pytest.approx(len(touched), rel=0.1)
