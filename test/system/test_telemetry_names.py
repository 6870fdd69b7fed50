"""DPDK's telemetry takes fewer characters in a name than ronic does."""

from harness import Sandbox
from test_inspection import ask_telemetry

CONFIG = """\
nics:
  rack-a: {address: 192.0.2.1/24, port: {type: ring, peer: rack-b}}
  rack-b: {address: 192.0.2.2/24, port: {type: ring, peer: rack-a}}
"""


def test_nic_with_a_hyphen_is_listed(sandbox: Sandbox) -> None:
    sandbox.daemon("--config", sandbox.write("nics.yaml", CONFIG), "--", "--telemetry",
                   env={"RUNTIME_DIRECTORY": str(sandbox.folder)})
    [ports] = ask_telemetry(sandbox.folder / "dpdk/rte/dpdk_telemetry.v2", ["/ronic/ports"])
    assert ports == {"rack_a": 0, "rack_b": 1}
