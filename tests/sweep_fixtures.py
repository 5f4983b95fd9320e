"""Tiny configs for sweeps, opponents that make a worker fail, and workers that need no process."""

import multiprocessing
import os
import shutil
import signal
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from gofish_agents import Policy, load
from gofish_train.sweep import running
from gofish_train.sweep.workers import Ending, attempt

TINY = {
    "ranks": 5,
    "hand_size": 3,
    "opponents": ["random"],
    "evaluate_against": ["random"],
    "width": 4,
    "depth": 1,
    "parallel_games": 4,
    "rollout_steps": 32,
    "minibatch": 128,
    "steps": 128,
    "evaluate_every": 1024,
    "evaluation_games": 40,
    "final_games": 60,
}
#: Long enough to write a checkpoint before its last.
SABOTAGED = TINY | {"steps": 1152, "opponents": "sweep_fixtures:Saboteur"}
#: Names a folder of the test's. `Saboteur` strikes only while it exists.
FUSE = "GOFISH_TEST_FUSE"


class Saboteur(Policy):
    """Plays as `random` does. In mid-run it deletes the fuse and kills the process it is in."""

    def __init__(self):
        self._random = load("random")

    def act_batch(self, views, rng):
        fuse = os.environ.get(FUSE)
        if fuse and Path(fuse).exists() and any(Path().glob("sabotaged/*/checkpoint.pt")):
            shutil.rmtree(fuse)
            os.kill(os.getpid(), signal.SIGKILL)
        return self._random.act_batch(views, rng)


class Scheduler(Policy):
    """Plays as `random` does. In a worker it first sends the sweep SIGTERM, and awaits its own."""

    model = "scheduler"  # or it would be played to be known, before its run

    def __init__(self):
        self._random = load("random")
        self._sweep = multiprocessing.parent_process()

    def act_batch(self, views, rng):
        if self._sweep:
            signalled, wakeup = os.pipe()
            os.set_blocking(wakeup, False)
            signal.set_wakeup_fd(wakeup)
            os.kill(self._sweep.pid, signal.SIGTERM)
            os.read(signalled, 1)
            self._sweep = None
        return self._random.act_batch(views, rng)


class Buggy(Policy):
    model = "buggy"

    def act_batch(self, views, rng):
        return int("seven")


class Cheat(Policy):
    def act_batch(self, views, rng):
        return views.action_mask.argmin(axis=1)


def train_in_this_process(monkeypatch):
    """Spares a sweep the start of its workers. Returns the list of the runs that are started."""
    paths, jobs = [], []

    def open_workers(root, address, on_iteration):
        def wait():
            job = jobs.pop(0)
            paths.append(job.path)
            if job.name == "doomed":
                return Ending(job, lost=True)
            return Ending(
                job, attempt(job.pickled(), root, on_iteration and partial(on_iteration, job))
            )

        return SimpleNamespace(start=jobs.append, wait=wait, close=jobs.clear)

    monkeypatch.setattr(running, "_open_workers", open_workers)
    return paths
