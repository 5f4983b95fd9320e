"""The network's inputs, from a block of observations. The trainer's `Features` is the reference.

Ranks that look alike get one set of pairs between them, which counts for them all.
"""

from __future__ import annotations

from typing import Any, cast

import numpy as np

from gofish_agents.neural.shared.weights import GAME_FEATURES, HAND_FEATURES, PAIR_FEATURES
from gofish_env import Encoding
from gofish_env.engine.jit import kernel
from gofish_env.engine.layout import ABSENT
from gofish_env.engine.simd import bits, count_bits, load_some
from gofish_env.engine.state import Struct
from gofish_env.engine.tile import TILE_COLUMNS, TILE_ROWS
from gofish_env.rules import MAX_PLAYERS, MAX_RANKS
from gofish_env.utils.arrays import Array

# Fractions of the deck are small numbers; this brings a usual hand near 1.
SIZE_SCALE = 6.0
LATELY = 6
POND_STEPS = (1, 2, 4, 7, 11, 16, 24)

#: The games that are worked on together: few enough to stay in the processor's cache.
BLOCK = TILE_ROWS
MOST_ROWS = BLOCK * MAX_RANKS * (MAX_PLAYERS - 1)
#: The kinds of row in a block, of which `links[COUNTS]` has the numbers.
GAMES, OPPONENTS, RANKS, PAIRS = range(4)
#: The rows of `links`. The others lead from a row of one kind to a row of another.
COUNTS, SAME, PAIR_GAME, PAIR_OPPONENT, PAIR_RANK, OPPONENT_GAME, ACTION_PAIR = range(7)

# The start of the memory. Each row of features has a 1 before it, for the bias, as the hands have.
OVERALL_STEP, HANDS = GAME_FEATURES + MAX_PLAYERS, 1 + PAIR_FEATURES
PAIR_STEP = HANDS + 1 + HAND_FEATURES
ZEROS_AT, ONES_AT, COPIES_AT, OVERALL_AT, PAIRS_AT, INPUTS_END = np.cumsum(
    [0, TILE_COLUMNS, MOST_ROWS, MOST_ROWS, BLOCK * OVERALL_STEP, MOST_ROWS * PAIR_STEP]
).tolist()

_FIELDS = ("hand", "books", "hand_sizes", "pond_size", "known", "could", "recency", "chance")
_TABLE = np.dtype(
    [(name, "i8") for name in ("players", "ranks", "suits", *_FIELDS, "other_hands")]
    + [("sees_booked_asks", "f4")],
    align=True,
)
# Plain numbers would turn the arithmetic into float64.
_0, _1, _2, _4, _LATELY = cast("list[float]", np.array([0, 1, 2, 4, LATELY], np.float32))


def table_of(encoding: Encoding, with_hands: bool) -> Array:
    """The size of the game, and where each field starts in an observation, or ABSENT."""
    rules, layout = encoding.rules, encoding.layout
    starts = [layout[name].slice.start if name in layout else ABSENT for name in _FIELDS]
    hands = encoding.size if with_hands else ABSENT
    return np.array([(rules.players, rules.ranks, rules.suits, *starts, hands, 0)], _TABLE)


@kernel
def _at(row: Array, place: int) -> float:
    """Unsigned, which spares the test for an index that counts from the end."""
    return row[np.uint64(place)]


@kernel
def _unit(value: Any) -> float:
    return _0 if value < _0 else _1 if value > _1 else value


@kernel
def _sum(seen: Array, first: int, count: int, step: int) -> float:
    total = _0
    for nth in range(count):
        total += _at(seen, first + nth * step)
    return total


@kernel
def _read_overall(table: Struct, seen: Array, out: Array, leads: Array) -> None:
    players, ranks = table.players, table.ranks
    own_size = SIZE_SCALE * _at(seen, table.hand_sizes) - 1
    own_books = _sum(seen, table.books, ranks, 1) * 4 / ranks
    sizes, lead_sum, smallest, least_lead = 0.0, 0.0, np.inf, np.inf
    for seat in range(1, players):
        size = SIZE_SCALE * _at(seen, table.hand_sizes + seat) - 1
        lead = own_books - _sum(seen, table.books + seat * ranks, ranks, 1) * 4 / ranks
        sizes, lead_sum, leads[seat * PAIR_STEP] = sizes + size, lead_sum + lead, lead
        smallest, least_lead = min(smallest, size), min(least_lead, lead)
    pond = _at(seen, table.pond_size)
    out[0], out[1] = own_size, sizes / (players - 1)
    out[2], out[3], out[4] = own_books, lead_sum / (players - 1), least_lead
    out[5], out[6], out[7] = max(-2 * own_size, 0.0), max(-2 * smallest, 0.0), 4 * pond - 1
    cards = int(pond * ranks * table.suits + 0.5)
    for stage in range(len(POND_STEPS)):
        out[8 + stage] = (cards >= POND_STEPS[stage]) - 0.5
    for seat in range(1, players):
        out[GAME_FEATURES - 1 + seat] = ((cards % players == seat) - 1 / players) * 16 / (4 + cards)


