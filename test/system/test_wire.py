"""Our frames on a veth pair are RoCEv2 in the eyes of two implementations that are not ours."""

from captures import Capture, read_frames, scapy_agrees_with_icrc, tshark, tshark_complaints
from harness import Sandbox
from links import byte_checker, over_veth
from namespaces import veth_pair

RC_OPCODES = set(range(0x15))  # From SEND First to FetchAdd.


def test_tshark_and_scapy_accept_every_rc_opcode(sandbox: Sandbox) -> None:
    ends = veth_pair(sandbox)
    link = over_veth(sandbox, ends)
    capture = Capture(sandbox, ends[0])
    link.run(byte_checker(sandbox, "--rounds", 2, "--mtu", 1024, "--max-size", 4000))
    counters = link.server.counters()
    # The kernel may have sent frames of its own, such as IPv6's greetings.
    others = counters["drop_own_frame"] + counters["drop_unclaimed"]
    capture.stop(counters["port_xmit_packets"] + counters["port_rcv_packets"] - others)

    assert tshark_complaints(sandbox, capture.path) == []
    opcodes = tshark(sandbox, capture.path, "-T", "fields", "-e", "infiniband.bth.opcode")
    assert {int(opcode) for opcode in opcodes} == RC_OPCODES
    frames = read_frames(capture.path)
    assert [frame.hex() for frame in frames if not scapy_agrees_with_icrc(frame)] == []
