"""A user's own function as a policy."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from gofish_env import Encoding, Policy, Rules, Views
from gofish_env.arrays import Array
from gofish_env.checks import Refusal
from gofish_env.observations import DEFAULT_HISTORY_LENGTH

Chooser = Callable[[Array, Array], ArrayLike]


class FunctionPolicy(Policy):
    def __init__(self, function: Chooser, observation: str, history_length: int) -> None:
        self._function = function
        self._encoding = Encoding(Rules(), observation, history_length)
        self.needs_log, self.asks_read = self._encoding.needs_log, self._encoding.asks_read

    def act_batch(self, views: Views, rng: np.random.Generator) -> Array:
        encoding = self._encoding
        if encoding.rules != views.rules:
            encoding = self._encoding = Encoding(
                views.rules, encoding.name, encoding.history_length
            )
        return np.asarray(self._function(encoding.encode(views), views.action_mask))


def from_function(
    function: Chooser,
    observation: str = "memory",
    *,
    history_length: int = DEFAULT_HISTORY_LENGTH,
    name: str | None = None,
) -> Policy:
    """A policy from `function(observations, masks) -> actions`, which works on whole batches."""
    if not callable(function):
        raise Refusal(f"from_function needs a function, not {function!r}.")
    policy = FunctionPolicy(function, observation, history_length)
    policy.name = name or getattr(function, "__name__", "function")
    return policy
