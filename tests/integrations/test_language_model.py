"""The example's real model, for two asks: a whole game takes it most of a minute."""

import numpy as np
import pytest
from language_model import LocalModel

from gofish_agents import from_text, load
from gofish_env import Game


def test_a_small_model_makes_legal_asks_and_its_cache_changes_no_answer():
    try:
        model = LocalModel("HuggingFaceTB/SmolLM2-135M-Instruct")
    except OSError as error:
        pytest.skip(f"the model cannot be downloaded: {error}")
    player, hard = from_text(model, 1, retries=0), load("hard")
    game, rng = Game(seed=0), np.random.default_rng(0)
    while player.asks < 2:
        view = game.view(game.mover)
        game.step((hard if game.mover else player).act(view, rng))
    assert player.stand_ins == 0
    cached = model(view.describe())
    model.caches.clear()
    assert model(view.describe()) == cached
