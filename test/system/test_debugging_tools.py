"""Programs work when built with ASan, and under gdb and Valgrind."""

from harness import Argument, Daemon, Result

SHORT_RUN = ("--device", "ronic1", "--peer-device", "ronic0", "--rounds", 4, "--max-size", 20_000)


def check_bytes(daemon: Daemon, program: str, *wrapper: Argument) -> Result:
    result = daemon.run(*wrapper, daemon.sandbox.program(program), *SHORT_RUN).check()
    assert "verified" in result.stdout, str(result)
    assert daemon.total("port_rcv_packets") > 0
    return result


def test_program_built_with_asan_runs_without_a_report(daemon: Daemon) -> None:
    assert "Sanitizer" not in check_bytes(daemon, "byte-checker-asan").stderr


def test_program_carries_on_after_a_breakpoint(daemon: Daemon) -> None:
    result = check_bytes(daemon, "byte-checker", "gdb", "-nx", "-batch", "-return-child-result",
                         "-ex", "set breakpoint pending on", "-ex", "tbreak ibv_modify_qp",
                         "-ex", "run", "-ex", "continue", "--args")
    assert "hit Temporary breakpoint 1" in result.stdout


def test_program_runs_under_valgrind_without_a_report(daemon: Daemon) -> None:
    result = check_bytes(daemon, "byte-checker", "valgrind", "--fair-sched=yes")
    assert "ERROR SUMMARY: 0 errors" in result.stderr, str(result)
