"""Kernels that write observations, in the field order of `gofish_env.observations`."""

from __future__ import annotations

import numpy as np

from gofish_env.engine import play
from gofish_env.engine.jit import kernel
from gofish_env.engine.loops import observer
from gofish_env.engine.memory import chance_of_holding
from gofish_env.engine.state import (
    ASK,
    HIDDEN_DRAW,
    MAX_AGE,
    MAX_CARDS,
    NOBODY,
    SHOWN_DRAW,
    Array,
    Record,
)

ENCODINGS = ("hand", "memory", "belief", "history")
HAND, MEMORY, BELIEF, HISTORY = range(4)

# Both scales spend their range on small numbers, where one more or less matters most.
COULD_MIDPOINT = 4
_counts = np.arange(MAX_CARDS + 1)
COULD_SCALE = (_counts / (_counts + COULD_MIDPOINT)).astype(np.float32)
RECENCY_SCALE = np.append(0, 1 / np.arange(1, MAX_AGE + 1)).astype(np.float32)


@kernel
def places_after(table: Record, seat: int, other: int) -> int:
    return other - seat if other >= seat else other - seat + table.players


@kernel
def write_hand(table: Record, hand: Array, seat: int, out: Array) -> int:
    players, ranks = table.players, table.ranks
    per_suit, per_card = np.float32(1 / table.suits), 1 / (ranks * table.suits)
    for rank in range(ranks):
        out[rank] = np.float32(hand[rank]) * per_suit
    sizes = out[ranks + players * ranks :]
    for place in range(players):
        other = play.seat_after(table, seat, place)
        books = out[ranks + place * ranks :]
        for rank in range(ranks):
            books[rank] = np.float32(table.book_owners[rank] == other)
        sizes[place] = table.hand_sizes[other] * per_card
    sizes[players] = table.pond_size * per_card
    return int(ranks + players * ranks + players + 1)


@kernel
def write_memory(table: Record, seat: int, out: Array) -> int:
    ranks, field = table.ranks, table.players * table.ranks
    per_suit = np.float32(1 / table.suits)
    for place in range(table.players):
        other = play.seat_after(table, seat, place)
        known = out[place * ranks :]
        could, recency = known[field:], known[2 * field :]
        for rank in range(ranks):
            known[rank] = np.float32(table.known[other, rank]) * per_suit
            could[rank] = COULD_SCALE[np.uint8(table.could[other, rank])]
            recency[rank] = RECENCY_SCALE[table.ask_age[other, rank]]
    return int(3 * field)


@kernel
def write_belief(table: Record, hand: Array, seat: int, out: Array) -> None:
    for offset in range(table.players - 1):
        other = play.seat_after(table, seat, offset + 1)
        for rank in range(table.ranks):
            out[offset * table.ranks + rank] = chance_of_holding(table, hand, seat, other, rank)


@kernel
def write_history(table: Record, seat: int, log: Array, length: int, out: Array) -> None:
    """Reads only the log's asks, which are wholly public."""
    players, ranks = table.players, table.ranks
    for place in range(len(out)):
        out[place] = 0.0
    targets = out[length * players :]
    asked_ranks = targets[length * players :]
    passed = asked_ranks[length * ranks :]
    draws, books = passed[length:], passed[3 * length :]
    row = length
    for place in range(table.events - 1, -1, -1):
        event = log[place]
        if event.kind != ASK:
            continue
        row -= 1
        out[row * players + places_after(table, seat, event.seat)] = 1.0
        if event.target != NOBODY:
            targets[row * players + places_after(table, seat, event.target)] = 1.0
        asked_ranks[row * ranks + event.rank] = 1.0
        passed[row] = event.passed / table.suits
        draws[2 * row] = event.draw == HIDDEN_DRAW
        draws[2 * row + 1] = event.draw == SHOWN_DRAW
        books[row] = event.book
        if row == 0:
            return


@kernel
def encode(
    table: Record, hand: Array, seat: int, log: Array, encoding: int, length: int, out: Array
) -> None:
    end = write_hand(table, hand, seat, out)
    if encoding == HISTORY:
        write_history(table, seat, log, length, out[end:])
    elif encoding != HAND:
        end += write_memory(table, seat, out[end:])
        if encoding == BELIEF:
            write_belief(table, hand, seat, out[end:])


@kernel
def encode_views(views: Array, logs: Array, encoding: int, length: int, out: Array) -> None:
    for row in range(len(views)):
        view = views[row]
        encode(view.table, view.hand, int(view.seat), logs[row], encoding, length, out[row])


@kernel
def observe_game(
    records: Array,
    logs: Array,
    encoding: int,
    length: int,
    slot: int,
    seat: int,
    observation: Array,
    mask: Array,
) -> None:
    """Encode the parts of a game that make up the seat's view, without copying them first."""
    game = records[slot]
    encode(game.table, game.hands[seat], seat, logs[slot], encoding, length, observation)
    play.write_mask(game.table, game.hands[seat], seat, mask)


@kernel
def observe_games(
    records: Array,
    logs: Array,
    encoding: int,
    length: int,
    games: Array,
    seats: Array,
    observations: Array,
    masks: Array,
) -> None:
    for row in range(len(games)):
        slot = games[row]
        seat = observer(records[slot], seats[row])
        observe_game(records, logs, encoding, length, slot, seat, observations[row], masks[row])
