"""The trainer's own rollouts and choices, against those of SB3 and torch."""

import copy
from unittest import mock

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO

from gofish_agents import load
from gofish_train import load_config
from gofish_train.networks.logit_policy import DirectPolicy
from gofish_train.trainer import Trainer

pytestmark = pytest.mark.slow

COLUMNS = (
    "observations",
    "actions",
    "values",
    "log_probs",
    "advantages",
    "returns",
    "action_masks",
)


def trainer_with(**settings):
    small = {"parallel_games": 8, "rollout_steps": 24, "minibatch": 50, "reward": "win"}
    return Trainer(load_config(**small | settings), [load("hard")])


def rollout_by(collect, model):
    torch.manual_seed(0)
    model.env.seed(0)
    model._last_obs = None
    model._setup_learn(1)
    collect(model, model.env, mock.Mock(), model.rollout_buffer, model.n_steps)
    return copy.deepcopy(model.rollout_buffer)


def test_rollout_is_the_one_that_sb3_would_collect():
    model = trainer_with(ranks=5, hand_size=3, critic="hands", gamma=0.9).model
    ours, stock = (rollout_by(kind.collect_rollouts, model) for kind in (type(model), MaskablePPO))
    assert ours.episode_starts[1:].any()
    for column in COLUMNS:
        assert getattr(ours, column) == pytest.approx(getattr(stock, column), abs=1e-5), column


def test_minibatches_hold_each_step_once_and_whole():
    model = trainer_with().model
    rollout = rollout_by(type(model).collect_rollouts, model)
    batches = list(rollout.get(50))
    assert [len(batch.actions) for batch in batches] == [50, 50, 50, 42]
    given = np.vstack([np.column_stack(batch) for batch in batches]).tolist()
    stored = np.hstack([getattr(rollout, name).reshape(192, -1) for name in COLUMNS]).tolist()
    assert given != stored
    assert sorted(given) == sorted(stored)


@pytest.fixture
def positions():
    trainer = trainer_with(network="flat", players=3)
    trainer.model.policy.action_net.weight.data *= 10
    trainer.env.seed(0)
    observations = torch.from_numpy(trainer.env.reset())
    return trainer.model.policy, observations, torch.from_numpy(trainer.env.action_masks())


def test_compiled_softmax_gives_torchs_values_and_gradients(positions):
    policy, observations, masks = positions
    actions, _, drawn_log_odds = policy(observations, action_masks=masks.numpy())
    ours, torchs = (
        kind.evaluate_actions(policy, observations, actions, masks)[1:]
        for kind in (type(policy), DirectPolicy)
    )
    torch.testing.assert_close((*ours, drawn_log_odds), (*torchs, torchs[0]))
    directions, weights = tuple(torch.randn(2, 8)), policy.action_net.weight
    gradients = [torch.autograd.grad(each, weights, directions) for each in (ours, torchs)]
    torch.testing.assert_close(*gradients)


def test_asks_are_drawn_with_their_odds(positions):
    policy, observations, masks = positions
    first = [0] * 20_000
    drawn = policy(observations[first], action_masks=masks[first].numpy())[0]
    wanted = policy.get_distribution(observations[:1], masks[:1]).distribution.probs[0].detach()
    frequencies = np.bincount(drawn, minlength=26) / 20_000
    assert frequencies == pytest.approx(wanted.numpy(), abs=0.015)
    assert not frequencies[masks[0] == 0].any()


def test_one_thread_and_two_train_the_same_weights():
    weights = []
    for threads in (1, 2):
        trainer = trainer_with(
            parallel_games=512, rollout_steps=2, minibatch=512, steps=2048, threads=threads
        )
        trainer.train_iteration(lambda steps: None)
        weights.append(trainer.model.policy.state_dict())
    torch.testing.assert_close(*weights, atol=0, rtol=0)
