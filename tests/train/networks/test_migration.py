"""Stored checkpoints, from commit ddd7954 and from the first commit to write version 2.

Beside each are some observations, with the logits and values that the commit which wrote it gave
for them `before` and `after` one step of its optimizer on their mean square.
"""

import copy
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from gofish_agents import load
from gofish_agents.neural.shared.features import PAIR_FEATURES
from gofish_agents.neural.shared.weights import migrate
from gofish_train import train
from gofish_train.networks.migration import network_weights
from gofish_train.run.checkpoint import read_checkpoint
from trainers import inputs_of, make_trainer, shaken

pytestmark = pytest.mark.slow

DATA = Path(__file__).parents[1] / "data/checkpoints"
each_checkpoint = pytest.mark.parametrize(
    "name", ["version_1_adam", "version_1_soap", "version_2_tables"]
)


def opened(name):
    saved = read_checkpoint(DATA / f"{name}.pt")
    return make_trainer(**saved["config"]), saved["learner"]


@each_checkpoint
def test_weights_and_optimizer_do_what_they_did(name):
    (trainer, state), wanted = opened(name), np.load(DATA / f"{name}.npz")
    trainer.restore(state)
    policy, encoding, rules = trainer.model.policy, trainer.encoding, trainer.config.rules
    seen, shares = np.split(wanted["observations"], [encoding.size], axis=1)
    others = rules.suits * shares.reshape(len(seen), -1, rules.ranks)
    inputs = inputs_of(encoding, seen.copy(), np.pad(others, [(0, 0), (1, 0), (0, 0)]))
    before = torch.hstack(policy.run(inputs)[:2])
    np.testing.assert_allclose(before.detach(), wanted["before"], atol=1e-5)
    before.square().mean().backward()
    # Weights that the stored network lacked could not move in its step.
    had = migrate({k: np.ones_like(v) for k, v in network_weights(state["weights"]).items()})
    for layer, weights in policy.mlp_extractor.named_parameters():
        weights.grad *= torch.as_tensor(had.get(layer, 0))
    policy.optimizer.step()
    after = torch.hstack(policy.run(inputs)[:2])
    assert np.abs(wanted["after"] - wanted["before"]).max() > 1e-3
    np.testing.assert_allclose(after.detach(), wanted["after"], atol=1e-5)


@each_checkpoint
def test_its_run_trains_on(name, tmp_path):
    config = opened(name)[0].config
    shutil.copy(DATA / f"{name}.pt", tmp_path / "checkpoint.pt")
    (tmp_path / "config.toml").write_text(config.to_toml())
    seen = []
    train(config, tmp_path, resume=True, progress=False, callback=seen.append)
    assert [iteration["steps"] for iteration in seen] == [8192]
    assert load(tmp_path).plays_in_place


def test_old_weights_that_came_alone_leave_the_optimizer_to_newer_ones():
    trainer, old = opened("version_1_adam")
    trainer.train_iteration(lambda steps: None)
    newer = trainer.state()
    trainer.take_weights(old, "the old run")
    trainer.restore(newer)
    restored = trainer.model.policy.optimizer.state_dict()["state"]
    torch.testing.assert_close(restored, newer["optimizer"]["state"])


@pytest.mark.parametrize("observation", ["belief", "history"])
def test_weights_from_before_the_last_feature_and_rule_grow_by_zeros(observation):
    """So a new feature takes a line in `features.py` and one in its kernel, and nothing here."""
    trainer = shaken(make_trainer(players=3, observation=observation, parallel_games=2))
    wanted, stored = (copy.deepcopy(trainer.state()["weights"]) for _ in range(2))
    for layer, column in {"embed": len(PAIR_FEATURES) - 1, "summarise": -1, "weigh": -1}.items():
        name = f"mlp_extractor.{layer}.weight"
        stored[name] = torch.tensor(np.delete(wanted[name].numpy(), column, axis=1))
        wanted[name][:, column] = 0
    trainer.take_weights({"weights": stored}, "an older run")
    torch.testing.assert_close(trainer.state()["weights"], wanted)