@kernel
def _read_pair(table: Struct, seen: Array, rank: int, seat: int, booked: Any, out: Array) -> None:
    """All but what `read_block` takes from the overall features."""
    players, ranks, suits = table.players, table.ranks, np.float32(table.suits)
    hand, theirs, deck = (
        _at(seen, table.hand + rank),
        seat * ranks + rank,
        np.float32(ranks) * suits,
    )
    own_cards, cards = deck * _at(seen, table.hand_sizes), deck * _at(seen, table.hand_sizes + seat)
    out[0], out[1], out[2] = _unit(_4 * hand), _unit(_4 * hand - _1), _unit(_4 * hand - _2)
    out[3], out[4] = booked, _unit(_1 + suits * hand - own_cards)
    if players > 2:
        out[22], out[23] = 2 * (seat - 1) / (players - 2) - 1, SIZE_SCALE * cards / deck - 1
        out[28] = max(1.5 - cards / 2, 0.0)
    if table.chance != ABSENT:
        out[21] = _at(seen, table.chance + theirs - ranks)
    if table.other_hands != ABSENT:
        held = _at(seen, table.other_hands + theirs - ranks)
        elsewhere = _sum(seen, table.other_hands + rank, players - 1, ranks) - held
        out[HANDS], out[HANDS + 1] = _2 * held, np.ceil(held)
        out[HANDS + 2], out[HANDS + 3] = _2 * elsewhere, np.ceil(elsewhere)
    if table.known == ABSENT:
        return
    shown, known = _at(seen, table.known + rank), _at(seen, table.known + theirs)
    could, secret = _at(seen, table.could + theirs), _4 * hand if shown == 0 else _0
    heeded = _1 - booked * (_1 - table.sees_booked_asks)
    own_recency = heeded * _at(seen, table.recency + rank)
    recency = heeded * _at(seen, table.recency + theirs)
    out[5], out[6], out[7] = _unit(secret), _unit(secret - _1), _unit(secret - _2)
    out[8], out[9], out[10] = _4 * (hand - shown), _at(seen, table.could + rank), own_recency
    out[11], out[12], out[13] = _unit(_4 * known), _unit(_4 * known - _1), _unit(_4 * known - _2)
    out[14], out[15], out[16], out[17] = _unit(_4 * could), _unit(_4 * could - _1), could, recency
    out[18], out[19] = _unit(_LATELY * own_recency), _unit(_LATELY * recency)
    out[20] = _unit(_1 + suits * known - cards)
    if players > 2:
        out[25] = _4 * (_sum(seen, table.known + ranks + rank, players - 1, ranks) - known)
        out[26] = _sum(seen, table.could + ranks + rank, players - 1, ranks) - could


@kernel
def _unlike(seen: Array, start: int, stop: int, ranks: int, rank: int) -> int:
    """A bit for each rank that differs from `rank` in these rows of the observation."""
    found = 0
    while start < stop:
        found |= bits(load_some(seen, start, ranks) - _at(seen, start + rank))
        start += ranks
    return found


@kernel
def read_block(table: Struct, observations: Array, memory: Array, links: Array) -> None:
    players, ranks, opponents, kinds = table.players, table.ranks, table.players - 1, 0
    for game in range(len(observations)):
        seen, overall = observations[game], memory[OVERALL_AT + game * OVERALL_STEP + 1 :]
        # Each seat's lead is written to its first pair, and copied from there to the others.
        leads = memory[PAIRS_AT + (kinds * opponents - 1) * PAIR_STEP + 25 :]
        _read_overall(table, seen, overall, leads)
        books, left = 0, (1 << ranks) - 1
        for seat in range(players):
            books |= bits(load_some(seen, table.books + seat * ranks, ranks))
        while left:
            rank = count_bits((left & -left) - 1)
            booked, alike = books >> rank & 1, books
            if not booked or table.sees_booked_asks != 0:
                alike = ~_unlike(seen, table.hand, table.hand_sizes, ranks, rank)
                alike &= ~_unlike(seen, table.pond_size + 1, len(seen), ranks, rank)
            alike = alike & left | 1 << rank
            left ^= alike
            for opponent in range(opponents):
                pair, row = kinds * opponents + opponent, game * opponents + opponent
                out = memory[PAIRS_AT + pair * PAIR_STEP + 1 :]
                _read_pair(table, seen, rank, opponent + 1, np.float32(booked), out)
                out[24] = leads[(opponent + 1) * PAIR_STEP]
                out[27] = overall[GAME_FEATURES + opponent]
                memory[COPIES_AT + pair] = count_bits(alike)
                links[PAIR_GAME, pair], links[PAIR_OPPONENT, pair] = game, row
                others = alike
                while others:
                    links[ACTION_PAIR, row * ranks + count_bits((others & -others) - 1)] = pair
                    others &= others - 1
            kinds += 1
    links[COUNTS, GAMES], links[COUNTS, RANKS] = len(observations), kinds
    links[COUNTS, OPPONENTS], links[COUNTS, PAIRS] = (
        len(observations) * opponents,
        kinds * opponents,
    )
