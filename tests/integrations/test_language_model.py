"""The examples' real model, for a few asks: a whole game takes it most of a minute."""

import numpy as np
import pytest
import torch
from language_model import LocalModel

from gofish_agents import from_text, load
from gofish_env import Game


@pytest.fixture(scope="module")
def model():
    try:
        return LocalModel("HuggingFaceTB/SmolLM2-135M-Instruct")
    except OSError as error:
        pytest.skip(f"the model cannot be downloaded: {error}")


def test_a_small_model_makes_legal_asks_and_its_cache_changes_no_answer(model):
    player, hard = from_text(model, 1, retries=0), load("hard")
    game, rng = Game(seed=0), np.random.default_rng(0)
    while player.asks < 2:
        view = game.view(game.mover)
        game.step((hard if game.mover else player).act(view, rng))
    assert player.stand_ins == 0
    cached = model(view.describe())
    model.caches.clear()
    assert model(view.describe()) == cached


def test_the_model_is_fine_tuned_and_then_takes_a_step_of_grpo(model, run_example, user_folder):
    short = "--steps=1", "--games=0"
    run_example("language_model_sft.py", *short)
    assert "rewards/outcome/mean" in run_example("language_model_grpo.py", *short, "--group=2")
    tuned = LocalModel("runs/grpo").model.model.layers[-1].mlp.up_proj.weight
    assert not torch.equal(tuned, model.model.model.layers[-1].mlp.up_proj.weight)
