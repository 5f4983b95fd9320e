"""How each bot rates an ask. Results are quoted against these bots, so their play is frozen."""

from __future__ import annotations

import numpy as np

from gofish_agents.choice import pick_best
from gofish_env.engine.jit import kernel
from gofish_env.engine.memory import chance_of_holding
from gofish_env.engine.play import can_be_asked, seat_after
from gofish_env.engine.state import Array, Record

RANDOM, EASY, MEDIUM, HARD, TIPS = range(5)
EASY_MEMORY = 5


@kernel
def easy_score(table: Record, target: int, rank: int) -> float:
    """Ask for what the target asked for a moment ago, unless it has lost it since."""
    remembered = 0 < table.ask_age[target, rank] <= EASY_MEMORY
    return 1.0 if remembered and table.known[target, rank] > 0 else 0.0


@kernel
def medium_score(table: Record, target: int, rank: int) -> float:
    """Ask for a card that is known to be there, however long ago it was shown."""
    return 1.0 if table.known[target, rank] > 0 else 0.0


@kernel
def hard_score(table: Record, hand: Array, target: int, rank: int, weights: Array) -> float:
    """A weighted sum: `HardWeights` says what each term is."""
    likely, certain, closeness, close_odds, gives_away, exposes = weights
    odds = chance_of_holding(table, hand, int(table.mover), target, rank)
    near_book = hand[rank] / (table.suits - 1)
    score = likely * odds + closeness * near_book + close_odds * odds * near_book
    if odds == 1.0:
        score += certain
    elif table.known[table.mover, rank] == 0:
        score += gives_away + exposes * near_book
    return score


@kernel
def tips_score(table: Record, hand: Array, target: int, rank: int, followed: Array) -> float:
    """The five table tips. Each outweighs all the later ones together."""
    known_there = table.known[target, rank] > 0
    could_be_there = known_there or table.could[target, rank] > 0
    return (
        followed[0] * 8 * known_there
        + followed[1] * 4 * could_be_there
        + followed[2] * 2 * (hand[rank] == 1)
        + followed[3] * (table.known[table.mover, rank] > 0)
        + followed[4] * table.hand_sizes[target] / (table.ranks * table.suits)
    )


@kernel
def score_asks(table: Record, hand: Array, style: int, weights: Array, scores: Array) -> None:
    """Rate every action of the mover, whose `hand` this is; illegal ones get -inf."""
    for action in range(len(scores)):
        scores[action] = -np.inf
    for offset in range(table.players - 1):
        if not can_be_asked(table, offset):
            continue
        target = seat_after(table, table.mover, offset + 1)
        row = scores[offset * table.ranks :]
        if style == RANDOM:
            for rank in range(table.ranks):
                row[rank] = 0.0 if hand[rank] else -np.inf
            continue
        for rank in range(table.ranks):
            if hand[rank] == 0:
                continue
            if style == EASY:
                row[rank] = easy_score(table, target, rank)
            elif style == MEDIUM:
                row[rank] = medium_score(table, target, rank)
            elif style == HARD:
                row[rank] = hard_score(table, hand, target, rank, weights)
            else:
                row[rank] = tips_score(table, hand, target, rank, weights)


@kernel
def score_views(views: Array, style: int, weights: Array, scores: Array) -> None:
    for row in range(len(views)):
        score_asks(views[row].table, views[row].hand, style, weights, scores[row])


@kernel
def choose_asks(
    views: Array, style: int, weights: Array, uniforms: Array, scratch: Array, actions: Array
) -> None:
    for row in range(len(views)):
        score_asks(views[row].table, views[row].hand, style, weights, scratch)
        actions[row] = pick_best(scratch, uniforms[row])
