"""Tianshou's DQN in one seat, against a table of `random`."""

import gymnasium
import numpy as np
import torch
from ask_scorer import SETTINGS, AskScorer, make_critic, parse_arguments, save_and_score
from gymnasium import spaces
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams

TABLES = 16


class MaskInObservation(gymnasium.ObservationWrapper):
    """Tianshou's DQN family looks for the keys "obs" and "mask"."""

    def __init__(self, env):
        super().__init__(env)
        mask_space = spaces.MultiBinary(int(env.action_space.n))
        self.observation_space = spaces.Dict(obs=env.observation_space, mask=mask_space)

    def observation(self, observation):
        return {"obs": observation, "mask": self.unwrapped.action_masks()}


def make_env():
    return MaskInObservation(gymnasium.make("gofish_env:GoFish-v0", opponents="random", **SETTINGS))


class QNetwork(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.scorer, self.critic = AskScorer(), make_critic()

    def forward(self, observations, state=None, info=None):
        observations = torch.as_tensor(observations)
        return self.critic(observations) + self.scorer(observations), state


def main():
    arguments = parse_arguments(__doc__, steps=16_000, out="runs/tianshou.onnx")
    torch.set_num_threads(1)
    torch.manual_seed(arguments.seed)
    np.random.seed(arguments.seed)  # noqa: NPY002 (Tianshou explores with the global generator)

    envs = DummyVectorEnv([make_env] * TABLES)
    envs.seed(arguments.seed)
    network = QNetwork()
    policy = DiscreteQLearningPolicy(
        model=network, action_space=envs.action_space[0], eps_training=0.3
    )
    algorithm = DQN(
        policy=policy, optim=AdamOptimizerFactory(lr=2e-3), gamma=0.7, target_update_freq=50
    )
    buffer = VectorReplayBuffer(arguments.steps, TABLES)
    algorithm.run_training(
        OffPolicyTrainerParams(
            training_collector=Collector(algorithm, envs, buffer, exploration_noise=True),
            max_epochs=1,
            epoch_num_steps=arguments.steps,
            collection_step_num_env_steps=8 * TABLES,
            update_step_num_gradient_steps_per_sample=1 / 32,
            batch_size=256,
            show_progress=False,
            verbose=False,
        )
    )
    save_and_score(network.scorer, arguments)


if __name__ == "__main__":
    main()
