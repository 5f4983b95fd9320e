"""The kernels against torch's own forward pass and gradient."""

import copy

import numpy as np
import pytest
import torch

from gofish_agents import load
from gofish_env import sample_actions
from gofish_train import SharedPolicy, load_config
from gofish_train.trainer import Trainer

pytestmark = pytest.mark.slow


def trainer_with(**settings):
    trainer = Trainer(load_config(parallel_games=5, **settings), [load("random")])
    with torch.no_grad():
        for weights in trainer.model.policy.parameters():
            weights.add_(0.2 * torch.randn_like(weights))
    return trainer


def played(env):
    """75 observations from the deal to the end: no whole number of blocks."""
    rng, seen = np.random.default_rng(0), []
    env.seed(0)
    env.reset()
    for _ in range(45):
        seen.append(env.advance(sample_actions(env.action_masks(), rng)).observations)
    return torch.from_numpy(np.vstack(seen[::3]))


def both_ways(policy, observations):
    return [kind._logits_and_values(policy, observations) for kind in (type(policy), SharedPolicy)]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"players": 4},
        {"players": 5, "observation": "memory", "threads": 3},
        {"depth": 2, "critic": "hands", "observation": "memory"},
        {"players": 3, "depth": 3, "critic": "hands", "width": 7, "ranks": 8, "suits": 3},
        {"players": 6, "observation": "hand", "width": 1},
    ],
)
def test_kernels_give_torchs_outputs_and_gradients(settings):
    trainer = trainer_with(**settings)
    policy, observations = trainer.model.policy, played(trainer.env)
    assert policy.compiled is not None
    parameters = list(policy.parameters())
    ours, torchs = both_ways(policy, observations)
    torch.testing.assert_close(ours, torchs, atol=1e-4, rtol=1e-4)
    directions = [torch.randn_like(output) for output in torchs]
    gradients = [torch.autograd.grad(outputs, parameters, directions) for outputs in (ours, torchs)]
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


def test_a_copy_plays_by_its_own_weights():
    trainer = trainer_with()
    policy, observations = trainer.model.policy, played(trainer.env)
    policy(observations)
    twin = copy.deepcopy(policy)
    twin.mlp_extractor.embed.weight.data.neg_()
    for each in (policy, twin):
        torch.testing.assert_close(*both_ways(each, observations), atol=1e-4, rtol=0)


@pytest.mark.parametrize("settings", [{"observation": "history"}, {"width": 512}])
def test_other_networks_are_left_to_torch(settings):
    trainer = trainer_with(**settings)
    assert trainer.model.policy.compiled is None
    assert trainer.model.policy(played(trainer.env))[0].shape == (75,)
