"""Entry points of the registered Gymnasium ids, which take opponents by name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gofish_agents.loading import PolicyLike, load
from gofish_agents.mixture import read_opponents
from gofish_env import GoFishEnv, GoFishTextEnv, GoFishVectorEnv, Policy

Opponents = PolicyLike | Sequence[PolicyLike]


def load_pool(opponents: Opponents) -> list[Policy]:
    return list(map(load, read_opponents(opponents)))


def make_env(opponents: Opponents = "hard", **settings: Any) -> GoFishEnv:
    return GoFishEnv(opponents, load=load_pool, **settings)


def make_text_env(opponents: Opponents = "hard", **settings: Any) -> GoFishTextEnv:
    return GoFishTextEnv(opponents, load=load_pool, **settings)


def make_vector_env(
    num_envs: int, opponents: Opponents = "hard", **settings: Any
) -> GoFishVectorEnv:
    return GoFishVectorEnv(num_envs, opponents, load=load_pool, **settings)


# gymnasium.make reads the render modes from the entry point.
vars(make_env)["metadata"] = vars(make_text_env)["metadata"] = GoFishEnv.metadata
