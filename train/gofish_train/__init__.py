"""Training with Stable-Baselines3. The only package that imports torch."""

import sys

from gofish_train.config import TrainConfig, load_config
from gofish_train.exploit import train_responder
from gofish_train.export import save_policy, to_policy
from gofish_train.networks import policy
from gofish_train.networks.policy import SharedPolicy
from gofish_train.run.result import Run
from gofish_train.training import train
from gofish_train.vec_env import GoFishVecEnv

__all__ = [
    "GoFishVecEnv",
    "Run",
    "SharedPolicy",
    "TrainConfig",
    "load_config",
    "save_policy",
    "to_policy",
    "train",
    "train_responder",
]

# Stored Stable-Baselines3 zips name `SharedPolicy` under this path too.
sys.modules[f"{__name__}.policy"] = policy
