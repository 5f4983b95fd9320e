"""`features.py` as a kernel, on a block of observations. The tests hold the two together.

Ranks that look alike get one set of pairs between them, which counts for them all.
"""

from collections import namedtuple
from itertools import accumulate
from typing import Any, cast

import numpy as np

from gofish_agents.neural.shared.features import (
    GAME_COLUMNS,
    GAME_FEATURES,
    HAND_FEATURES,
    LATELY,
    PAIR_FEATURES,
    POND_STEPS,
    SIZE_SCALE,
)
from gofish_env import Encoding
from gofish_env.engine.jit import kernel
from gofish_env.engine.layout import ABSENT
from gofish_env.engine.simd import bits, count_bits, load_some
from gofish_env.engine.state import Struct
from gofish_env.engine.tile import TILE_COLUMNS, TILE_ROWS
from gofish_env.rules import MAX_PLAYERS, MAX_RANKS
from gofish_env.utils.arrays import Array

# The column at which each feature starts, by name.
Pair = namedtuple("Pair", PAIR_FEATURES)  # type: ignore[misc]
Game = namedtuple("Game", GAME_FEATURES)  # type: ignore[misc]
PAIR: Any = Pair._make(range(len(PAIR_FEATURES)))
GAME: Any = Game._make([0, *accumulate(GAME_FEATURES.values())][:-1])

#: The games that are worked on together: few enough to stay in the processor's cache.
BLOCK = TILE_ROWS
MOST_ROWS = BLOCK * MAX_RANKS * (MAX_PLAYERS - 1)
#: The kinds of row in a block, of which `links[COUNTS]` has the numbers.
GAMES, OPPONENTS, RANKS, PAIRS = range(4)
#: The rows of `links`. The others lead from a row of one kind to a row of another.
COUNTS, SAME, PAIR_GAME, PAIR_OPPONENT, PAIR_RANK, OPPONENT_GAME, ACTION_PAIR = range(7)

# The start of the memory. Each row of features has a 1 before it, for the bias, as the hands have.
GAME_STEP, HANDS = 1 + GAME_COLUMNS - GAME_FEATURES["rules"], 1 + len(PAIR_FEATURES)
PAIR_STEP = HANDS + 1 + HAND_FEATURES
ZEROS_AT, ONES_AT, COPIES_AT, GAME_AT, PAIRS_AT, INPUTS_END = np.cumsum(
    [0, TILE_COLUMNS, MOST_ROWS, MOST_ROWS, BLOCK * GAME_STEP, MOST_ROWS * PAIR_STEP]
).tolist()

_FIELDS = ("hand", "books", "hand_sizes", "pond_size", "known", "could", "recency", "chance")
_TABLE = np.dtype(
    [(name, "i8") for name in ("players", "ranks", "suits", *_FIELDS)]
    + [("sees_booked_asks", "f4")],
    align=True,
)
# Plain numbers would turn the arithmetic into float64.
_0, _1, _2, _4, _LATELY = cast("list[float]", np.array([0, 1, 2, 4, LATELY], np.float32))


def table_of(encoding: Encoding) -> Array:
    """The size of the game, and where each field starts in an observation, or ABSENT."""
    rules, layout = encoding.rules, encoding.layout
    starts = [layout[name].slice.start if name in layout else ABSENT for name in _FIELDS]
    return np.array([(rules.players, rules.ranks, rules.suits, *starts, 0)], _TABLE)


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
def _steps(out: Array, first: int, share: Any, count: int) -> None:
    for step in range(count):
        out[first + step] = _unit(_4 * share - np.float32(step))


@kernel
def _read_game(table: Struct, seen: Array, out: Array, leads: Array) -> None:
    players, ranks = table.players, table.ranks
    own_size = SIZE_SCALE * _at(seen, table.hand_sizes) - 1
    own_books = _sum(seen, table.books, ranks, 1) * 4 / ranks
    sizes, lead_sum, smallest, least_lead = 0.0, 0.0, np.inf, np.inf
    for seat in range(1, players):
        size = SIZE_SCALE * _at(seen, table.hand_sizes + seat) - 1
        lead = own_books - _sum(seen, table.books + seat * ranks, ranks, 1) * 4 / ranks
        sizes, lead_sum = sizes + size, lead_sum + lead
        if players > 2:
            leads[seat * PAIR_STEP] = lead
        smallest, least_lead = min(smallest, size), min(least_lead, lead)
    pond = _at(seen, table.pond_size)
    out[GAME.own_size], out[GAME.mean_size] = own_size, sizes / (players - 1)
    out[GAME.own_books], out[GAME.mean_lead] = own_books, lead_sum / (players - 1)
    out[GAME.least_lead], out[GAME.pond] = least_lead, 4 * pond - 1
    out[GAME.own_shortage] = max(-2 * own_size, 0.0)
    out[GAME.worst_shortage] = max(-2 * smallest, 0.0)
    cards = int(pond * ranks * table.suits + 0.5)
    for step in range(len(POND_STEPS)):
        out[GAME.pond_steps + step] = (cards >= POND_STEPS[step]) - 0.5
    for seat in range(1, players):
        out[GAME.timing + seat - 1] = ((cards % players == seat) - 1 / players) * 16 / (4 + cards)


