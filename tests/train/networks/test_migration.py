"""Stored checkpoints, from commit ddd7954 and from the first commit to write version 2.

Beside each are some observations, with the logits and values that the commit which wrote it gave
for them `before` and `after` one step of its optimizer on their mean square.
"""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from gofish_agents import load
from gofish_agents.neural.shared.weights import migrate
from gofish_train import load_config, train
from gofish_train.networks.migration import network_weights
from gofish_train.opponents import load_opponents
from gofish_train.run.checkpoint import read_checkpoint
from gofish_train.trainer import Trainer

pytestmark = pytest.mark.slow

DATA = Path(__file__).parents[1] / "data/checkpoints"
each_checkpoint = pytest.mark.parametrize(
    "name", ["version_1_adam", "version_1_soap", "version_2_tables"]
)


def opened(name):
    saved = read_checkpoint(DATA / f"{name}.pt")
    config = load_config(**saved["config"])
    return Trainer(config, load_opponents(config, trust=False)[0]), saved["learner"]


@each_checkpoint
def test_weights_and_optimizer_do_what_they_did(name):
    (trainer, state), wanted = opened(name), np.load(DATA / f"{name}.npz")
    trainer.restore(state)
    policy, observations = trainer.model.policy, torch.from_numpy(wanted["observations"])
    before = torch.hstack(policy._logits_and_values(observations))
    np.testing.assert_allclose(before.detach(), wanted["before"], atol=1e-5)
    before.square().mean().backward()
    # Weights that the stored network lacked could not move in its step.
    had = migrate({k: np.ones_like(v) for k, v in network_weights(state["weights"]).items()})
    for layer, weights in policy.mlp_extractor.named_parameters():
        weights.grad *= torch.as_tensor(had.get(layer, 0))
    policy.optimizer.step()
    after = torch.hstack(policy._logits_and_values(observations))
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
