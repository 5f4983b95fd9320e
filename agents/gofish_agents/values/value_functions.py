"""What a position is worth to each seat, with all hands open."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from gofish_agents.action_selection import softmax
from gofish_agents.neural.shipped import shipped_network
from gofish_agents.values import branches
from gofish_agents.values.decided import keep_within, share_bounds
from gofish_env import Game, GameBatch, Refusal, Rules
from gofish_env.kernel_api import batch_from_states, batch_states
from gofish_env.rule_support import RULES_V1, require_supported
from gofish_env.rules import MAX_RANKS
from gofish_env.utils.arrays import Array

VALUE_NETWORK, CRITIC = "values-v1", "critic-v1"
_GAMES_AT_ONCE = 1020

#: From a batch of games in play to each seat's chance of winning, as [game, seat].
ValueFunction: TypeAlias = Callable[[GameBatch], ArrayLike]


def critic_inputs(batch: GameBatch) -> tuple[Array, Array, Array]:
    """[game, place]: the seats from the mover's on. Then the mover's observation, and the hands in
    that order."""
    players, games = batch.rules.players, np.arange(len(batch))[:, np.newaxis]
    seats = (batch.movers[:, np.newaxis] + np.arange(players)) % players
    return seats, batch.observe()[0], batch.hands[games, seats].astype(np.float32)


def win_chances(games: GameBatch | Game) -> Array:
    """Estimate each seat's chance of winning, with all hands open and the pond's order unknown.

    One value network gives it at any table. It was fitted to games between players of every
    strength. It sees every hand, so it is for analysis and for critics, never for a policy.

    A chance is an expected win share, so a tie counts in part. What the books already decide is
    exact: a seat that cannot catch up has 0, one that cannot be caught has 1, and one that can at
    best tie has at most its share of that tie.

    Args:
        games: A `GameBatch` with any observation, or one `Game`.

    Returns:
        A float array of shape `(games, players)`, with one row for a `Game`. Each row sums to 1.
            That of a game that is over has its win shares.

    Raises:
        Refusal: If `games` is neither of those.

    Examples:
        >>> from gofish_agents import win_chances
        >>> from gofish_env import Game, Rules
        >>> chances = win_chances(Game(Rules(players=5), seed=0))
        >>> chances.shape, round(float(chances.sum()), 6)
        ((1, 5), 1.0)
    """
    if not isinstance(games, GameBatch | Game):
        raise Refusal(f"win_chances takes a GameBatch or a Game, not {type(games).__name__}.")
    return _chances(VALUE_NETWORK, games)


def critic_chances(games: GameBatch) -> Array:
    """If every seat plays on as `master` would. This rates asks: `win_chances` expects careless
    play too, and so charges for the patient asks of a strong player."""
    return _chances(CRITIC, games)


def _chances(weights: str, games: GameBatch | Game) -> Array:
    rules, states = games.rules, batch_states(games)
    require_supported("the value network", RULES_V1, rules)
    network, chances = shipped_network(weights, rules), np.empty((len(states), rules.players))
    for start in range(0, len(states), _GAMES_AT_ONCE):
        batch = batch_from_states(rules, states[start : start + _GAMES_AT_ONCE])
        some, (seats, *inputs) = chances[start : start + len(batch)], critic_inputs(batch)
        np.put_along_axis(some, seats, softmax(network.forward(*inputs).astype(np.float64)), 1)
    return keep_within(chances, *share_bounds(rules, states))


def values_to_adjust(adjust: bool | ValueFunction) -> ValueFunction | None:
    """What an `adjust` argument asks for."""
    if callable(adjust):
        return adjust
    if not isinstance(adjust, bool | np.bool_):
        raise Refusal(f"adjust must be True, False or a value function, not {adjust!r}.")
    return win_chances if adjust else None


def chances_by(values: ValueFunction, rules: Rules, states: Array) -> Array:
    """[game, seat]: by `values`, or exactly where a seat's win share is decided."""
    chances, most = share_bounds(rules, states)
    undecided = chances < most
    if len(live := np.flatnonzero(undecided.any(axis=1))):
        positions = states.take(live)
        branches.sort_ponds(positions, np.empty(MAX_RANKS, np.int64))
        given = np.asarray(values(batch_from_states(rules, positions)))
        if given.shape != (wanted := (len(live), rules.players)):
            raise Refusal(f"a value function must give shape {wanted}, not {given.shape}.")
        if given.dtype.kind not in "biuf" or not np.isfinite(given).all():
            raise Refusal("a value function must give finite numbers.")
        chances[live] = np.where(undecided[live], given, chances[live])
    return chances
