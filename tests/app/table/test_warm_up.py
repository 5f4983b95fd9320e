import subprocess
import sys
from pathlib import Path

import pytest

import tables
from gofish_app.table.warm_up import warm_up
from gofish_env import Rules

# In a process of its own, since this one has its kernels from other tests.
PLAY_AFTER_WARMING_UP = """
from numba.core import event
from gofish_app.table.coach import advise
from gofish_app.table.menu import Menu
from gofish_app.table.review import Review
from gofish_app.table.human_game import HumanGame
from gofish_app.table.warm_up import warm_up
from gofish_env import Rules
from tables import plain_ask

menu = Menu(["search:2"])
warm_up(menu.policies(), [Rules()])
with event.install_recorder("numba:compiler_lock") as compiles:
    for seated in (["search:2"], ["hard", "easy", "expert"]):
        human_game = HumanGame(Rules(players=len(seated) + 1), [menu[name] for name in seated], 0)
        for name in menu.names[:-1]:
            advise(human_game.view, menu.adviser(name))
        while not human_game.over:
            human_game.ask(*plain_ask(human_game))
    review = Review(human_game.record())
    review.beats(), review.position(3), review.differences(menu["hard"])
print("compiles:", len(compiles.buffer))
"""


@pytest.mark.slow
def test_nothing_is_left_to_compile():
    command = [sys.executable, "-c", PLAY_AFTER_WARMING_UP]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(tables.__file__).parent)
    assert done.stdout.endswith("compiles: 0\n"), done.stdout + done.stderr


def test_a_users_own_policy_is_not_run():
    policy = tables.Wayward()
    warm_up([policy], [Rules()])
    assert policy.own_rng.random() == tables.Wayward().own_rng.random()
