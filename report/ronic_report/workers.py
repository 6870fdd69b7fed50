"""Spreads the reading and the drawing over the processors."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import TypeVar

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

MAX_WORKERS = 8


def end_with_parent() -> None:
    """A worker would otherwise wait for ever once the command has been killed."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def in_parallel(work: Callable[[Job], Outcome], jobs: Sequence[Job]) -> list[Outcome]:
    workers = min(len(os.sched_getaffinity(0)), len(jobs), MAX_WORKERS)
    if workers <= 1:
        return list(map(work, jobs))
    try:
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), end_with_parent)
    except OSError:  # Its locks are files in /dev/shm, which a chroot may lack.
        return list(map(work, jobs))
    with pool:
        return list(pool.map(work, jobs))
