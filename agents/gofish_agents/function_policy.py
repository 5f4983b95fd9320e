"""A user's own function as a policy."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from gofish_env import Encoding, Policy, Rules, Views
from gofish_env.observations import DEFAULT_HISTORY_LENGTH, ENCODINGS, ObservationLike, asks_read_by
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import Refusal
from gofish_env.utils.user_code import own_function

Chooser = Callable[[Array, Array], ArrayLike]


class FunctionPolicy(Policy):
    def __init__(
        self, function: Chooser, observation: ObservationLike, history_length: int
    ) -> None:
        self._function = function
        self.observation, self.history_length = observation, history_length
        # A user's function may suit one table only, so it waits to be seated.
        self._encoding: Encoding | None = None
        own = own_function("observation", observation, ENCODINGS)
        self.asks_read = self._encoding_for(Rules()).asks_read if own is None else asks_read_by(own)
        self.needs_log = self.asks_read != 0

    def _encoding_for(self, rules: Rules) -> Encoding:
        encoding = self._encoding
        if encoding is None or encoding.rules != rules:
            encoding = self._encoding = Encoding(rules, self.observation, self.history_length)
        return encoding

    def act_batch(self, views: Views, rng: np.random.Generator) -> Array:
        observations = self._encoding_for(views.rules).encode(views)
        return np.asarray(self._function(observations, views.action_mask))


def from_function(
    function: Chooser,
    observation: ObservationLike = "memory",
    *,
    history_length: int = DEFAULT_HISTORY_LENGTH,
    name: str | None = None,
) -> Policy:
    """Make a policy of a function that works on whole batches of observations.

    Args:
        function: Takes `observations[view, value]` and `masks[view, action]`, and returns one legal
            action for each view, as integers.
        observation: A built-in observation's name, or a function of your own.
        history_length: The number of asks in a `history` or `since_last` observation.
        name: What reports and records call it. The default is the function's name.

    Returns:
        The policy.

    Raises:
        Refusal: If `function` cannot be called, or there is no such observation.

    Examples:
        >>> from gofish_agents import evaluate, from_function
        >>> def first_legal(observations, masks):
        ...     return masks.argmax(axis=1)
        >>> evaluate(from_function(first_legal), "random", games=10).policy
        'first_legal'
    """
    if not callable(function):
        raise Refusal(f"from_function needs a function, not {function!r}.")
    policy = FunctionPolicy(function, observation, history_length)
    policy.name = name or getattr(function, "__name__", "function")
    return policy
