"""The trainer's own rollouts and choices, against those of SB3 and torch."""

import numpy as np
import pytest
import torch
from sb3_contrib.common.maskable.buffers import MaskableRolloutBuffer

from gofish_train import GoFishVecEnv
from gofish_train.ppo import Minibatches
from gofish_train.rollouts import Collector
from trainers import inputs_of, make_trainer, shaken

pytestmark = pytest.mark.slow


def trainer_with(**settings):
    small = {"parallel_games": 8, "rollout_steps": 24, "minibatch": 50, "reward": "win"}
    return make_trainer(**small | {"opponents": "hard"} | settings)


def rollouts_of(trainer):
    policy, config = trainer.model.policy, trainer.config
    return [Collector(env, policy, config, seed=0).collect() for env in trainer.envs]


@torch.no_grad()
def test_rollout_is_the_one_that_sb3_would_make_of_the_same_asks():
    bots = {"hard": 2, "easy": 1}
    trainer = shaken(trainer_with(ranks=5, hand_size=3, network="flat", gamma=0.9, opponents=bots))
    (ours,), policy = rollouts_of(trainer), trainer.model.policy
    env = GoFishVecEnv(8, bots, rules=trainer.config.rules, observation="belief")
    stock = MaskableRolloutBuffer(24, env.observation_space, env.action_space, "cpu", 0.7, 0.9, 8)
    env.seed(0)
    seen, starts = env.reset(), np.ones(8, bool)
    for actions in ours.actions.reshape(24, 8):
        given, masks = torch.tensor(seen), env.action_masks()
        log_probs = policy.get_distribution(given, masks != 0).log_prob(torch.tensor(actions))
        following, rewards, ends, _ = env.step(actions)
        values = policy.predict_values(given)
        stock.add(seen, actions, rewards, starts, values, log_probs, action_masks=masks)
        seen, starts = following, ends
    stock.compute_returns_and_advantage(policy.predict_values(torch.tensor(seen)), starts)
    assert stock.episode_starts[1:].any()
    for name in ("observations", "action_masks", "log_probs", "values", "returns", "advantages"):
        assert getattr(ours, name).ravel() == pytest.approx(getattr(stock, name).ravel(), abs=1e-5)


def test_minibatches_hold_each_ask_once_and_say_their_table():
    tables = [{"players": 2}, {"players": 3}]
    rollouts = rollouts_of(trainer_with(tables=tables, parallel_games=9, critic="hands"))
    batches = list(Minibatches(rollouts, "cpu").get(50))

    def rows(inputs, *columns):
        hands = inputs.hands.reshape(len(inputs.hands), -1)
        return np.column_stack([inputs.observations, hands, *columns]).tolist()

    for r, sizes in zip(rollouts, ([60, 60], [48, 48]), strict=True):
        own = [batch for batch in batches if batch.observations.encoding == r.encoding]
        assert [len(batch.actions) for batch in own] == sizes
        given = [row for batch in own for row in rows(*batch)]
        stored = rows(r, r.actions, r.values, r.log_probs, r.advantages, r.returns, r.action_masks)
        assert given != stored
        assert sorted(given) == sorted(stored)


def test_log_probabilities_and_entropies_are_sb3s():
    trainer = shaken(trainer_with(network="flat", players=3))
    (rollout,), policy = rollouts_of(trainer), trainer.model.policy
    actions, masks = torch.tensor(rollout.actions), torch.tensor(rollout.action_masks)
    inputs = inputs_of(rollout.encoding, rollout.observations, rollout.hands)
    stock = policy.get_distribution(torch.tensor(rollout.observations), masks != 0)
    ours = policy.evaluate_actions(inputs, actions, masks)[1:]
    torch.testing.assert_close(ours, (stock.log_prob(actions), stock.entropy()))


def test_asks_are_drawn_with_their_odds():
    trainer = shaken(trainer_with(network="flat", parallel_games=1000))
    (rollout,), policy = rollouts_of(trainer), trainer.model.policy
    stock = policy.get_distribution(torch.tensor(rollout.observations), rollout.action_masks != 0)
    wanted = stock.distribution.probs.mean(dim=0).detach().numpy()
    assert wanted.max() > 2 * wanted.min()
    assert np.bincount(rollout.actions) / 24_000 == pytest.approx(wanted, abs=0.008)


def test_one_thread_and_two_train_the_same_weights():
    weights = []
    for threads in (1, 2):
        trainer = trainer_with(
            parallel_games=512, rollout_steps=2, minibatch=512, steps=2048, threads=threads
        )
        trainer.train_iteration(lambda steps: None)
        weights.append(trainer.model.policy.state_dict())
    torch.testing.assert_close(*weights, atol=0, rtol=0)
