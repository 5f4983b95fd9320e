"""`Features` of one observation, compiled. The tests hold the two to the same values."""

from __future__ import annotations

from typing import NamedTuple, cast

import numpy as np

from gofish_env.engine.jit import kernel
from gofish_env.utils.arrays import Array
from gofish_train.networks.features import LATELY, POND_STEPS, SIZE_SCALE

ABSENT = -1
# Plain numbers would turn the arithmetic into float64.
_0, _1, _2, _4, _LATELY = cast("list[float]", np.array([0, 1, 2, 4, LATELY], np.float32))


class Fields(NamedTuple):
    """The size of the game, and where each field starts in an observation, or ABSENT."""

    players: int
    ranks: int
    deck_size: int
    hand: int
    books: int
    hand_sizes: int
    pond_size: int
    known: int
    could: int
    recency: int
    chance: int
    other_hands: int


@kernel
def _at(row: Array, place: int) -> float:
    """Unsigned, which spares the test for an index that counts from the end."""
    return row[np.uint64(place)]


@kernel
def _step(cards: float, step: float) -> float:
    """Whether a share of a rank is more than `step` cards of four."""
    return min(max(_4 * cards - step, _0), _1)


@kernel
def _books_of(fields: Fields, seen: Array, seat: int) -> float:
    count = _0
    for rank in range(fields.ranks):
        count += _at(seen, fields.books + seat * fields.ranks + rank)
    return count * 4 / fields.ranks


@kernel
def _size_of(fields: Fields, seen: Array, seat: int) -> float:
    return SIZE_SCALE * _at(seen, fields.hand_sizes + seat) - 1


@kernel
def _over_opponents(fields: Fields, seen: Array, own_place: int) -> float:
    total = _0
    for seat in range(1, fields.players):
        total += _at(seen, own_place + seat * fields.ranks)
    return total


@kernel
def _read_overall(fields: Fields, seen: Array, out: Array) -> None:
    players, own_size, own_books = (
        fields.players,
        _size_of(fields, seen, 0),
        _books_of(fields, seen, 0),
    )
    sizes, leads, smallest, least_lead = 0.0, 0.0, np.inf, np.inf
    for seat in range(1, players):
        size, lead = _size_of(fields, seen, seat), own_books - _books_of(fields, seen, seat)
        sizes, leads = sizes + size, leads + lead
        smallest, least_lead = min(smallest, size), min(least_lead, lead)
    pond = _at(seen, fields.pond_size)
    out[0], out[1] = own_size, sizes / (players - 1)
    out[2], out[3], out[4] = own_books, leads / (players - 1), least_lead
    out[5], out[6], out[7] = max(-2 * own_size, 0), max(-2 * smallest, 0), 4 * pond - 1
    cards = int(pond * fields.deck_size + 0.5)
    for stage in range(len(POND_STEPS)):
        out[8 + stage] = (cards >= POND_STEPS[stage]) - 0.5
    for remainder in range(1, players):
        out[7 + len(POND_STEPS) + remainder] = (
            ((cards % players == remainder) - 1 / players) * 16 / (4 + cards)
        )


@kernel
def read_features(fields: Fields, seen: Array, pairs: Array, overall: Array) -> None:
    """`pairs` is [rank * opponent, feature]. The 1 that ends each row is left as it is."""
    _read_overall(fields, seen, overall)
    players, ranks = fields.players, fields.ranks
    for seat in range(1, players):
        order = 2 * (seat - 1) / max(players - 2, 1) - 1
        size, lead = _size_of(fields, seen, seat), overall[2] - _books_of(fields, seen, seat)
        for rank in range(ranks):
            out, theirs = pairs[rank * (players - 1) + seat - 1], seat * ranks + rank
            hand, books = _at(seen, fields.hand + rank), fields.books + rank
            out[0], out[1], out[2] = _step(hand, _0), _step(hand, _1), _step(hand, _2)
            out[3] = _at(seen, books) + _over_opponents(fields, seen, books)
            if players > 2:
                out[4], out[5], out[6] = order, size, lead
            if fields.chance != ABSENT:
                out[-2] = _at(seen, fields.chance + theirs - ranks)
            if fields.known == ABSENT:
                continue
            out = out[7 if players > 2 else 4 :]
            shown, own_recency = _at(seen, fields.known + rank), _at(seen, fields.recency + rank)
            known, could = _at(seen, fields.known + theirs), _at(seen, fields.could + theirs)
            recency, secret = _at(seen, fields.recency + theirs), hand if shown == 0 else _0
            out[0], out[1], out[2] = _step(secret, _0), _step(secret, _1), _step(secret, _2)
            out[3] = _4 * (hand - shown)
            out[4], out[5] = _at(seen, fields.could + rank), own_recency
            out[6], out[7], out[8] = _step(known, _0), _step(known, _1), _step(known, _2)
            out[9], out[10], out[11], out[12] = _step(could, _0), _step(could, _1), could, recency
            out[13], out[14] = min(_LATELY * own_recency, _1), min(_LATELY * recency, _1)
            if players > 2:
                out[15] = _4 * (_over_opponents(fields, seen, fields.known + rank) - known)
                out[16] = _over_opponents(fields, seen, fields.could + rank) - could


@kernel
def read_hands(fields: Fields, seen: Array, pairs: Array) -> None:
    """What the critic is told of each pair."""
    for rank in range(fields.ranks):
        # The field has no row for the observer.
        place = fields.other_hands - fields.ranks + rank
        total = _over_opponents(fields, seen, place)
        for seat in range(1, fields.players):
            held, out = (
                _at(seen, place + seat * fields.ranks),
                pairs[rank * (fields.players - 1) + seat - 1],
            )
            out[0], out[1] = _2 * held, np.ceil(held)
            out[2], out[3] = _2 * (total - held), np.ceil(total - held)