@kernel
def _read_pair(table: Struct, seen: Array, rank: int, seat: int, booked: Any, out: Array) -> None:
    """All but the lead and the timing, which `_read_game` has worked out."""
    players, ranks, suits = table.players, table.ranks, np.float32(table.suits)
    hand, theirs = _at(seen, table.hand + rank), seat * ranks + rank
    deck = np.float32(ranks) * suits
    own_cards, cards = deck * _at(seen, table.hand_sizes), deck * _at(seen, table.hand_sizes + seat)
    _steps(out, PAIR.hand_1, hand, 3)
    out[PAIR.booked], out[PAIR.only_rank] = booked, _unit(_1 + suits * hand - own_cards)
    if players > 2:
        out[PAIR.order] = 2 * (seat - 1) / (players - 2) - 1
        out[PAIR.size] = SIZE_SCALE * cards / deck - 1
        out[PAIR.nearly_out] = max(1.5 - cards / 2, 0.0)
    if table.chance != ABSENT:
        out[PAIR.chance] = _at(seen, table.chance + theirs - ranks)
    if table.known == ABSENT:
        return
    shown, known = _at(seen, table.known + rank), _at(seen, table.known + theirs)
    could, heeded = _at(seen, table.could + theirs), _1 - booked * (_1 - table.sees_booked_asks)
    own_recency = heeded * _at(seen, table.recency + rank)
    recency = heeded * _at(seen, table.recency + theirs)
    _steps(out, PAIR.secret_1, hand if shown == 0 else _0, 3)
    _steps(out, PAIR.known_1, known, 3)
    _steps(out, PAIR.could_1, could, 2)
    out[PAIR.unshown] = _4 * (hand - shown)
    out[PAIR.own_could], out[PAIR.could] = _at(seen, table.could + rank), could
    out[PAIR.own_recency], out[PAIR.recency] = own_recency, recency
    out[PAIR.own_lately], out[PAIR.lately] = _unit(_LATELY * own_recency), _unit(_LATELY * recency)
    out[PAIR.their_only_rank] = _unit(_1 + suits * known - cards)
    if players > 2:
        out[PAIR.known_elsewhere] = _4 * (_of_others(table, seen, table.known + rank) - known)
        out[PAIR.could_elsewhere] = _of_others(table, seen, table.could + rank) - could


@kernel
def _read_hands(table: Struct, hands: Array, rank: int, seat: int, out: Array) -> None:
    suits, cards = np.float32(table.suits), _at(hands, seat * table.ranks + rank)
    held, elsewhere = cards / suits, (_of_others(table, hands, rank) - cards) / suits
    out[0], out[1], out[2], out[3] = _2 * held, np.ceil(held), _2 * elsewhere, np.ceil(elsewhere)


@kernel
def _of_others(table: Struct, by_seat: Array, own: int) -> float:
    """The sum over the opponents, of the rank that lies at `own` for the observer."""
    return _sum(by_seat, own + table.ranks, table.players - 1, table.ranks)


@kernel
def _unlike(seen: Array, start: int, stop: int, ranks: int, rank: int) -> int:
    """A bit for each rank that differs from `rank` in these rows of the observation."""
    found = 0
    while start < stop:
        found |= bits(load_some(seen, start, ranks) - _at(seen, start + rank))
        start += ranks
    return found


@kernel
def read_block(
    table: Struct, observations: Array, hands: Array, memory: Array, links: Array
) -> None:
    """`hands` is [game, seat and rank], or has no columns."""
    players, ranks, opponents, kinds = table.players, table.ranks, table.players - 1, 0
    for game in range(len(observations)):
        seen, held = observations[game], hands[game]
        of_game = memory[GAME_AT + game * GAME_STEP + 1 :]
        # Each seat's lead is written to its first pair, and copied from there to the others.
        leads = memory[PAIRS_AT + (kinds * opponents - 1) * PAIR_STEP + 1 + PAIR.lead :]
        _read_game(table, seen, of_game, leads)
        books, left = 0, (1 << ranks) - 1
        for seat in range(players):
            books |= bits(load_some(seen, table.books + seat * ranks, ranks))
        while left:
            rank = count_bits((left & -left) - 1)
            booked, alike = books >> rank & 1, books
            if not booked or table.sees_booked_asks != 0:
                alike = ~_unlike(seen, table.hand, table.hand_sizes, ranks, rank)
                alike &= ~_unlike(seen, table.pond_size + 1, len(seen), ranks, rank)
                alike &= ~_unlike(held, 0, len(held), ranks, rank)
            alike = alike & left | 1 << rank
            left ^= alike
            for opponent in range(opponents):
                pair, row = kinds * opponents + opponent, game * opponents + opponent
                out = memory[PAIRS_AT + pair * PAIR_STEP + 1 :]
                _read_pair(table, seen, rank, opponent + 1, np.float32(booked), out)
                if players > 2:
                    out[PAIR.lead] = leads[(opponent + 1) * PAIR_STEP]
                    out[PAIR.timing] = of_game[GAME.timing + opponent]
                if len(held):
                    _read_hands(table, held, rank, opponent + 1, out[HANDS:])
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
