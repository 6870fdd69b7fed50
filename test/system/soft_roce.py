"""Linux's Soft-RoCE in a virtual machine, on a tap device in a namespace of its own."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import Sequence

import pytest

from harness import CHECKOUT, Argument, Process, Result, Sandbox, wait_until
from namespaces import Namespace, ip, lone_namespace

TOOL = CHECKOUT / "tools/rxe-guest"
TAP = "tap0"
GUEST_IPV4 = "192.0.2.2"
GUEST_IPV6 = "2001:db8::2"
SHELL_PORT = 2323
PREPARE_TIMEOUT_S = 600
BOOT_TIMEOUT_S = 300
COMMAND_TIMEOUT_S = 240
LIFETIME_S = 3600

# Booting costs more than most cases, so one guest gives a shell to every connection. Only this
# namespace can reach it.
SERVE = f"""
ip address add {GUEST_IPV6}/64 dev eth0
busybox nc -ll -p {SHELL_PORT} -e /bin/sh &
until grep -qi ':{SHELL_PORT:04x} ' /proc/net/tcp /proc/net/tcp6; do sleep 0.1; done
echo ready
wait
"""


def _copy_tool_and_cache(sandbox: Sandbox) -> Path:
    """The cache is filled as the caller, and copied to where the sandbox's user can read it."""
    prepared = subprocess.run([TOOL, "--prepare"], capture_output=True, text=True,
                              timeout=PREPARE_TIMEOUT_S)
    if prepared.returncode != 0:
        pytest.skip(f"no Soft-RoCE guest: {prepared.stderr.strip()}")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    shutil.copytree(cache / TOOL.name, sandbox.folder / "cache" / TOOL.name)
    tool = Path(shutil.copy(TOOL, sandbox.folder))
    owner = sandbox.folder.stat()
    for path in [tool, sandbox.folder / "cache", *(sandbox.folder / "cache").rglob("*")]:
        os.chown(path, owner.st_uid, owner.st_gid)
    return tool


class GuestProcess:
    """A command in the guest. Its two streams arrive as one."""

    def __init__(self, connection: Process, command: str) -> None:
        self._connection = connection
        self.command = command

    @property
    def output(self) -> str:
        return self._connection.stdout

    def wait_for(self, text: str, times: int = 1) -> None:
        """Returns once the command has printed `text` that many times. Fails if it ends first."""
        wait_until(lambda: self.output.count(text) >= times or not self._connection.running(),
                   f"'{text}' from {self.command}", COMMAND_TIMEOUT_S)
        assert self.output.count(text) >= times, f"{self.command} ended: {self.output}"

    def wait(self, timeout: float = COMMAND_TIMEOUT_S) -> Result:
        connection = self._connection.wait(timeout)
        status = re.search(r"^exit status (\d+)$", connection.stdout, re.MULTILINE)
        assert status, f"the guest did not finish {self.command}: {connection}"
        return Result(f"in the guest: {self.command}", int(status[1]), connection.stdout, "")


class Guest:
    """Boots, or skips the test. Commands work once the namespace has an address towards it.

    `options` are rxe-guest's, and may name other taps if the caller has made them in `namespace`.
    """

    def __init__(self, sandbox: Sandbox, *options: Argument,
                 namespace: Namespace | None = None) -> None:
        self.sandbox = sandbox
        self.namespace = namespace or lone_namespace(sandbox, TAP)
        made = sandbox.run(*self.namespace.enter, "ip", "tuntap", "add", TAP, "mode", "tap")
        if made.status != 0:
            pytest.skip(f"no tap device in an unprivileged namespace: {made.stderr.strip()}")
        ip(sandbox, self.namespace, f"link set {TAP} up", "link set lo up")
        machine = sandbox.start(*self.namespace.enter, _copy_tool_and_cache(sandbox), "--tap", TAP,
                                "--ip", f"{GUEST_IPV4}/24", "--timeout", LIFETIME_S,
                                "--mem", 1024, *options, "--", "sh", "-c", SERVE,
                                env={"XDG_CACHE_HOME": str(sandbox.folder / "cache")})
        wait_until(lambda: "ready" in machine.stdout or not machine.running(), "the guest to boot",
                   BOOT_TIMEOUT_S)
        assert machine.running(), str(machine.wait())

    def start(self, *argv: Argument) -> GuestProcess:
        command = shlex.join(str(word) for word in argv)
        script = (f"timeout {COMMAND_TIMEOUT_S} {command} </dev/null 2>&1; "
                  "printf '\\nexit status %d\\n' $?; exit\n")
        connection = self.sandbox.start(*self.namespace.enter, "busybox", "nc", GUEST_IPV4,
                                        SHELL_PORT, stdin=script)
        return GuestProcess(connection, command)

    def shell(self, script: str) -> str:
        """Runs a script that must succeed, and returns its output."""
        return self.start("sh", "-ec", script).wait().check().stdout

    def start_server(self, argv: Sequence[Argument], listens: str) -> GuestProcess:
        """Returns once the shell command `listens` succeeds."""
        server = self.start(*argv)
        self.shell(f"until {listens}; do sleep 0.2; done")
        return server
