"""A well-behaved program that shares a daemon with whatever a test does to it."""

from __future__ import annotations

from harness import Daemon
from links import FOR_EVER


class Bystander:
    """Runs the byte checker across the default NICs. It fails the test if it is ever disturbed."""

    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._process = daemon.start(daemon.sandbox.program("byte-checker"), "--device", "ronic0",
                                     "--peer-device", "ronic1", "--rounds", FOR_EVER,
                                     "--max-size", 65536)

    def __enter__(self) -> Bystander:
        self._await_rounds()
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if failure is None:
            self._await_rounds()
        self._process.kill()

    def _packets_sent(self) -> int:
        own = [qp for qp in self._daemon.ask("show qp")
               if qp["pid"] == self._process.pid and qp["port"] == "ronic0"]
        return self._daemon.ask(f"show qp {own[0]['qp']} ronic0")[0]["tx_packets"] if own else 0

    def _await_rounds(self) -> None:
        """It checks all of its memory after each round, and ends at the first wrong byte."""
        enough = self._packets_sent() + 2000
        self._process.wait_for(lambda: self._packets_sent() > enough, "the bystander's traffic")
