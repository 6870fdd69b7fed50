"""Joins a new tap device to an interface, and loses a seeded share of the RoCEv2 frames between.

Usage: lossy_relay.py NEW_TAP INTERFACE SHARE SEED
It prints `ready`, and then a line for each frame lost, with the name of the side that it was for.
"""

import fcntl
import os
import random
import select
import socket
import struct
import sys

TUNSETIFF = 0x400454CA
IFF_TAP_WITHOUT_PREFIX = 0x1002
ETH_P_ALL = 3
LONGEST_FRAME = 9216
RECEIVE_BUFFER_BYTES = 4 << 20
UDP = 17
ROCE_PORT = (4791).to_bytes(2, "big")
# By EtherType: where a frame has its IP protocol, and its UDP destination port.
OFFSETS = {b"\x08\x00": (23, 36), b"\x86\xdd": (20, 56)}


def is_roce(frame: bytes) -> bool:
    protocol, port = OFFSETS.get(frame[12:14], (0, 0))
    return port != 0 and frame[port:port + 2] == ROCE_PORT and frame[protocol] == UDP


def main(tap_name: str, interface: str, share: str, seed: str) -> None:
    tap = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(tap, TUNSETIFF, struct.pack("16sH22x", tap_name.encode(), IFF_TAP_WITHOUT_PREFIX))
    wire = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, 0)
    wire.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, RECEIVE_BUFFER_BYTES)
    wire.bind((interface, ETH_P_ALL))
    # Each direction draws for itself, so the losses do not depend on how the two interleave.
    routes = {source: (sink, name, random.Random(f"{seed} {name}")) for source, sink, name in (
        (tap, wire.fileno(), interface), (wire.fileno(), tap, tap_name))}
    print("ready", flush=True)
    while True:
        for source in select.select(list(routes), [], [])[0]:
            sink, name, dice = routes[source]
            frame = os.read(source, LONGEST_FRAME)
            if is_roce(frame) and dice.random() < float(share):
                print(name, flush=True)
                continue
            try:
                os.write(sink, frame)
            except OSError:  # That side is not up yet, or is full.
                pass


if __name__ == "__main__":
    main(*sys.argv[1:])
