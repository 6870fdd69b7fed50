"""Programs on the virtual clock: their clocks, waits and signals, and how a run ends."""

import json
import re
import signal
import subprocess

import pytest

from harness import BUILD, PROGRAMS_FOLDER, Sandbox, wait_until
from virtual_runs import (needs_the_clock, on_the_clock, own_lines, perftest_rows,
                          start_on_the_clock, without_namespaces)

pytestmark = needs_the_clock

GIVEN_UP = 124
LOSSY = ("--set", "faults.loss=0.03", "--set", "capture.file=run.pcap")


def listed_cases():
    program = BUILD / PROGRAMS_FOLDER / "clock-cases"
    if not program.exists():
        return ["not-built"]
    return subprocess.run([program, "--list"], capture_output=True, text=True,
                          check=True).stdout.split()


@pytest.mark.parametrize("case", listed_cases())
def test_case(sandbox: Sandbox, case: str) -> None:
    result = on_the_clock(sandbox, [], sandbox.program("clock-cases"), case).check()
    assert own_lines(result) == [] or "retries" in case


@pytest.mark.parametrize("case", ["file_that_shrinks_gives_its_old_bytes_or_an_error",
                                  "moderated_event_comes_when_its_period_is_over",
                                  "timestamps_lie_between_post_and_poll"])
def test_case_of_the_verbs(sandbox: Sandbox, case: str) -> None:
    on_the_clock(sandbox, [], sandbox.program("verbs-cases"), case, "ronic1", "ronic0").check()


def test_stock_tools_sleep_and_time_out_in_virtual_time(sandbox: Sandbox) -> None:
    script = "date -u +%T; sleep 1h; timeout 90 sleep 1d; echo $?; date -u +%T"
    result = on_the_clock(sandbox, [], "sh", "-c", script).check()
    assert result.stdout.split() == ["08:00:00", "124", "09:01:30"]


def test_the_uptime_is_virtual(sandbox: Sandbox) -> None:
    ask = ("import ctypes; info = (ctypes.c_long * 16)(); "
           "ctypes.CDLL(None).sysinfo(info); print(info[0])")
    result = on_the_clock(sandbox, [], "sh", "-c",
                          'sleep 1h; cat /proc/uptime; /usr/bin/python3 -c "$0"', ask)
    assert result.check().stdout.split() == ["4600.00", "0.00", "4600"]


def test_a_program_that_is_started_behind_the_clocks_back_is_named(sandbox: Sandbox) -> None:
    start = "import ctypes; ctypes.CDLL(None).syscall(59, b'/bin/true', None, None)"
    result = on_the_clock(sandbox, [], "/usr/bin/python3", "-c", start)
    assert result.status != 0 and "has started a program that died at once" in result.stderr


def test_no_time_passes_while_a_shell_reaps_its_children(sandbox: Sandbox) -> None:
    script = "sleep 1h & for count in $(seq 500); do /bin/true; done; date -u +%T"
    assert on_the_clock(sandbox, [], "sh", "-c", script).check().stdout == "08:00:00\n"


def test_a_childs_end_interrupts_the_thread_that_forked_it(sandbox: Sandbox) -> None:
    """As on Linux. Launchers such as mpirun fork from a pool of threads."""
    script = sandbox.write("forks.py", """
import ctypes, signal, subprocess, threading
signal.signal(signal.SIGCHLD, lambda *_: None)
sleep = ctypes.CDLL(None).sleep
def fork():
    child = subprocess.Popen(["sleep", "10.5"])
    print("the forker has left", sleep(100), flush=True)
    child.wait()
threading.Thread(target=fork).start()
print("the first has left", sleep(50))
""")
    result = on_the_clock(sandbox, [], "/usr/bin/python3", script).check()
    assert result.stdout == "the forker has left 89\nthe first has left 0\n"


def test_python_keeps_to_the_clock(sandbox: Sandbox) -> None:
    script = sandbox.write("waits.py", """
import asyncio, subprocess, threading, time
start = time.monotonic()
asyncio.run(asyncio.sleep(600))
threading.Event().wait(60)
try:
    subprocess.run(["sleep", "1000"], timeout=6)
except subprocess.TimeoutExpired:
    sum(range(3_000_000))
    print(round(time.monotonic() - start, 1))
""")
    assert on_the_clock(sandbox, [], "/usr/bin/python3", script).check().stdout == "666.0\n"


