"""Runs a kernel over slices of its arrays on several threads.

A pool of our own, because Numba's parallel layers abort after a fork or are not thread-safe.
"""

from __future__ import annotations

import functools
import itertools
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from gofish_env.engine.state import Array

MAX_THREADS = 256
# Below this, waking a thread takes longer than the work.
_MIN_ROWS_PER_THREAD = 256


@functools.cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """One for each process: a forked child inherits the parent's pool but not its threads."""
    return ThreadPoolExecutor(MAX_THREADS, thread_name_prefix="gofish")


def run_split(
    kernel: Callable[..., None], threads: int, shared: tuple[Any, ...], *rows: Array
) -> None:
    """Call `kernel(*shared, *rows)`, with the `rows` arrays cut into one slice a thread."""
    count = len(rows[0])
    parts = min(threads, count // _MIN_ROWS_PER_THREAD)
    if parts <= 1:
        kernel(*shared, *rows)
        return
    edges = itertools.pairwise(count * part // parts for part in range(parts + 1))
    own, *others = [[array[start:stop] for array in rows] for start, stop in edges]
    jobs = [_pool(os.getpid()).submit(kernel, *shared, *slices) for slices in others]
    try:
        kernel(*shared, *own)
    finally:
        for job in jobs:
            job.result()
