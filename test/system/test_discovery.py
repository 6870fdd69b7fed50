"""What the stock ibv_devices and ibv_devinfo say about ronic's NICs."""

import re

import pytest

from harness import Daemon, Sandbox
from links import over_veth
from namespaces import veth_pair


def device_info(daemon: Daemon, device: str) -> dict[str, str]:
    """The fields of `ibv_devinfo -v`, with the spaces taken out of their names."""
    output = daemon.run("ibv_devinfo", "-v", "-d", device).check().stdout
    fields = re.findall(r"^\s*([^:\n]+):[ \t]+(.*)$", output, re.MULTILINE)
    return {name.replace(" ", ""): value for name, value in fields}


def test_private_daemon_lists_two_devices_with_their_own_guids(sandbox: Sandbox) -> None:
    output = sandbox.run(sandbox.ronic, "run", "--", "ibv_devices").check().stdout
    guids = dict(re.findall(r"^\s*(\S+)\s+([0-9a-f]{16})$", output, re.MULTILINE))
    assert sorted(guids) == ["ronic0", "ronic1"]
    assert len(set(guids.values()) - {"0" * 16}) == 2


@pytest.mark.parametrize("device, address", [("ronic0", "127.77.0.1"), ("ronic1", "127.77.0.2")])
def test_default_device_is_an_active_roce_v2_port(daemon: Daemon, device: str,
                                                  address: str) -> None:
    info = device_info(daemon, device)
    assert info["hca_id"] == device
    assert info["phys_port_cnt"] == "1"
    assert info["state"].startswith("PORT_ACTIVE")
    assert info["link_layer"] == "Ethernet"
    assert info["active_mtu"].startswith("4096")
    assert info["local_ca_ack_delay"] == "15"
    assert not info["atomic_cap"].startswith("ATOMIC_NONE")
    assert re.fullmatch(r"fe80:.*, RoCE v2", info["GID[0]"])
    assert info["GID[1]"] == info["GID[3]"] == f"::ffff:{address}, RoCE v2"


def test_active_mtu_follows_the_configuration(sandbox: Sandbox) -> None:
    daemon = sandbox.daemon("--set", "nics.ronic0.mtu=1024")
    assert device_info(daemon, "ronic0")["active_mtu"].startswith("1024")


@pytest.mark.parametrize("ethernet_mtu, roce_mtu", [(1500, "1024"), (4200, "4096")])
def test_nic_on_an_interface_takes_its_address_and_mtu(sandbox: Sandbox, ethernet_mtu: int,
                                                       roce_mtu: str) -> None:
    link = over_veth(sandbox, veth_pair(sandbox, ethernet_mtu))
    info = device_info(link.server.daemon, link.server.name)
    assert info["active_mtu"].startswith(roce_mtu)
    assert info["GID[1]"] == f"::ffff:{link.server_address}, RoCE v2"