def test_a_sanitized_program_reads_the_counter_and_is_checked_for_leaks(sandbox: Sandbox) -> None:
    source = sandbox.write("leaks.cc", """
#include <unistd.h>
#include <cstdio>
#include <thread>
int main() {
    std::thread(pause).detach();
    const auto start = __builtin_ia32_rdtsc();
    sleep(100);
    std::fprintf(stderr, "%llu s\\n", (__builtin_ia32_rdtsc() - start) / 1000000000);
    for (int count = 0; count < 10; ++count) {
        new int;
    }
}
""")
    sandbox.run("c++", "-fsanitize=address", source, "-o", "leaks").check()
    errors = on_the_clock(sandbox, [], "./leaks").stderr
    assert errors.startswith("100 s\n") and "detected memory leaks" in errors


def test_measured_cpu_time_is_charged_when_asked_for(sandbox: Sandbox) -> None:
    script = "import time; start = time.time(); sum(range(3_000_000)); print(time.time() - start)"
    free = on_the_clock(sandbox, [], "/usr/bin/python3", "-c", script).check()
    charged = on_the_clock(sandbox, ["--set", "clock.cpu_scale=1"], "/usr/bin/python3", "-c",
                           script).check()
    assert float(free.stdout) < 1e-5 < 1e-3 < float(charged.stdout)
    assert "will not repeat exactly" in charged.stderr


def test_computing_is_charged_before_its_answer_leaves(sandbox: Sandbox) -> None:
    script = sandbox.write("answers.py", """
import os, statistics, time
asked, ask = os.pipe()
answered, answer = os.pipe()
if os.fork() == 0:
    while os.read(asked, 1):
        sum(range(30_000))
        os.write(answer, b"!")
def round_trip():
    start = time.monotonic()
    os.write(ask, b"?")
    os.read(answered, 1)
    return time.monotonic() - start
print(statistics.median(round_trip() for _ in range(101)))
""")
    result = on_the_clock(sandbox, ["--set", "clock.cpu_scale=1"], "/usr/bin/python3", script)
    assert float(result.check().stdout) > 1e-4


def test_what_the_command_leaves_may_finish_but_not_linger(sandbox: Sandbox) -> None:
    script = "(sleep 5; echo soon) & exec > >(cat); echo now"
    result = on_the_clock(sandbox, [], "bash", "-c", script).check()
    assert result.stdout == "now\nsoon\n" and "outlived" not in result.stderr
    result = on_the_clock(sandbox, [], "sh", "-c", "(sleep 11; echo late) &").check()
    assert result.stdout == ""
    assert re.search(r"ronic: sleep \(pid \d+\) has outlived the command", result.stderr)


def test_traffic_that_outlives_the_command_is_ended(sandbox: Sandbox) -> None:
    tool = "ib_write_bw --run_infinitely -D 1"
    script = f"{tool} -d ronic0 & sleep 1; {tool} -d ronic1 127.77.0.1 & sleep 0.5"
    slow = ["--hosts", "2", "--set", "topology.link_gbps=1"]
    result = on_the_clock(sandbox, slow, "sh", "-c", script).check()
    assert result.stderr.count("has outlived the command") == 2
    assert not perftest_rows(result.stdout)


def lossy_run(sandbox: Sandbox, seed: int, *prefix: str) -> tuple[str, bytes]:
    result = on_the_clock(sandbox, ["--seed", seed, *LOSSY], *prefix,
                          sandbox.program("clock-cases"), "show-a-run").check()
    return result.stdout, (sandbox.folder / "run.pcap").read_bytes()


def test_a_seed_repeats_its_output_and_capture_even_beside_a_hog(sandbox: Sandbox) -> None:
    first = lossy_run(sandbox, 7)
    assert len(first[0].splitlines()) == 4 and len(first[1]) > 100_000
    sandbox.start("sh", "-c", "while :; do :; done")
    assert [lossy_run(sandbox, 7) for _ in range(2)] == [first, first]
    assert lossy_run(sandbox, 8)[0] != first[0]


def test_a_run_repeats_under_gdb_where_time_stands_at_a_breakpoint(sandbox: Sandbox) -> None:
    def writes(output: str) -> list[str]:
        return re.findall(r"thread \d: write .*", output)

    plain, _ = lossy_run(sandbox, 7)
    debugged, _ = lossy_run(sandbox, 7, "gdb", "-q", "-batch", "-ex", "set breakpoint pending on",
                            "-ex", "tbreak ibv_destroy_qp", "-ex", "run", "-ex", "shell sync",
                            "-ex", "python import time; time.sleep(0.5)", "-ex", "continue",
                            "--args")
    assert "Temporary breakpoint" in debugged and "exited normally" in debugged
    assert writes(debugged) == writes(plain) != []


