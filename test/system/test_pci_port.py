"""What can be shown about a PCI port without the hardware."""

from harness import Sandbox

ABSENT_DEVICE = "fffe:ff:1f.7"
CONFIG = f"""\
nics:
  ronic0:
    address: 192.0.2.1/24
    port: {{type: pci, device: "{ABSENT_DEVICE}"}}
"""


def test_absent_pci_device_is_named_in_the_error(sandbox: Sandbox) -> None:
    socket = sandbox.new_path("daemon", ".sock")
    result = sandbox.run(sandbox.ronic, "daemon", "--socket", socket,
                         "--config", sandbox.write("pci.yaml", CONFIG))
    assert result.status > 0, str(result)
    assert ABSENT_DEVICE in result.stderr
    assert not socket.exists()
