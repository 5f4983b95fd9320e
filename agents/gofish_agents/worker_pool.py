"""The threads that play a match together, and how they are stopped.

Kernels and onnxruntime release the GIL, so threads use every core. Unlike processes they start at
once, need nothing pickled, and cannot be left behind.
"""

from __future__ import annotations

import contextvars
import itertools
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any, Self, TypeVar

import numba

#: Those that this process may use.
CORES: int = vars(numba.config)["NUMBA_DEFAULT_NUM_THREADS"]

Job = TypeVar("Job")
Done = TypeVar("Done")

_pool: contextvars.ContextVar[WorkerPool | None] = contextvars.ContextVar("pool", default=None)


class WorkerPool:
    """Leaving its `with` block, as on Ctrl-C, stops every job at its next `check_stopped`."""

    def __init__(self, workers: int) -> None:
        self.workers = workers
        self.stopped = threading.Event()
        # Two pools, since a job waits for its parts.
        self._for_jobs = ThreadPoolExecutor(workers, "gofish-job")
        self.for_parts = ThreadPoolExecutor(workers, "gofish-part")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stopped.set()
        self._for_jobs.shutdown(cancel_futures=True)
        self.for_parts.shutdown(cancel_futures=True)

    def in_order(
        self, work: Callable[[Job], Done], jobs: Iterable[Job], at_once: bool
    ) -> Iterator[Done]:
        """`work` of each job. Few are done ahead, so memory does not grow with their number."""
        if self.workers == 1 or not at_once:
            yield from (self.run(work, job) for job in jobs)
            return
        started = (self._for_jobs.submit(self.run, work, job) for job in jobs)
        pending = deque(itertools.islice(started, 2 * self.workers))
        while pending:
            done = pending.popleft().result()
            pending.extend(itertools.islice(started, 1))
            yield done

    def run(self, work: Callable[[Job], Done], job: Job) -> Done:
        token = _pool.set(self)
        try:
            return work(job)
        finally:
            _pool.reset(token)


def check_stopped() -> None:
    """Long work calls this often: only the main thread hears Ctrl-C."""
    if (pool := _pool.get()) is not None and pool.stopped.is_set():
        raise CancelledError


def share_rows(work: Callable[[slice], Any], rows: int) -> None:
    """Call `work` on slices that cover `rows`, at once if a pool is playing this match."""
    pool = _pool.get()
    if pool is None or pool.workers == 1 or rows < 2:
        work(slice(0, rows))
        return
    # More parts than workers, since rows differ in cost.
    parts = min(rows, 4 * pool.workers)
    edges = itertools.pairwise(rows * part // parts for part in range(parts + 1))
    for future in [pool.for_parts.submit(pool.run, work, slice(*each)) for each in edges]:
        future.result()
