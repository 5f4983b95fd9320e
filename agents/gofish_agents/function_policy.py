"""A user's own function as a policy."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gofish_env import Encoding, Policy, RecurrentPolicy, Rules, Views
from gofish_env.envs.task_encodings import spell_encoding, task_encoding
from gofish_env.observations import DEFAULT_HISTORY_LENGTH, ENCODINGS, ObservationLike, asks_read_by
from gofish_env.policy import ObservationPolicy
from gofish_env.rules import same_game
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import Refusal, whole_number
from gofish_env.utils.user_code import own_function


class FunctionPolicy(ObservationPolicy):
    def __init__(
        self,
        function: Callable[..., Any],
        observation: ObservationLike,
        history_length: int,
        every_ask: bool = False,
    ) -> None:
        self._function, self._settings = function, (observation, history_length, every_ask)
        # A user's function may suit one table only, so it waits to be seated.
        self._encoding: Encoding | None = None
        own = own_function("observation", observation, ENCODINGS)
        self.asks_read = self.encoding_at(Rules()).asks_read if own is None else asks_read_by(own)
        self.needs_log = self.asks_read != 0

    def check_rules(self, rules: Rules) -> None:
        if self.rules is not None and not same_game(rules, self.rules):
            raise Refusal(f"{self.name} was made for ({self.rules}) and cannot play ({rules}).")

    def encoding_at(self, rules: Rules) -> Encoding:
        encoding = self._encoding
        if encoding is None or encoding.rules != rules:
            encoding = self._encoding = Encoding(rules, *self._settings)
        return encoding

    def act_on_observations(
        self, observations: Array, masks: Array, state: Array | None, rng: np.random.Generator
    ) -> Any:
        try:
            return self._function(observations, masks, *() if state is None else [state])
        except Exception as error:
            given = self._encoding and spell_encoding(self._encoding)
            error.add_note(f"{self.name} was given the observation {given}.")
            raise

    def act_batch(self, views: Views, rng: np.random.Generator) -> Array:
        return np.asarray(self.act_on_observations(*self._observe(views), None, rng))


class RecurrentFunctionPolicy(RecurrentPolicy, FunctionPolicy):
    state_shape: tuple[int, ...]

    def initial_state(self, count: int) -> Array:
        return np.zeros((count, *self.state_shape), np.float32)

    def act_with_state(self, views: Views, state: Array, rng: np.random.Generator) -> Any:
        return self.act_on_observations(*self._observe(views), state, rng)


def from_function(
    function: Callable[..., Any],
    observation: ObservationLike | None = None,
    *,
    history_length: int | None = None,
    task: str | None = None,
    state_shape: Sequence[int] | None = None,
    name: str | None = None,
) -> Policy:
    """Make a policy of a function that works on whole batches of observations.

    Args:
        function: Takes `observations[view, value]` and `masks[view, action]`, and returns one legal
            action for each view, as integers.
        observation: A built-in observation's name, by default `"memory"`, or your own function.
        history_length: The asks in a `history` or `since_last` observation, 32 by default.
        task: The id of a task, which gives the rules and the observation. `benchmark` and
            `evaluate` then call the function on every step of the task's environment, which
            replaces an illegal ask with a random one. The result counts those.
        state_shape: The shape of one game's state. The function then takes a float32
            `state[view, ...]` as well, and returns the actions and the next state. The state is
            zeros at the start of an episode.
        name: What reports and records call it. The default is the function's name.

    Returns:
        The policy.

    Raises:
        Refusal: If `function` cannot be called, there is no such observation or task, or a setting
            differs from the task's.

    Examples:
        >>> from gofish_agents import evaluate, from_function
        >>> def first_legal(observations, masks):
        ...     return masks.argmax(axis=1)
        >>> evaluate(from_function(first_legal), "random", games=10).policy
        'first_legal'
    """
    if not callable(function):
        raise Refusal(f"from_function needs a function, not {function!r}.")
    kind = FunctionPolicy if state_shape is None else RecurrentFunctionPolicy
    if task is None:
        length = DEFAULT_HISTORY_LENGTH if history_length is None else history_length
        policy = kind(function, "memory" if observation is None else observation, length)
    else:
        own = task_encoding(task, observation=observation, history_length=history_length)
        policy = kind(function, own.name, own.history_length, own.every_ask)
        policy.rules, policy.masked = own.rules, False
        policy.needs_every_ask = own.every_ask and state_shape is not None
    if isinstance(policy, RecurrentFunctionPolicy):
        sides: Any = state_shape if isinstance(state_shape, Sequence) else [state_shape]
        policy.state_shape = tuple(whole_number("a side of state_shape", n, 1) for n in sides)
    policy.name = name or getattr(function, "__name__", "function")
    return policy
