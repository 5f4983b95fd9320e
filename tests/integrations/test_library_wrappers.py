"""What docs/integrations.md says of the libraries' own PettingZoo wrappers."""

import numpy as np
import pytest
import torch
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv as RLlibEnv
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.multiagent.marl import MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.env import PettingZooEnv as TianshouEnv
from tianshou.utils.torch_utils import policy_within_training_step
from torchrl.envs import PettingZooWrapper, check_env_specs
from torchrl_ppo import by_seat, make_env

from gofish_env import gofish_v0

pytestmark = pytest.mark.filterwarnings("ignore:PettingZoo in TorchRL is tested using")


def book_rewards(game):
    return game.books - (game.books.sum() - game.books) / (game.rules.players - 1)


def test_rllib_pays_every_seat_all_that_it_earned():
    table = gofish_v0.env(players=3, reward="books", on_illegal="raise")
    env, rng = RLlibEnv(table), np.random.default_rng(0)
    earned = dict.fromkeys(table.possible_agents, 0.0)
    observations, done = env.reset(seed=0)[0], {"__all__": False}
    while not done["__all__"]:
        ((agent, seen),) = observations.items()
        action = rng.choice(np.flatnonzero(seen["action_mask"]))
        observations, rewards, done, *_ = env.step({agent: action})
        for agent, reward in rewards.items():
            earned[agent] += reward
    assert list(earned.values()) == pytest.approx(book_rewards(table.game))


def test_torchrl_shows_waiting_seats_every_action_and_pays_them():
    env = make_env(seed=0)
    rows = by_seat(env.rollout(1000))
    moves, rewards = rows["mask"], rows["next", "reward"].squeeze(-1)
    assert (moves.sum(dim=0) == 1).all()
    assert rows["action_mask"][~moves].all()
    assert (rewards[~moves] < 0).any()
    assert rewards.sum(dim=1).tolist() == pytest.approx(book_rewards(env._env.game))


def test_torchrl_takes_the_parallel_environment():
    table = gofish_v0.parallel_env(players=3, reward="books", on_illegal="raise")
    env = PettingZooWrapper(table, use_mask=True, seed=0)
    check_env_specs(env)
    game = env.rollout(1000)
    waiting = game["player", "info", "to_move"] == 0
    assert not game["player", "action"][waiting].any()
    earned = game["next", "player", "reward"].sum(dim=0).squeeze(-1)
    assert earned.tolist() == pytest.approx(book_rewards(table.game))


class ValueOfView(torch.nn.Module):
    """Values every action at `scale` times the sum of the observation."""

    def __init__(self, scale):
        super().__init__()
        self.scale = torch.nn.Parameter(torch.tensor(scale))

    def forward(self, observations, state=None, info=None):
        value = self.scale * torch.as_tensor(observations).sum(dim=-1, keepdim=True)
        return value.expand(-1, 13), state


def tianshou_targets(scale):
    """Random two-player games, and the targets that the multi-agent manager makes for player_0."""
    np.random.seed(0)  # noqa: NPY002
    env = TianshouEnv(gofish_v0.env(reward="books", on_illegal="raise"))
    learners = [
        DQN(
            policy=DiscreteQLearningPolicy(
                model=ValueOfView(scale), action_space=env.action_space, eps_training=1.0
            ),
            optim=AdamOptimizerFactory(),
            gamma=1.0,
        )
        for _ in env.agents
    ]
    manager = MultiAgentOffPolicyAlgorithm(algorithms=learners, env=env)
    buffer = VectorReplayBuffer(2000, 1)
    collector = Collector(manager, DummyVectorEnv([lambda: env]), buffer, exploration_noise=True)
    collector.reset(gym_reset_kwargs={"seed": 0})
    with policy_within_training_step(manager.policy):
        collector.collect(n_episode=5)
    played, indices = buffer.sample(0)
    own = played.obs.agent_id == "player_0"
    targets = manager._preprocess_batch(played, buffer, indices)["player_0"].returns
    return played, own, np.ravel(targets)


def test_tianshous_multi_agent_manager_drops_rewards_from_other_seats_moves():
    played, own, targets = tianshou_targets(scale=0.0)
    assert played.rew[~own, 0].sum() < -10
    assert targets.tolist() == played.rew[own, 0].tolist()


def test_tianshous_multi_agent_manager_bootstraps_from_the_next_movers_view():
    played, own, targets = tianshou_targets(scale=1.0)
    moves = played[own]
    passed = (moves.obs_next.agent_id == "player_1") & ~moves.done
    assert passed.sum() > 10
    opponents_value = moves.obs_next.obs[passed].sum(axis=-1)
    assert targets[passed] == pytest.approx(moves.rew[passed, 0] + opponents_value, rel=1e-5)
