"""Programs on the virtual clock that wait for input, or for programs that are not on it."""

import os
import select
import socket
import time
from pathlib import Path

import pytest

from harness import Argument, Process, Sandbox
from virtual_runs import needs_the_clock, on_the_clock, own_lines

pytestmark = needs_the_clock

PYTHON = "/usr/bin/python3"
HELD = "so the clock runs no faster than real time"

# It gives the outside a minute to send a byte, which a clock that did not wait would skip.
WAITS = """
import ast, os, select, selectors, signal, socket, sys, time
how, kind, place = sys.argv[1:]
if kind == "input":
    file = sys.stdin
elif kind == "fifo":
    file = open(place)
elif kind == "client":
    server = socket.create_server(("127.0.0.1", 0))
    print(server.getsockname()[1], flush=True)
    os.read(0, 1)
    file = server.accept()[0]
else:
    address = ast.literal_eval(place)
    family = socket.AF_UNIX if isinstance(address, str) else socket.AF_INET
    file = socket.socket(family, socket.SOCK_DGRAM if kind == "udp" else socket.SOCK_STREAM)
    if kind == "udp":
        file.sendto(b"?", address)
    else:
        file.connect(address)
print("waits", flush=True)
signal.alarm(60)
if how == "read":
    os.read(file.fileno(), 1)
elif how == "looks":
    while not select.select([file], [], [], 0)[0]:
        time.sleep(0.1)
elif how == "reads_and_sleeps":
    os.set_blocking(file.fileno(), False)
    while True:
        try:
            os.read(file.fileno(), 1)
            break
        except BlockingIOError:
            os.system("sleep 0.1")
else:
    selector = selectors.PollSelector() if how == "poll" else selectors.EpollSelector()
    selector.register(file, selectors.EVENT_READ)
    selector.register(os.pipe()[0], selectors.EVENT_READ)
    assert selector.select(None if how == "watches" else 59)
print("has it")
"""
WAYS = ["read", "poll", "epoll", "watches", "looks", "reads_and_sleeps"]


def start_python(sandbox: Sandbox, text: str, *arguments: Argument,
                 source: Path | None = None) -> Process:
    """On the machine's own network, and with its input from `source`."""
    script = sandbox.write("program.py", text)
    return sandbox.start("sh", "-c", 'exec "$@" <"$0"', source or "/dev/null", sandbox.ronic, "run",
                         "--clock", "virtual", "--", PYTHON, script, *arguments)


def unix_socket(sandbox: Sandbox, kind: int) -> socket.socket:
    path = sandbox.new_path("outside", ".sock")
    made = socket.socket(socket.AF_UNIX, kind)
    made.bind(str(path))
    path.chmod(0o666)
    return made


def let_it_wait(program: Process) -> None:
    program.wait_for(lambda: "waits" in program.stdout, "the program to wait")
    time.sleep(0.4)


def has_it(program: Process) -> bool:
    return program.wait().check().stdout.endswith("has it\n")


@pytest.fixture(name="pipe")
def open_pipe(sandbox: Sandbox):
    """A named pipe, and its end for writing."""
    path = sandbox.folder / "pipe"
    os.mkfifo(path)
    with open(os.open(path, os.O_RDWR), "wb", buffering=0) as end:
        yield path, end


@pytest.mark.parametrize("how", WAYS)
@pytest.mark.parametrize("family", ["tcp", "unix"])
def test_a_server_has_real_time_to_answer(sandbox: Sandbox, family: str, how: str) -> None:
    with (socket.create_server(("127.0.0.1", 0)) if family == "tcp"
          else unix_socket(sandbox, socket.SOCK_STREAM)) as server:
        server.listen()
        server.settimeout(60)
        program = start_python(sandbox, WAITS, how, "stream", repr(server.getsockname()))
        with server.accept()[0] as connection:
            let_it_wait(program)
            connection.send(b"!")
            assert has_it(program)


def test_a_datagram_has_real_time_to_be_answered(sandbox: Sandbox) -> None:
    with socket.socket(type=socket.SOCK_DGRAM) as server:
        server.bind(("127.0.0.1", 0))
        program = start_python(sandbox, WAITS, "poll", "udp", repr(server.getsockname()))
        let_it_wait(program)
        server.sendto(b"!", server.recvfrom(1)[1])
        assert has_it(program)


def test_a_client_has_real_time_to_ask(sandbox: Sandbox, pipe) -> None:
    path, end = pipe
    program = start_python(sandbox, WAITS, "epoll", "client", "", source=path)
    program.wait_for(lambda: program.stdout.endswith("\n"), "the port")
    with socket.create_connection(("127.0.0.1", int(program.stdout))) as client:
        end.write(b"!")
        let_it_wait(program)
        client.send(b"?")
        assert has_it(program)


@pytest.mark.parametrize("how", WAYS)
@pytest.mark.parametrize("kind", ["input", "fifo"])
def test_input_has_real_time_to_come(sandbox: Sandbox, pipe, kind: str, how: str) -> None:
    path, end = pipe
    program = start_python(sandbox, WAITS, how, kind, path,
                           source=path if kind == "input" else None)
    let_it_wait(program)
    end.write(b"!")
    assert has_it(program)


