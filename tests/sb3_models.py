"""Small SB3 models on a small deck, and what they ask, for the tests of exporting."""

import gymnasium
import numpy as np
import torch
from sb3_contrib import QRDQN, MaskablePPO
from stable_baselines3 import DQN

from gofish_agents.action_selection import draw
from gofish_env import GameBatch, Policy, Rules, gofish_v0, sample_actions
from gofish_train import GoFishVecEnv

RULES = Rules(players=3, ranks=5, suits=3, hand_size=3)
RULE_FLAGS = ("--players", 3, "--ranks", 5, "--suits", 3, "--hand-size", 3)
SETTINGS = {"rules": RULES, "on_illegal": "random"}


def batch_env(**settings):
    return GoFishVecEnv(8, "random", **SETTINGS | settings)


def single_env(**settings):
    return gymnasium.make("GoFish-v0", opponents="random", **SETTINGS | settings)


def model_on(env, algorithm=MaskablePPO, steps=0, policy="MlpPolicy", seed=0, **policy_kwargs):
    """Its weights are drawn wide, so that its asks depend on what it sees."""
    if issubclass(algorithm, DQN | QRDQN):
        settings = {"buffer_size": 64}
    else:
        batches = algorithm.__name__ != "A2C"
        settings = {"n_steps": 8} | ({"batch_size": 8} if batches else {})
        settings |= {"n_epochs": 1} if "PPO" in algorithm.__name__ else {}
    policy_kwargs = {"net_arch": [16]} | policy_kwargs
    model = algorithm(policy, env, policy_kwargs=policy_kwargs, seed=seed, device="cpu", **settings)
    if steps:
        model.learn(steps)
    torch.manual_seed(0)
    for weights in model.policy.parameters():
        torch.nn.init.normal_(weights, std=0.3)
    return model


def positions(rules=RULES):
    batch, rng = GameBatch(rules, 200, seed=5, keep_log=True), np.random.default_rng(5)
    for _ in range(6):
        batch.step(sample_actions(batch.views().action_mask, rng))
    return batch.views()


def assert_asks_alike(policy, model, normalize=lambda observations: observations):
    """Wherever the model's own ask is legal, the file makes it too."""
    views = positions(policy.rules)
    legal = views.action_mask != 0
    masks = {"action_masks": legal} if isinstance(model, MaskablePPO) else {}
    fed = normalize(policy.encoding.encode(views))
    own = model.predict(fed, deterministic=True, **masks)[0]
    playable = legal[np.arange(len(own)), own]
    assert playable.sum() > 20
    assert np.array_equal(policy.probabilities(views).argmax(axis=1)[playable], own[playable])


class AsItself(Policy):
    """A MaskablePPO model that plays through its own `predict`."""

    needs_log = True

    def __init__(self, model, encoding, normalize=lambda observations: observations):
        self.model, self.encoding, self.normalize = model, encoding, normalize

    def act_batch(self, views, rng):
        fed, legal = self.normalize(self.encoding.encode(views)), views.action_mask != 0
        asks = self.model.predict(fed, deterministic=True, action_masks=legal)[0]
        # Drawn as a file draws, so that the opponents get the same random numbers.
        return draw(np.eye(legal.shape[1])[asks], rng)


def every_seat_env(**settings):
    """One stream of all seats' moves, built as in PettingZoo's tutorial on masking with SB3."""
    from pettingzoo.utils import BaseWrapper
    from sb3_contrib.common.wrappers import ActionMasker

    class EverySeat(BaseWrapper, gymnasium.Env):
        def reset(self, seed=None, options=None):
            self.env.reset(seed, options)
            self.observation_space = self.env.observation_space("player_0")["observation"]
            self.action_space = self.env.action_space("player_0")
            return self.of_mover("observation"), {}

        def step(self, action):
            seat = self.agent_selection
            self.env.step(action)
            ends = self.terminations[seat], self.truncations[seat]
            return self.of_mover("observation"), self.rewards[seat], *ends, {}

        def of_mover(self, part):
            return self.env.observe(self.agent_selection)[part]

    env = EverySeat(gofish_v0.env(**settings))
    env.reset(seed=0)
    return ActionMasker(env, lambda env: env.of_mover("action_mask"))
