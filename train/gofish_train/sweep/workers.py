"""An attempt at a sweep's run, and the processes of this machine that make such attempts."""

from __future__ import annotations

import importlib
import multiprocessing
import os
import pickle
import signal
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from gofish_env.utils.checks import Refusal
from gofish_train.run.result import Callback

if TYPE_CHECKING:
    from gofish_train.sweep.plan import Job

# How long a stopped sweep waits for its runs to finish their iterations.
SAVING_SECONDS = 25

#: Takes an iteration's figures in the sweep's own process, and says whether its run goes on.
OnIteration = Callable[["Job", dict[str, Any]], bool]


class Ending(NamedTuple):
    """How an attempt ended: well, with an `error`, or with its worker `lost`."""

    job: Job
    error: str | None = None
    lost: bool = False


def attempt(pickled_job: bytes, root: Path, callback: Callback | None) -> str | None:
    """Run a job, and return what went wrong, if anything."""
    try:
        pickle.loads(pickled_job).run(root, callback)
    except (Refusal, OSError) as error:
        return str(error)
    except Exception:
        return traceback.format_exc().strip()
    return None


class LocalWorkers:
    """A process for each run at a time, kept for the next run, since torch is slow to import."""

    def __init__(self, root: Path, on_iteration: OnIteration | None = None) -> None:
        self._root, self._on_iteration = root.absolute(), on_iteration
        self._processes: dict[Connection, BaseProcess] = {}
        self._busy: dict[Connection, Job] = {}
        # Closing it tells every worker to save. On Windows `terminate` would kill them outright.
        self._stop_reader, self._stop_writer = multiprocessing.Pipe(duplex=False)

    def start(self, job: Job) -> None:
        pipe = next((p for p in self._processes if p not in self._busy), None) or self._spawn()
        self._busy[pipe] = job
        with suppress(ConnectionError):  # the worker has died, as `wait` will find
            pipe.send(job.pickled())

    def _spawn(self) -> Connection:
        # Not forked: torch's threads do not survive that.
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(
            target=_serve, args=(theirs, self._stop_reader, self._root, bool(self._on_iteration))
        )
        process.start()
        theirs.close()
        self._processes[ours] = process
        return ours

    def wait(self) -> Ending:
        """The next attempt to end. If it ended well, its run is in the sweep's folder."""
        while True:
            pipe = cast(Connection, wait(self._busy)[0])
            try:
                message = pipe.recv()
            except (EOFError, ConnectionError):
                self._stop(pipe)
                return Ending(self._busy.pop(pipe), lost=True)
            if self._on_iteration is None or not isinstance(message, dict):
                return Ending(self._busy.pop(pipe), message)
            goes_on = self._on_iteration(self._busy[pipe], message)
            with suppress(ConnectionError):  # the worker has died, as the next turn will find
                pipe.send(goes_on)

    def _stop(self, pipe: Connection) -> None:
        # Safe at any moment: a run writes its files atomically, and resumes from its checkpoint.
        process = self._processes.pop(pipe)
        process.kill()
        process.join()
        pipe.close()

    def close(self) -> None:
        """Lets the runs save first, unless that takes long or another interrupt comes."""
        try:
            self._stop_writer.close()
            deadline = time.monotonic() + SAVING_SECONDS
            for pipe in self._busy:
                self._processes[pipe].join(max(deadline - time.monotonic(), 0))
        finally:
            self._stop_reader.close()
            for pipe in list(self._processes):
                self._stop(pipe)
            for job in self._busy.values():
                job.folder(self._root).clear_drafts()


def _serve(pipe: Connection, stop: Connection, root: Path, reports_iterations: bool) -> None:
    def report(figures: dict[str, Any]) -> bool:
        pipe.send(figures)
        if stop in wait([pipe, stop]):
            raise KeyboardInterrupt  # the iteration is saved, and no answer will come
        return pipe.recv()

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the sweep's to handle
    with suppress(ImportError):
        # Torch's exporter would make tqdm's own lock, which a killed worker leaks with a warning.
        importlib.import_module("tqdm").tqdm.set_lock(threading.RLock())
    threading.Thread(target=_stop_with_the_sweep, args=(stop,), daemon=True).start()
    while True:
        try:
            pipe.send(attempt(pipe.recv(), root, report if reports_iterations else None))
        except (EOFError, ConnectionError, KeyboardInterrupt):
            return


def _stop_with_the_sweep(stop: Connection) -> None:
    wait([stop])
    signal.raise_signal(signal.SIGTERM)
    # A worker that outlived a killed sweep would keep its run locked against the next one.
    cast(BaseProcess, multiprocessing.parent_process()).join()
    os._exit(1)