def test_a_standstill_names_who_waits_for_what(sandbox: Sandbox) -> None:
    result = on_the_clock(sandbox, [], "sh", "-c", '"$0" wait-for-ever; true',
                          sandbox.program("clock-cases"))
    assert result.status == GIVEN_UP, str(result)
    for part in ("every thread waits, and nothing is due", "waits for a child to end",
                 "such as a completion channel", "has polled in vain since"):
        assert part in result.stderr


def test_a_run_ends_at_its_limit(sandbox: Sandbox) -> None:
    result = on_the_clock(sandbox, ["--set", "clock.limit_s=5"], "sh", "-c",
                          "while sleep 0.9; do echo tick; done")
    assert (result.status, result.stdout) == (GIVEN_UP, "tick\n" * 5)
    assert "clock.limit_s" in result.stderr


def test_a_program_without_the_library_is_named_and_still_sleeps_virtually(
        sandbox: Sandbox) -> None:
    result = on_the_clock(sandbox, [], "env", "-i", "/bin/sh", "-c", "sleep 3600; date -u +%T")
    assert result.check().stdout == "09:00:00\n"
    assert re.search(r"WARNING: sh \(pid \d+\) is linked statically or has lost LD_PRELOAD",
                     result.stderr)


def test_it_works_where_namespaces_are_forbidden(sandbox: Sandbox) -> None:
    result = sandbox.run(*without_namespaces(), sandbox.ronic, "run", "--clock", "virtual",
                         "--", "sh", "-c", "sleep 3600; date -u +%T").check()
    assert result.stdout == "09:00:00\n" and "no PID namespace" in result.stderr


def test_status_input_and_signals_reach_the_command(sandbox: Sandbox) -> None:
    assert on_the_clock(sandbox, [], "sh", "-c", "exit 3").status == 3
    assert on_the_clock(sandbox, [], "no-such-command").status == 127
    piped = sandbox.run("sh", "-c", '(sleep 1; echo late) | "$0" run --clock virtual -- cat',
                        sandbox.ronic)
    assert piped.check().stdout == "late\n"
    script = "trap 'echo caught; exit 5' TERM; echo ready; while :; do sleep 1; done"
    process = start_on_the_clock(sandbox, [], "sh", "-c", script)
    process.wait_for(lambda: "ready" in process.stdout, "the trap")
    process.send_signal(signal.SIGTERM)
    assert process.wait()[1:3] == (5, "ready\ncaught\n")


def test_a_job_that_computes_for_ever_can_be_ended(sandbox: Sandbox) -> None:
    script = ("trap 'kill $!; wait; exit 5' TERM; "
              "/usr/bin/python3 -c 'print(1, flush=True); sum(range(10**15))' & "
              "while :; do sleep 1; done")
    process = start_on_the_clock(sandbox, [], "sh", "-c", script)
    process.wait_for(lambda: "1" in process.stdout, "the computation")
    process.send_signal(signal.SIGTERM)
    assert process.wait().status == 5


def test_the_shell_works_meanwhile_but_no_outsider_opens_a_device(sandbox: Sandbox) -> None:
    socket = sandbox.new_path("virtual", ".sock")
    start_on_the_clock(sandbox, ["--socket", socket], "sh", "-c", "while :; do sleep 1; done")
    wait_until(socket.exists, "the socket")
    stats = sandbox.run(sandbox.ronic, "cli", "--socket", socket, "--json", "-c", "show stats")
    assert sorted(json.loads(stats.check().stdout)) == ["ronic0", "ronic1"]
    outsider = sandbox.run(sandbox.ronic, "run", "--socket", socket, "--", "ibv_devinfo")
    assert "keeps virtual time" in outsider.stderr


@pytest.mark.parametrize("options, complaint", [
    (["--clock", "virtual", "--iface", "lo"], "a real interface cannot be held"),
    (["--clock", "fast"], "--clock"),
    (["--out", "results"], "--out needs --clock virtual"),
    (["--clock", "virtual", "--set", "clock.call_ns=0"], "clock.call_ns"),
    (["--clock", "virtual", "--set", "capture.file=/no/such/folder"], "/no/such/folder"),
])
def test_mistakes_are_named(sandbox: Sandbox, options: list[str], complaint: str) -> None:
    result = sandbox.run(sandbox.ronic, "run", *options, "--", "echo", "ran")
    assert result.status > 0 and result.stdout == "" and complaint in result.stderr, str(result)
