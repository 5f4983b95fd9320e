"""Tiny configs for sweeps, and opponents that make a worker fail."""

import os
import shutil
import signal
from pathlib import Path

from gofish_agents import Policy, load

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


class Cheat(Policy):
    def act_batch(self, views, rng):
        return views.action_mask.argmin(axis=1)
