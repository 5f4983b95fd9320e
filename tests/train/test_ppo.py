"""The trainer's own rollouts and choices, against those of SB3 and torch."""

from unittest import mock

import numpy as np
import pytest
import torch
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer

from gofish_agents import load
from gofish_train import load_config
from gofish_train.networks.logit_policy import DirectPolicy
from gofish_train.rollouts import Collector
from gofish_train.trainer import Trainer

pytestmark = pytest.mark.slow


def trainer_with(**settings):
    small = {"parallel_games": 8, "rollout_steps": 24, "minibatch": 50, "reward": "win"}
    return Trainer(load_config(**small | settings), [load("hard")])


def rollout_of(trainer):
    torch.manual_seed(0)
    trainer.env.seed(0)
    return Collector(trainer.env, trainer.model.policy, trainer.config).collect()


def test_rollout_is_the_one_that_sb3_would_collect():
    trainer = trainer_with(ranks=5, hand_size=3, critic="hands", gamma=0.9)
    ours, model, env = rollout_of(trainer), trainer.model, trainer.env
    stock = MaskableRolloutBuffer(24, env.observation_space, env.action_space, "cpu", 0.7, 0.9, 8)
    torch.manual_seed(0)
    env.seed(0)
    model._setup_learn(1)
    model.collect_rollouts(env, mock.Mock(), stock, 24)
    assert stock.episode_starts[1:].any()
    for name, column in list(ours._asdict().items())[:-1]:
        assert column.ravel() == pytest.approx(getattr(stock, name).ravel(), abs=1e-5), name


def test_minibatches_hold_each_step_once_and_seat_the_policy_at_its_table():
    trainer = trainer_with(tables=[{"players": 2}, {"players": 3}], parallel_games=9)
    policy, buffer = trainer.model.policy, trainer.model.rollout_buffer
    collectors = [Collector(env, policy, trainer.config) for env in trainer.envs]
    buffer.tables = [(each.encoding, each.collect()) for each in collectors]
    batches = [(policy.mlp_extractor.features.encoding, batch) for batch in buffer.get(50)]
    for (encoding, samples), sizes in zip(buffer.tables, ([60, 60], [48, 48]), strict=True):
        own = [batch for seated, batch in batches if seated == encoding]
        assert [len(batch.actions) for batch in own] == sizes
        given = np.vstack([np.column_stack(batch) for batch in own]).tolist()
        stored = np.column_stack(samples[:-1]).tolist()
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
