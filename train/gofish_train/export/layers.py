"""An SB3 environment taken apart: its wrappers, from the model's side down to the game."""

from __future__ import annotations

from typing import Any

import gymnasium
from gymnasium import wrappers
from gymnasium.vector import VectorEnv
from pettingzoo import AECEnv, ParallelEnv
from stable_baselines3.common import vec_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecNormalize

from gofish_env import Game, GameBatch, GoFishEnv, GoFishVectorEnv, Views
from gofish_env.envs.aec import GoFishAEC
from gofish_env.envs.parallel import GoFishParallel
from gofish_train.vec_env import GoFishVecEnv

RECORDERS = (wrappers.RecordVideo, vec_env.VecVideoRecorder)
_BATCHED = (VecEnv, VectorEnv)
_SINGLE = (gymnasium.Env, AECEnv, ParallelEnv)
_OUR_PACKAGES = ("gofish_env", "gofish_train")
_PLAYING_METHODS = ("reset", "step", "step_async", "step_wait", "action_masks", "env_method")
_KNOWN_KINDS = (
    *RECORDERS,
    *(gymnasium.RewardWrapper, gymnasium.Wrapper, Monitor, wrappers.RecordEpisodeStatistics),
    *(wrappers.OrderEnforcing, wrappers.PassiveEnvChecker, wrappers.TimeLimit),
    *(DummyVecEnv, vec_env.SubprocVecEnv, vec_env.VecCheckNan, vec_env.VecMonitor, VecNormalize),
)


def layers_of(env: Any) -> list[Any]:
    """`env` and all that it wraps, down to a game or to a batch of several environments."""
    layers = [env]
    while not is_ours(layers[-1]):
        attributes = vars(layers[-1])
        # SuperSuit makes a batch of the seats of one `par_env`.
        batched = isinstance(layers[-1], _BATCHED) and "par_env" not in attributes
        kinds = _BATCHED if batched else _SINGLE
        held = [attributes.get("venv"), attributes.get("env"), *attributes.values()]
        inner = [each for each in held if isinstance(each, kinds) and each not in layers]
        if not inner:
            break
        layers.append(inner[0])
    return layers


def routes_of(env: VecEnv) -> list[list[Any]]:
    """The layers between the model and each base, in the order of the batch's rows."""
    outer = layers_of(env)
    last = outer[-1]
    joined = last.envs if isinstance(last, DummyVecEnv) else vars(last).get("vec_envs", [])
    return [outer + layers_of(each) for each in joined] or [outer]


def is_ours(layer: Any) -> bool:
    """Whether it is one of this library's environments, and no user's subclass of one."""
    return type(layer).__module__.partition(".")[0] in _OUR_PACKAGES


def is_known(layer: Any) -> bool:
    """Whether its code is known to pass observations, masks and actions on, or to normalise."""
    methods = (*_PLAYING_METHODS, "normalize_obs", "_normalize_obs")
    if any(name in vars(layer) for name in methods):
        return False
    return is_ours(layer) or any(
        all(getattr(type(layer), name, None) is getattr(kind, name, None) for name in methods)
        for kind in _KNOWN_KINDS
    )


def normalizes(layer: Any) -> bool:
    return isinstance(layer, VecNormalize) and layer.norm_obs


def views_in(base: Any) -> Views | None:
    """The positions in which an environment waits for its asks, where it shows them."""
    if isinstance(base, GoFishEnv | GoFishVecEnv | GoFishVectorEnv):
        return base.views()
    if isinstance(base, GoFishParallel):
        return Views.stack([base.game.view(seat) for seat in range(base.rules.players)])
    held = [base.game] if isinstance(base, GoFishAEC) else vars(base).values()
    match [each for each in held if isinstance(each, Game | GameBatch)]:
        case [Game() as game] if not isinstance(base, _BATCHED):
            return Views.stack([game.view(game.mover)])
        case [GameBatch() as batch] if len(batch) == vars(base).get("num_envs", 1):
            return batch.views()
    return None
