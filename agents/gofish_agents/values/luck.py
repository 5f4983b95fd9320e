"""How much of a result was luck: the idea of AIVAT (arXiv 1612.06915).

Wherever chance decides, luck is the value of what came less the mean value of what could have
come. That has a mean of zero whatever the values and whoever plays, so taking it from a result
leaves the expected result as it is. Good values make what is left vary far less.
"""

from collections.abc import Sequence

import numpy as np

from gofish_agents.loading import is_built_in
from gofish_agents.records.games import NO_LOG, Games
from gofish_agents.search import SearchPolicy
from gofish_agents.values import branches
from gofish_agents.values.value_functions import ValueFunction, chances_by
from gofish_agents.worker_pool import check_stopped
from gofish_env import GameBatch, Policy, RecurrentPolicy
from gofish_env.engine.state import GAME, MAX_CARDS
from gofish_env.kernel_api import batch_states
from gofish_env.rules import MAX_RANKS
from gofish_env.utils.arrays import Array

BLACK_BOX = -1
_ASKS_AT_ONCE = 512
# Odd, so that the cuts of a deck deal its cards to every seat in turn.
_CARDS_BETWEEN_CUTS = 3
# Asks that are less likely than this share of the likeliest cost time and explain little.
_WORTH_VALUING = 0.1


def has_known_odds(policy: Policy) -> bool:
    """Wrong probabilities would bias a score, so a user's own code is not taken at its word.
    Those of `search` cost more than they save."""
    return is_built_in(policy) and not isinstance(policy, SearchPolicy | RecurrentPolicy)


def luck_of_deals(games: Games, values: ValueFunction) -> Array:
    """[game, seat]. It sums to nothing over a deal that is played from every seat."""
    chances = []
    for cut in range(0, games.rules.deck_size, _CARDS_BETWEEN_CUTS):
        dealt = games._replace(decks=np.roll(games.decks, cut, axis=1)).deal()
        chances.append(chances_by(values, games.rules, batch_states(dealt)))
    return chances[0] - np.mean(chances, axis=0)


def luck_of_play(
    games: Games,
    values: ValueFunction,
    policies: Sequence[Policy] = (),
    lineups: Array | None = None,
) -> Array:
    """[game, seat]: the luck of the draws, and of the asks of `policies` with known odds.

    `lineups[game, seat]` is an index into `policies`, or BLACK_BOX.
    """
    known = {place: policy for place, policy in enumerate(policies) if has_known_odds(policy)}
    batch = games.deal(keep_log=any(policy.needs_log for policy in known.values()))
    luck = np.zeros((len(batch), games.rules.players))
    for live, actions in games.steps(batch):
        check_stopped()
        if not known and not batch.pond_sizes[live].any():
            break  # nothing is left to chance, however long a stall goes on
        odds = np.zeros((len(live), games.rules.num_actions))
        odds[np.arange(len(live)), actions] = 1.0
        if lineups is not None:
            places = lineups[live, batch.movers[live]]
            for place, policy in known.items():
                if len(rows := np.flatnonzero(places == place)):
                    odds[rows] = policy.probabilities(batch.views(live[rows]))
        luck[live] += _luck_of_step(batch, live, actions, odds, values)
    return luck


def _luck_of_step(
    batch: GameBatch, games: Array, actions: Array, odds: Array, values: ValueFunction
) -> Array:
    """An ask that is not worth valuing counts as the mean of those that are, so as no luck."""
    odds = odds * (odds >= _WORTH_VALUING * odds.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    made = np.arange(odds.shape[1]) == actions[:, np.newaxis]
    was_drawn = (odds[made] > 0) & (odds[made] < 1)
    rows, asks = np.nonzero(made | (odds > 0) & was_drawn[:, np.newaxis])
    came, expected = _value_asks(batch, games[rows], asks, was_drawn[rows], values)
    # With one ask to a game, this is what came less what was expected of that ask.
    weights = np.where(was_drawn[rows], odds[rows, asks], 1.0)[:, np.newaxis]
    return came[made[rows, asks]] - _sum_by(rows, weights * expected)


def _value_asks(
    batch: GameBatch, games: Array, actions: Array, wanted: Array, values: ValueFunction
) -> tuple[Array, Array]:
    """[ask, seat]: the value after the cards that lie on top, and the mean over all draws.

    Both are left at 0 for an ask with one outcome, unless it is `wanted`.
    """
    room = min(len(games), _ASKS_AT_ONCE) * MAX_CARDS
    outcomes, origins, chances = np.empty(room, GAME), np.empty(room, np.int64), np.empty(room)
    came, expected = [], []
    for start in range(0, len(games), _ASKS_AT_ONCE):
        some = slice(start, start + _ASKS_AT_ONCE)
        count = branches.write_draws(
            *(batch_states(batch), NO_LOG, games[some], actions[some]),
            *(np.empty(MAX_RANKS, np.int64), outcomes, origins, chances),
        )
        asks, worth = origins[:count], np.zeros((count, batch.rules.players))
        valued = np.flatnonzero((wanted[some] | (np.bincount(asks) > 1))[asks])
        worth[valued] = chances_by(values, batch.rules, outcomes.take(valued))
        came.append(worth[_firsts(asks)])
        expected.append(_sum_by(asks, worth * chances[:count, np.newaxis]))
    return np.vstack(came), np.vstack(expected)


def _firsts(groups: Array) -> Array:
    return np.flatnonzero(np.diff(groups, prepend=-1))


def _sum_by(groups: Array, rows: Array) -> Array:
    """`groups` rises from 0 and skips no number."""
    return np.add.reduceat(rows, _firsts(groups))