@pytest.mark.parametrize("maker", ["command", "outside"])
def test_a_named_pipe_has_real_time_once_it_is_known_outside(sandbox: Sandbox, maker: str) -> None:
    """Either someone else has made it, or someone else has opened it."""
    path = sandbox.folder / "pipe"
    if maker == "outside":
        os.mkfifo(path)
    program = start_python(sandbox, """
import os, select, sys
if sys.argv[2] == "command":
    os.mkfifo(sys.argv[1])
    print("made", flush=True)
    while not os.path.exists("opened"):
        pass
file = os.open(sys.argv[1], os.O_NONBLOCK)
print("waits", flush=True)
assert select.select([file], [], [], 60)[0]
print("has it")
""", path, maker)
    if maker == "command":
        program.wait_for(lambda: "made" in program.stdout, "the pipe")
    else:
        let_it_wait(program)
    with open(os.open(path, os.O_RDWR), "wb", buffering=0) as end:
        sandbox.write("opened", "")
        let_it_wait(program)
        end.write(b"!")
        assert has_it(program)


def test_a_server_at_another_address_of_the_commands_own_port_is_outside(sandbox: Sandbox) -> None:
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        port = server.getsockname()[1]
        own = f"import socket\nown = socket.create_server(('127.0.0.2', {port}))\n"
        program = start_python(sandbox, own + WAITS, "poll", "stream", repr(server.getsockname()))
        with server.accept()[0] as connection:
            let_it_wait(program)
            connection.send(b"!")
            assert has_it(program)


def test_a_quick_answer_takes_no_time_and_a_closed_connection_holds_nothing(
        sandbox: Sandbox) -> None:
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        program = start_python(sandbox, """
import socket, sys, time
with socket.create_connection(("127.0.0.1", sys.argv[1]), timeout=60) as server:
    start = time.monotonic()
    server.recv(1)
time.sleep(3600)
print(round(time.monotonic() - start, 4))
""", server.getsockname()[1])
        with server.accept()[0] as connection:
            connection.send(b"!")
            assert program.wait().check().stdout == "3600.0\n"


def test_a_talkative_server_does_not_keep_a_timer_from_running_out(sandbox: Sandbox) -> None:
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        port = server.getsockname()[1]
        program = start_python(sandbox, """
import socket, sys, time
server = socket.create_connection(("127.0.0.1", sys.argv[1]), timeout=30)
end = time.monotonic() + 0.5
while time.monotonic() < end:
    assert server.recv(100)
server.send(b"!")
""", port)
        with server.accept()[0] as connection:
            deadline = time.monotonic() + 60
            while not select.select([connection], [], [], 0.005)[0]:
                assert time.monotonic() < deadline
                connection.send(b".")
        errors = program.wait().check().stderr
        assert f"is connected to 127.0.0.1 port {port}, outside the command, {HELD}" in errors


def test_input_that_is_only_watched_is_given_up_aloud(sandbox: Sandbox, pipe) -> None:
    program = start_python(sandbox, """
import select, subprocess, sys
sleeper = subprocess.Popen(["sleep", "3600"], stdout=subprocess.PIPE)
select.select([sys.stdin, sleeper.stdout], [], [])
""", source=pipe[0])
    assert "watches its input, but none has come for 5s" in program.wait().check().stderr


def test_input_that_nobody_reads_holds_nothing(sandbox: Sandbox, pipe) -> None:
    program = start_python(sandbox, """
import select, time
sanity = select.poll()
sanity.register(0, 0)
sanity.poll(0)
time.sleep(3600)
""", source=pipe[0])
    assert "WARNING" not in program.wait().check().stderr


def test_timeouts_between_the_commands_own_programs_take_a_moment(sandbox: Sandbox) -> None:
    script = sandbox.write("own.py", """
import os, select, socket, time
def connected(server, address=None):
    server.listen()
    client = socket.socket(server.family)
    client.connect(address or server.getsockname())
    return [server, client, server.accept()[0]]
def bound(family, kind, address):
    made = socket.socket(family, kind)
    made.bind(address)
    return made
anywhere = bound(socket.AF_INET, socket.SOCK_STREAM, ("", 7000))
files = connected(anywhere, ("127.77.0.1", 7000))
files += connected(bound(socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)))
files += connected(bound(socket.AF_UNIX, socket.SOCK_STREAM, "own.sock"))
early = socket.socket(type=socket.SOCK_DGRAM)
early.connect(("127.0.0.1", 7000))
late = bound(socket.AF_INET, socket.SOCK_DGRAM, ("", 7000))
early.send(b"?")
late.sendto(b"!", late.recvfrom(1)[1])
early.recv(1)
refused = socket.socket()
assert refused.connect_ex(("127.0.0.1", 7001)) != 0
os.mkfifo("own.pipe")
os.mkfifo("unknown.pipe")
files += [early, late, os.open("own.pipe", os.O_RDWR), os.open("unknown.pipe", os.O_NONBLOCK)]
start = time.monotonic()
print(select.select(files, [], [], 3600)[0], round(time.monotonic() - start))
""")
    result = on_the_clock(sandbox, [], PYTHON, script).check()
    assert (result.stdout, own_lines(result)) == ("[] 3600\n", [])


def test_writing_to_a_log_holds_nothing(sandbox: Sandbox) -> None:
    with unix_socket(sandbox, socket.SOCK_DGRAM) as log:
        start_python(sandbox, """
import socket, sys, time
log = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
log.connect(sys.argv[1])
log.send(b"!")
time.sleep(3600)
""", log.getsockname()).wait().check()
        assert log.recv(1) == b"!"
