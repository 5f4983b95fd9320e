"""Training with Stable-Baselines3. The only package that imports torch, and only when it must."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from gofish_train.config import TrainConfig, load_config
from gofish_train.run.result import Run

if TYPE_CHECKING:
    from gofish_train.exploit import train_responder
    from gofish_train.export import save_policy, to_policy
    from gofish_train.networks.policy import SharedPolicy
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

_NEED_TORCH = {
    "GoFishVecEnv": "vec_env",
    "SharedPolicy": "networks.policy",
    "save_policy": "export",
    "to_policy": "export",
    "train": "training",
    "train_responder": "exploit",
}


def __getattr__(name: str) -> Any:
    if name not in _NEED_TORCH:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_NEED_TORCH[name]}"), name)


def __dir__() -> list[str]:
    return [*globals(), *_NEED_TORCH]
