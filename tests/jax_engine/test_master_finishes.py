"""`master` keeps to the same limit on stalling in both engines."""

import jax
import numpy as np
import pytest

from gofish_agents import load
from gofish_agents.jax import policy
from gofish_env import GameBatch, Rules
from gofish_env.jax import GoFish

pytestmark = pytest.mark.slow


def test_master_has_the_main_engines_probabilities_through_games_that_would_stall():
    rules = Rules(ranks=7, hand_size=4, must_hold=False, go_again="never", max_asks=80)
    env, batch = GoFish(rules), GameBatch(rules, 8, seed=0, autoreset=False)
    state = jax.jit(jax.vmap(lambda deck: env.init(jax.random.key(0), deck)))(batch.decks)
    step = jax.jit(jax.vmap(env.step))
    master = jax.jit(jax.vmap(lambda state: policy("master", rules)(env.view(state))))
    barred = 0
    while len(live := np.flatnonzero(~batch.over)):
        chances, views = np.exp(master(state)), batch.views(live)
        assert chances[live] == pytest.approx(load("master").probabilities(views), abs=1e-4)
        barred += (chances[live][views.action_mask != 0] == 0).sum()
        state = step(state, chances.argmax(axis=1))
        batch.step(chances[live].argmax(axis=1), live)
    assert barred > 0
    assert state.terminated.all()
