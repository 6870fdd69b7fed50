"""The files that `capture.file` gives, as tshark, Scapy and the counters see them."""

import json
import os
import time
from pathlib import Path
from typing import Any

import pytest

from captures import read_frames, scapy_agrees_with_icrc, tshark, tshark_complaints
from harness import Argument, Result, Sandbox

CHECKER = ("--device", "ronic1", "--peer-device", "ronic0", "--max-size", 20_000, "--rounds", 2)


def run_checker(sandbox: Sandbox, *options: Argument) -> Result:
    return sandbox.run(sandbox.ronic, "run", *options, "--",
                       sandbox.program("byte-checker"), *CHECKER)


def decoded(sandbox: Sandbox, path: Path) -> Any:
    return json.loads(sandbox.run(sandbox.ronic, "decode", "--json", path).check().stdout)


def test_each_nic_has_a_complete_file_when_run_returns(sandbox: Sandbox) -> None:
    start = time.time()
    run_checker(sandbox, "--set", "capture.file=run.pcap").check()
    first = sandbox.folder / "run.pcap"
    frames = read_frames(first)
    assert sorted(frames) == sorted(read_frames(sandbox.folder / "run.ronic1.pcap"))
    assert len(frames) > 20 and all(map(scapy_agrees_with_icrc, frames[:50]))
    assert tshark_complaints(sandbox, first) == []
    times = [float(line) for line in tshark(sandbox, first, "-Tfields", "-eframe.time_epoch")]
    assert times == sorted(times) and start < times[0] and times[-1] < time.time()


@pytest.mark.parametrize("placement", ["single", "per-stage"])
def test_the_counters_agree_with_the_file(sandbox: Sandbox, placement: str) -> None:
    daemon = sandbox.daemon("--set", "nics.ronic0.capture.file=one.pcap",
                            "--set", f"runtime.placement={placement}")
    daemon.run(sandbox.program("byte-checker"), *CHECKER).check()
    counters = daemon.stats()["ronic0"]
    daemon.process.stop().check()
    frames = read_frames(sandbox.folder / "one.pcap")
    assert len(frames) == counters["port_xmit_packets"] + counters["port_rcv_packets"]
    assert len(frames) == counters["capture_packets"] > counters["capture_missed"] == 0
    assert sum(map(len, frames)) == counters["port_xmit_bytes"] + counters["port_rcv_bytes"]


def test_frames_cut_by_the_snap_length_are_not_checked(sandbox: Sandbox) -> None:
    run_checker(sandbox, "--set", "capture={file: cut.pcap, snap_bytes: 96}").check()
    path = sandbox.folder / "cut.pcap"
    assert max(map(len, read_frames(path))) == 96
    totals = decoded(sandbox, path)
    assert min(totals["not_checked"], totals["good_icrc"]) > totals["bad_icrc"] == 0


def test_the_nic_outlives_a_file_that_can_grow_no_more(sandbox: Sandbox) -> None:
    daemon = sandbox.daemon("--set", "nics.ronic0.capture.file=small.pcap")
    sandbox.run("prlimit", "--pid", daemon.process.pid, "--fsize=10000").check()
    daemon.run(sandbox.program("byte-checker"), *CHECKER).check()
    assert "small.pcap has stopped: File too large" in daemon.process.stop().check().stderr
    assert decoded(sandbox, sandbox.folder / "small.pcap")["good_icrc"] > 0


@pytest.mark.parametrize("name, cause", [("missing/run.pcap", "No such file"),
                                         ("pipe", "not a regular file")])
def test_a_file_that_cannot_be_written_stops_the_start(sandbox: Sandbox, name: str,
                                                       cause: str) -> None:
    os.mkfifo(sandbox.folder / "pipe")
    (sandbox.folder / "pipe").chmod(0o666)
    result = run_checker(sandbox, "--set", f"capture.file={name}")
    assert result.status == 1 and f"cannot capture to {name}" in result.stderr, str(result)
    assert cause in result.stderr
