"""Captures RoCEv2 frames in a namespace, and asks tshark and Scapy for their opinion of them."""

from __future__ import annotations

from pathlib import Path

from scapy.contrib.roce import BTH
from scapy.layers.l2 import Ether
from scapy.utils import RawPcapReader

from harness import Sandbox
from namespaces import Namespace

BUFFER_MIB = 32
ICRC_BYTES = 4

# tshark guesses which protocol a payload carries, and then finds fault with arbitrary bytes.
PAYLOAD_GUESSES = ("eth_over_ib", "fc_infiniband", "iser_infiniband", "lnet_ib", "mellanox_eoib",
                   "nvme_rdma", "rpcrdma_infiniband", "sdp_infiniband", "smb_direct_infiniband",
                   "smcr_infiniband")


class Capture:
    """Records from its construction until stop()."""

    def __init__(self, sandbox: Sandbox, namespace: Namespace,
                 capture_filter: str = "udp port 4791") -> None:
        self.path = sandbox.new_path("frames", ".pcap")
        self._dumpcap = sandbox.start(*namespace.enter, "dumpcap", "-q", "-P", "-B", BUFFER_MIB,
                                      "-i", namespace.interface, "-f", capture_filter,
                                      "-w", self.path)
        self._dumpcap.wait_for(lambda: "File:" in self._dumpcap.stderr, "the capture to start")

    def stop(self, frames: int) -> None:
        """First waits for so many frames, because dumpcap is handed them in batches."""
        self._dumpcap.wait_for(lambda: len(read_frames(self.path)) >= frames, f"{frames} frames")
        self._dumpcap.stop().check()


def read_frames(path: Path) -> list[bytes]:
    with path.open("rb") as stream:
        return [frame for frame, _ in RawPcapReader(stream)]


def scapy_agrees_with_icrc(frame: bytes) -> bool:
    packet = Ether(frame)
    packet[BTH].icrc = None  # Makes Scapy compute it.
    return bytes(packet)[-ICRC_BYTES:] == frame[-ICRC_BYTES:]


def tshark(sandbox: Sandbox, path: Path, *options: str) -> list[str]:
    """One line for each frame that the options select."""
    no_guesses = [word for name in PAYLOAD_GUESSES for word in ("--disable-heuristic", name)]
    return sandbox.run("tshark", "-n", "-r", path, "-o", "ip.check_checksum:TRUE", *no_guesses,
                       *options).check().stdout.splitlines()


def tshark_complaints(sandbox: Sandbox, path: Path) -> list[str]:
    return tshark(sandbox, path, "-Y", "_ws.malformed || _ws.expert || !infiniband.bth")
