"""The distribution's fio, and tgt with libiscsi over iSER, unmodified."""

import json
import re

import pytest

from harness import Argument, Daemon, Process
from links import Ends, over_ring
from procfs import MIB

MTU = 4096
SERVER = "127.77.0.2"
INITIATOR = "iqn.2000-01.test.ronic:initiator"
TARGET = "iqn.2000-01.test.ronic:disk"


def fio(daemon: Daemon, server_options: list[Argument], client_options: list[Argument]) -> None:
    size = 4 * MIB
    common: list[Argument] = ["fio", "--name=job", "--ioengine=rdma", "--port=8998", "--bs=64k",
                              f"--size={size}"]
    server = daemon.start("stdbuf", "-oL", *common, "--rw=read", *server_options)
    server.wait_for(lambda: "waiting for connection" in server.stdout, "fio to listen")
    client = daemon.start(*common, "--rw=write", f"--hostname={SERVER}", "--bindname=127.77.0.1",
                          "--output-format=json", *client_options)
    [job] = json.loads(Ends(server, client).finish().stdout)["jobs"]
    assert (job["error"], job["write"]["io_bytes"]) == (0, size)
    over_ring(daemon).assert_carried(size // MTU)


def test_fio_verifies_what_it_sends(isolated: Daemon) -> None:
    fio(isolated, ["--iodepth=64", "--verify=crc32c"],
        ["--verb=send", "--verify=crc32c", "--do_verify=0"])


@pytest.mark.parametrize("verb", ["write", "read"])
def test_fio_completes_one_sided(isolated: Daemon, verb: str) -> None:
    fio(isolated, ["--iodepth=4"], [f"--verb={verb}", "--iodepth=4"])


def serve_disk(daemon: Daemon, size: int) -> tuple[Process, str]:
    """Starts tgtd with one disk, which only iSER reaches, and returns it and the disk's URL."""
    sandbox = daemon.sandbox
    sandbox.run("truncate", f"--size={size}", "disk").check()
    env = {"TGT_IPC_SOCKET": str(sandbox.folder / "tgt")}
    server = daemon.start("tgtd", "--foreground", "--iscsi", "portal=127.0.0.1:3261",
                          "--iser", "pool_sz_mb=128", env=env)
    server.wait_for(lambda: daemon.run("tgtadm", "--op=show", "--mode=sys", env=env).status == 0,
                    "tgtd to answer")
    for words in (("--op=new", "--mode=target", f"--targetname={TARGET}"),
                  ("--op=new", "--mode=logicalunit", "--lun=1", "--backing-store=disk"),
                  ("--op=bind", "--mode=target", "--initiator-address=ALL"),
                  ("--op=bind", "--mode=target", f"--initiator-name={INITIATOR}")):
        daemon.run("tgtadm", "--lld=iser", "--tid=1", *words, env=env).check()
    return server, f"iser://{SERVER}/{TARGET}/1"


def test_libiscsi_reads_back_what_it_wrote_to_tgt(isolated: Daemon) -> None:
    server, url = serve_disk(isolated, 16 * MIB)
    result = isolated.run("iscsi-test-cu", "--dataloss", "--fail", "--silent",
                          f"--initiator-name={INITIATOR}",
                          "--test=SCSI.Write10.Simple,SCSI.Verify10.Simple", url).check()
    assert re.search(r"tests +2 +2 +2 +0", result.stdout), str(result)
    over_ring(isolated).assert_carried(16 * MIB // MTU)
    server.kill()  # It ignores SIGTERM.
