"""Runs a kernel over slices of its arrays on several threads.

Threads of our own, because Numba's parallel layers abort after a fork or are not thread-safe. A
kernel takes a fraction of a millisecond, and a bare queue hands it over faster than an executor.
"""

import functools
import itertools
import os
import threading
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any, TypeAlias

from gofish_env.utils.arrays import Array

MAX_THREADS = 256
# Waking a thread takes about as long as this many asks, so the caller does that much more.
_WAKING_ASKS = 320

Replies: TypeAlias = SimpleQueue[BaseException | None]
Inbox: TypeAlias = SimpleQueue[tuple[Callable[[], None], Replies]]


def _serve(job: Callable[[], None], replies: Replies) -> None:
    try:
        job()
    except BaseException as error:
        replies.put(error)
    else:
        replies.put(None)


@functools.cache
def _worker(process_id: int, number: int) -> Inbox:
    """Kept by process, since a forked child inherits the parent's queues but not its threads."""
    inbox: Inbox = SimpleQueue()

    def work() -> None:
        while True:
            _serve(*inbox.get())

    threading.Thread(target=work, name=f"gofish-{number}", daemon=True).start()
    return inbox


def run_split(
    kernel: Callable[..., None],
    threads: int,
    shared: tuple[Any, ...],
    *rows: Array,
    row_cost: int = 1,
) -> None:
    """Call `kernel(*shared, *rows)`, with the `rows` arrays cut into one slice a thread.

    `row_cost` is about how many asks could be played in the time of one row.
    """
    waking = -(-_WAKING_ASKS // row_cost)
    if threads == 1 or len(parts := split_rows(len(rows[0]), threads, waking)) == 1:
        kernel(*shared, *rows)
        return
    run_together(
        [functools.partial(kernel, *shared, *(array[part] for array in rows)) for part in parts]
    )


def split_rows(count: int, most: int, waking: int) -> list[slice]:
    """Up to `most` slices that cover `count` rows. The first, the caller's, has `waking` more."""
    spread = count - waking
    parts = min(most, spread // waking)
    if parts <= 1:
        return [slice(0, count)]
    edges = [0, *(waking + spread * part // parts for part in range(1, parts + 1))]
    return [slice(*each) for each in itertools.pairwise(edges)]


def run_together(jobs: Sequence[Callable[[], None]]) -> None:
    """Run the first job on this thread and each other on a worker, and wait for them all."""
    own, *others = jobs
    replies: Replies = SimpleQueue()
    for number, job in enumerate(others):
        _worker(os.getpid(), number).put((job, replies))
    _serve(own, replies)
    for error in [replies.get() for _ in jobs]:
        if error is not None:
            raise error
