"""RLlib's PPO in self-play, with two env runners. One network plays every seat."""

from local_ray import local_ray  # isort: skip (before anything imports Ray)

import torch
from ask_scorer import SETTINGS, AskScorer, make_critic, parse_arguments, save_and_score
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.tune import register_env

from gofish_env import gofish_v0

ENV_RUNNERS = 2
STEPS_PER_BATCH = 1024


class MaskedModule(TorchRLModule, ValueFunctionAPI):
    """RLlib's own modules do not mask."""

    def setup(self):
        self.scorer, self.critic = AskScorer(), make_critic()

    def _forward(self, batch, **kwargs):
        seen = batch[Columns.OBS]
        logits = self.scorer(seen["observation"])
        # Not -inf: a seat's last row has no legal action, and its softmax must stay finite.
        return {Columns.ACTION_DIST_INPUTS: logits.masked_fill(seen["action_mask"] == 0, -1e9)}

    def compute_values(self, batch, embeddings=None):
        return self.critic(batch[Columns.OBS]["observation"]).squeeze(-1)


def configure(seed):
    register_env("gofish", lambda settings: PettingZooEnv(gofish_v0.env(**settings)))
    return (
        PPOConfig()
        # RLlib's check of an environment steps it with an unmasked action.
        .environment("gofish", env_config=SETTINGS, disable_env_checking=True)
        .env_runners(
            num_env_runners=ENV_RUNNERS, num_envs_per_env_runner=8, batch_mode="complete_episodes"
        )
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(MaskedModule))
        .training(
            train_batch_size_per_learner=STEPS_PER_BATCH,
            minibatch_size=512,
            num_epochs=4,
            lr=3e-3,
            gamma=0.8,
            lambda_=0.5,
            use_kl_loss=False,
        )
        # An illegal ask must stop the run, not restart a runner.
        .fault_tolerance(restart_failed_env_runners=False)
        .debugging(seed=seed)
    )


def main():
    arguments = parse_arguments(__doc__, steps=10_000, out="runs/rllib.onnx")
    torch.set_num_threads(1)
    with local_ray(cpus=ENV_RUNNERS):
        algorithm = configure(arguments.seed).build_algo()
        steps = 0
        while steps < arguments.steps:
            steps = algorithm.train()["env_runners"]["num_env_steps_sampled_lifetime"]
        network = algorithm.get_module("shared").scorer
        algorithm.stop()
    save_and_score(network, arguments)


if __name__ == "__main__":
    main()
