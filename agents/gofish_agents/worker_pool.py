"""The threads that play a match together, and how they are stopped.

Kernels and onnxruntime release the GIL, so threads use every core. Unlike processes they start at
once, need nothing pickled, and cannot be left behind.
"""

from __future__ import annotations

import contextvars
import itertools
import logging
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeVar

import numpy as np

from gofish_env.engine.threads import run_split
from gofish_env.utils.arrays import Array

_PATIENCE_SECONDS = 1.0
# In asks. One row of a search is worth waking a thread for.
_ROW_COST = 320

Job = TypeVar("Job")
Done = TypeVar("Done")

_pool: contextvars.ContextVar[WorkerPool | None] = contextvars.ContextVar("pool", default=None)


@contextmanager
def holding(variable: contextvars.ContextVar[Any], value: Done) -> Iterator[Done]:
    """Set a context variable for the length of a block."""
    token = variable.set(value)
    try:
        yield value
    finally:
        variable.reset(token)


def cores() -> int:
    """How many this process may use, by its affinity and by a container's quota."""
    import joblib  # slow to import, and the environments do without it

    return joblib.cpu_count()


class WorkerPool(AbstractContextManager["WorkerPool"]):
    """Leaving its `with` block, as on Ctrl-C, stops every job at its next `check_stopped`."""

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self.stopped = threading.Event()
        self._threads = ThreadPoolExecutor(workers, "gofish-job")

    def __exit__(self, *_: object) -> None:
        self.stopped.set()
        words = "Waiting for the policies to return from their calls."
        notice = threading.Timer(_PATIENCE_SECONDS, logging.getLogger(__name__).warning, [words])
        notice.start()
        try:
            self._threads.shutdown(cancel_futures=True)
        finally:
            notice.cancel()

    def in_order(
        self, work: Callable[[Job], Done], jobs: Iterable[Job], at_once: bool = True
    ) -> Iterator[Done]:
        """`work` of each job. Few are done ahead, so memory does not grow with their number."""
        if self.workers == 1 or not at_once:
            yield from (self.run(work, job) for job in jobs)
            return
        started = (self._threads.submit(self.run, work, job) for job in jobs)
        pending = deque(itertools.islice(started, 2 * self.workers))
        while pending:
            done = pending.popleft().result()
            pending.extend(itertools.islice(started, 1))
            yield done

    def run(self, work: Callable[[Job], Done], job: Job) -> Done:
        try:
            with holding(_pool, self):
                return work(job)
        except KeyboardInterrupt:
            self.stopped.set()  # `share_rows` waits for its other threads
            raise


def check_stopped() -> None:
    """Long work calls this often: Ctrl-C reaches only the main thread."""
    if (pool := _pool.get()) is not None and pool.stopped.is_set():
        raise CancelledError


def share_rows(work: Callable[[slice], Any], rows: int) -> None:
    """Call `work` on slices that cover `rows`, at once if a pool is playing this match."""
    pool = _pool.get()
    if pool is None or pool.workers == 1 or rows < 2:
        work(slice(0, rows))
        return

    def work_on(part: Array) -> None:
        pool.run(work, slice(part[0], part[-1] + 1))

    run_split(work_on, pool.workers, (), np.arange(rows), row_cost=_ROW_COST)
