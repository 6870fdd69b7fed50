"""Programs that look for devices themselves, in /sys and /dev, find them."""

import json
import os
from pathlib import Path

import pytest

from harness import Daemon, Sandbox
from links import over_veth

CLASS = "/sys/class/infiniband"


def shell(daemon: Daemon, script: str) -> list[str]:
    """The lines that a script prints. It may not complain."""
    result = daemon.run("bash", "-ec", script).check()
    assert result.stderr == ""
    return result.stdout.splitlines()


@pytest.mark.parametrize("wrapper, program", [
    ((), "path-calls"),
    ((), "path-calls-asan"),
    (("valgrind", "--quiet", "--error-exitcode=1"), "path-calls"),
], ids=["plain", "asan", "valgrind"])
def test_every_libc_call_finds_the_devices(daemon: Daemon, wrapper: tuple[str, ...],
                                           program: str) -> None:
    assert daemon.run(*wrapper, daemon.sandbox.program(program)).check().stdout == "all found\n"


def test_shell_tools_list_and_resolve_the_devices(daemon: Daemon) -> None:
    assert shell(daemon, f"ls {CLASS}") == ["ronic0", "ronic1"]
    assert shell(daemon, "cat /sys/class/infiniband_verbs/*/ibdev") == ["ronic0", "ronic1"]
    assert shell(daemon, f"find {CLASS}/ronic0/ -name rate") == [f"{CLASS}/ronic0/ports/1/rate"]
    assert shell(daemon, f"cd {CLASS}/ronic1; cat node_desc") == ["ronic ronic1"]
    assert shell(daemon, f"realpath -e {CLASS}/ronic1/device") == [
        "/sys/devices/virtual/ronic/ronic1"]
    assert {line[0] for line in shell(daemon, "ls -l /dev/infiniband")[1:]} == {"c"}


def test_python_walks_from_a_device_to_its_node(daemon: Daemon) -> None:
    script = ("from pathlib import Path\n"
              f"for device in sorted(Path('{CLASS}').iterdir()):\n"
              "    for verbs in device.resolve(strict=True).glob('device/infiniband_verbs/*'):\n"
              "        node = Path('/dev/infiniband', verbs.name)\n"
              "        print(device.name, node.name, node.is_char_device())\n")
    assert daemon.run("/usr/bin/python3", "-c", script).check().stdout.splitlines() == [
        "ronic0 uverbs0 True", "ronic1 uverbs1 True"]


def test_port_files_follow_the_configuration(sandbox: Sandbox) -> None:
    daemon = sandbox.daemon("--set", "nics.ronic1.link_gbps=25")
    assert shell(daemon, f"cat {CLASS}/*/ports/1/{{rate,state}}") == [
        "100 Gb/sec (4X EDR)", "25 Gb/sec (1X EDR)", "4: ACTIVE", "4: ACTIVE"]


def test_device_is_local_to_every_cpu(daemon: Daemon) -> None:
    [mask] = shell(daemon, f"cat {CLASS}/ronic0/device/local_cpus")
    assert all(int(mask.replace(",", ""), 16) >> cpu & 1 for cpu in os.sched_getaffinity(0))


def assert_interface(daemon: Daemon, interface: str, address: str) -> None:
    """Asks as rdma-core's and Valkey's tests do."""
    assert shell(daemon, f"ls {CLASS}/ronic0/device/net/") == [interface]
    assert shell(daemon, f"cat {CLASS}/ronic0/ports/1/gid_attrs/ndevs/1") == [interface]
    [answer] = json.loads(daemon.run("ip", "-j", "addr", "show", interface).check().stdout)
    assert answer["addr_info"][0]["local"] == address


def test_nic_without_an_interface_names_the_loopback(daemon: Daemon) -> None:
    assert_interface(daemon, "lo", "127.0.0.1")


def test_nic_on_an_interface_names_it(sandbox: Sandbox) -> None:
    link = over_veth(sandbox)
    interface = "veth0" if link.server_address.endswith(".1") else "veth1"
    assert_interface(link.server.daemon, interface, link.server_address)


def test_rest_of_sys_and_dev_is_the_kernels(daemon: Daemon) -> None:
    script = "ls /sys/class /sys/class/misc /sys/devices/virtual; realpath /dev/null"
    assert shell(daemon, script) == daemon.sandbox.run("bash", "-c", script).stdout.splitlines()


def test_daemon_removes_its_device_files(daemon: Daemon) -> None:
    folder = Path(f"{daemon.socket}.sys")
    assert folder.is_dir()
    daemon.process.stop()
    assert not folder.exists()
