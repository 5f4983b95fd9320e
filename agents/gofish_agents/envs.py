"""Entry points of the registered Gymnasium id, which takes opponents by name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gofish_agents.loading import PolicyLike, load, split_names
from gofish_env import GoFishEnv, GoFishVectorEnv, Policy

Opponents = PolicyLike | Sequence[PolicyLike]


def load_pool(opponents: Opponents) -> list[Policy]:
    if isinstance(opponents, str):
        opponents = split_names(opponents)
    pool: Any = opponents if isinstance(opponents, list | tuple) else [opponents]
    return [load(opponent) for opponent in pool]


def make_env(opponents: Opponents = "hard", **settings: Any) -> GoFishEnv:
    return GoFishEnv(load_pool(opponents), **settings)


def make_vector_env(
    num_envs: int, opponents: Opponents = "hard", **settings: Any
) -> GoFishVectorEnv:
    return GoFishVectorEnv(num_envs, load_pool(opponents), **settings)


# gymnasium.make reads the render modes from the entry point.
vars(make_env)["metadata"] = GoFishEnv.metadata
