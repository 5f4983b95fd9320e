"""The state of recurrent policies, kept by whoever seats them."""

from typing import Any

import numpy as np

from gofish_env.policy import Policy, RecurrentPolicy
from gofish_env.utils.arrays import Array, OwnsArrays
from gofish_env.utils.checks import Refusal
from gofish_env.views import Views


class SeatStates(OwnsArrays):
    """One policy's state for each seat of `size` games.

    A seat that has not yet asked starts afresh, so a new deal needs no word from the caller.
    """

    def __init__(self, policy: RecurrentPolicy, size: int, players: int) -> None:
        self.policy = policy
        row = initial_state(policy, 1)
        self._rows = np.zeros((size, players, *row.shape[1:]), row.dtype)

    def act(self, games: Array, views: Views, rng: np.random.Generator) -> Any:
        """The policy's actions, unchecked, for the movers of `games`, whose `views` these are."""
        seats = views.seat
        state = self._rows[games, seats]
        ages = views._states["public"]["ask_age"][np.arange(len(games)), seats]
        fresh = np.flatnonzero(
            views.asks == 0 if self.policy.needs_every_ask else ~ages.any(axis=1)
        )
        if len(fresh):
            state[fresh] = _like(state[fresh], self.policy.initial_state(len(fresh)), self.policy)
        actions, self._rows[games, seats] = act_with_state(self.policy, views, state, rng)
        return actions


def initial_state(policy: RecurrentPolicy, count: int) -> Array:
    """`policy.initial_state`, checked."""
    state = policy.initial_state(count)
    if isinstance(state, tuple) or np.shape(state)[:1] != (count,):
        found = "a tuple" if isinstance(state, tuple) else f"shape {np.shape(state)}"
        raise Refusal(
            f'initial_state({count}) of policy "{policy.name}" must return one array '
            f"of shape ({count}, ...), not {found}."
        )
    return np.asarray(state)


def act_with_state(
    policy: RecurrentPolicy, views: Views, state: Array, rng: np.random.Generator
) -> tuple[Any, Array]:
    """`policy.act_with_state`, with the new state checked. The policy may write over `state`."""
    return checked_answer(policy, policy.act_with_state(views, state, rng), state)


def checked_answer(policy: Policy, answer: Any, state: Array) -> tuple[Any, Array]:
    if not isinstance(answer, tuple | list) or len(answer) != 2:
        raise Refusal(
            f'policy "{policy.name}" must return (actions, state), not {type(answer).__name__}.'
        )
    return answer[0], _like(state, answer[1], policy)


def _like(model: Array, returned: Any, policy: Policy) -> Array:
    state = np.asarray(returned)
    if state.shape != model.shape or not np.can_cast(state.dtype, model.dtype, "same_kind"):
        raise Refusal(
            f'policy "{policy.name}" returned a state of {state.dtype} {state.shape}, '
            f"where its initial_state makes that {model.dtype} {model.shape}."
        )
    return state
