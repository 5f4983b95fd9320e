"""Entry points of the registered Gymnasium ids, which take opponents by name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

from gofish_agents.loading import PolicyLike, load
from gofish_agents.mixture import read_opponents
from gofish_env import GoFishEnv, GoFishTextEnv, GoFishVectorEnv, Policy
from gofish_env.envs.opponents import HasOpponents

Opponents = PolicyLike | Sequence[PolicyLike]
Env = TypeVar("Env", bound=HasOpponents)


def load_pool(opponents: Opponents) -> list[Policy]:
    return list(map(load, read_opponents(opponents)))


def _taking_names(env: Env) -> Env:
    env._seat_batch.load = load_pool  # noqa: SLF001
    return env


def make_env(opponents: Opponents = "hard", **settings: Any) -> GoFishEnv:
    return _taking_names(GoFishEnv(load_pool(opponents), **settings))


def make_text_env(opponents: Opponents = "hard", **settings: Any) -> GoFishTextEnv:
    return _taking_names(GoFishTextEnv(load_pool(opponents), **settings))


def make_vector_env(
    num_envs: int, opponents: Opponents = "hard", **settings: Any
) -> GoFishVectorEnv:
    return _taking_names(GoFishVectorEnv(num_envs, load_pool(opponents), **settings))


# gymnasium.make reads the render modes from the entry point.
vars(make_env)["metadata"] = vars(make_text_env)["metadata"] = GoFishEnv.metadata
