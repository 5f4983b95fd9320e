"""The wrappers between an SB3 model and the game: each is known to be harmless, or refused."""

from collections.abc import Collection
from typing import Any

import gymnasium
import numpy as np
from gymnasium import wrappers
from gymnasium.vector import VectorEnv
from pettingzoo import AECEnv, ParallelEnv
from sb3_contrib.common.wrappers import ActionMasker
from stable_baselines3.common import vec_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecEnv, VecNormalize

from gofish_agents import load
from gofish_env import Encoding, GoFishEnv, Refusal, Rules, sample_actions
from gofish_env.signatures import observation_signature, played_positions, same_signature

_BATCHED = (VecEnv, VectorEnv)
_SINGLE = (gymnasium.Env, AECEnv, ParallelEnv)
_OUR_PACKAGES = ("gofish_env", "gofish_agents", "gofish_train")
_PLAYING_METHODS = (
    *("reset", "step", "step_async", "step_wait", "action_masks", "env_method"),
    *("normalize_obs", "_normalize_obs"),
)
# A subclass is known too, if it overrides none of `_PLAYING_METHODS`. `SubprocVecEnv` is not
# here, since the wrappers in its workers cannot be seen.
_KNOWN_KINDS = (
    *(gymnasium.Wrapper, gymnasium.RewardWrapper, wrappers.NormalizeReward, wrappers.TimeLimit),
    *(wrappers.OrderEnforcing, wrappers.PassiveEnvChecker, wrappers.RecordEpisodeStatistics),
    *(wrappers.RecordVideo, wrappers.RenderCollection, wrappers.HumanRendering, Monitor),
    *(DummyVecEnv, VecNormalize, vec_env.VecCheckNan, vec_env.VecMonitor, vec_env.VecVideoRecorder),
)
# By name, since SuperSuit is no dependency. These make an SB3 batch of a table's seats.
_SUPERSUIT_BATCHES = ("SB3VecEnvWrapper", "ConcatVecEnv", "MarkovVectorEnv")
_ASKS_TO_COMPARE_MASKS = 256


def checked_layers(env: VecEnv, encoding: Encoding, harmless: Collection[str]) -> list[Any]:
    """Its outer layers, if `env` shows the model what `encoding` gives and plays its asks."""
    outer = _layers_of(env)
    last = outer[-1]
    joined = last.envs if isinstance(last, DummyVecEnv) else vars(last).get("vec_envs", [])
    layers = outer + [layer for each in joined for layer in _layers_of(each)]
    for layer in layers:
        # Not `getattr`, which a wrapper passes on with a warning.
        if "encoding" in dir(layer) and isinstance(layer.encoding, Encoding):
            require_encoding(encoding, layer.encoding, "the model's environment")
    unknown = {
        name: None
        for layer in layers
        if (name := type(layer).__name__) not in harmless and not _is_known(layer, encoding.rules)
    }
    if unknown:
        unseen = " The wrappers and the observation in its workers cannot be checked."
        raise Refusal(
            f"cannot export through {', '.join(unknown)}: a policy file holds no wrapper but "
            "VecNormalize. If the observations, masks and actions pass through unchanged, say so "
            f"with harmless={list(unknown)}. Otherwise make the change in an observation of your "
            "own, or in a features extractor." + unseen * isinstance(last, vec_env.SubprocVecEnv)
        )
    return outer


def require_encoding(given: Encoding, own: Encoding, owner: str) -> None:
    """Refuse unless `given` observes as `own` does. The other rules may differ, for a transfer."""
    if (given.rules.players, given.rules.ranks) != (own.rules.players, own.rules.ranks):
        raise Refusal(f"{owner} has the rules ({own.rules}), not ({given.rules}).")
    if given == own:
        return
    if given.function is None or own.function is None:
        views = played_positions(given.rules)
        alike = np.array_equal(given.encode(views), own.encode(views))
    else:  # a function may have a twin, as in a worker, and may be noisy
        twin = Encoding(given.rules, own.observation)
        alike = same_signature(observation_signature(given), observation_signature(twin))
    if not alike:
        raise Refusal(f"{owner} observes by {own!r}, not by {given!r}.")


def _layers_of(env: Any) -> list[Any]:
    """`env` and all that it wraps, down to a game or to a batch of several environments."""
    layers = [env]
    while True:
        attributes = vars(layers[-1])
        # SuperSuit makes a batch of the seats of one `par_env`.
        batched = isinstance(layers[-1], _BATCHED) and "par_env" not in attributes
        kinds = _BATCHED if batched else _SINGLE
        held = [attributes.get("venv"), attributes.get("env"), *attributes.values()]
        inner = [each for each in held if isinstance(each, kinds) and each not in layers]
        if not inner:
            return layers
        layers.append(inner[0])


def _is_known(layer: Any, rules: Rules) -> bool:
    """Whether its code is known to pass observations, masks and actions on, or to normalise."""
    kind, package = type(layer), type(layer).__module__.partition(".")[0]
    if any(name in vars(layer) for name in _PLAYING_METHODS):
        return False
    if kind is ActionMasker:
        return _gives_legal_asks(layer, rules)
    if package in _OUR_PACKAGES or (package == "supersuit" and kind.__name__ in _SUPERSUIT_BATCHES):
        return True
    return any(
        all(getattr(kind, name, None) is getattr(known, name, None) for name in _PLAYING_METHODS)
        for known in _KNOWN_KINDS
    )


def _gives_legal_asks(masker: ActionMasker, rules: Rules) -> bool:
    """Whether its function, given a plain environment, returns that environment's own mask."""
    mask_of = vars(masker)["_action_mask_fn"]
    env, rng = GoFishEnv(load("random"), rules=rules), np.random.default_rng(0)
    env.reset(seed=0)
    for _ in range(_ASKS_TO_COMPARE_MASKS):
        legal = env.action_masks() != 0
        try:
            if not np.array_equal(np.asarray(mask_of(env)) != 0, legal):
                return False
        except Exception:  # it reads what only the user's own wrappers have
            return False
        if any(env.step(sample_actions([legal], rng)[0])[2:4]):
            env.reset()
    return True
