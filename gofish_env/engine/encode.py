"""Kernels that write observations, at the places that `layout` gives their fields."""

import numpy as np

from gofish_env.engine import play, rewards
from gofish_env.engine.jit import kernel
from gofish_env.engine.layout import ABSENT
from gofish_env.engine.loops import fetch_ahead, fetch_log_ahead, observer
from gofish_env.engine.memory import chance_of_holding
from gofish_env.engine.simd import floats, load, store_some
from gofish_env.engine.state import ASK, HIDDEN_DRAW, NOBODY, PLAYING, SHOWN_DRAW, Struct
from gofish_env.utils.arrays import Array

# Scaling by it spends the range on small numbers, where one more or less matters most.
COULD_MIDPOINT = 4


@kernel
def places_after(public: Struct, seat: int, other: int) -> int:
    return other - seat if other >= seat else other - seat + public.players


@kernel
def write_hand(public: Struct, hand: Array, seat: int, at: Struct, out: Array) -> None:
    ranks = public.ranks
    per_suit, per_card = np.float32(1 / public.suits), 1 / (ranks * public.suits)
    store_some(out, at.hand, ranks, floats(load(hand, 0)) * per_suit)
    owners = load(public.book_owners, 0)
    for place in range(public.players):
        other = play.seat_after(public, seat, place)
        store_some(out, at.books + place * ranks, ranks, floats(owners == other))
        out[at.hand_sizes + place] = public.hand_sizes[other] * per_card
    out[at.pond_size] = public.pond_size * per_card


@kernel
def write_memory(public: Struct, seat: int, at: Struct, out: Array) -> None:
    ranks, per_suit = public.ranks, np.float32(1 / public.suits)
    for place in range(public.players):
        other, row = play.seat_after(public, seat, place), place * ranks
        could, ages = floats(load(public.could, other)), load(public.ask_age, other)
        store_some(out, at.known + row, ranks, floats(load(public.known, other)) * per_suit)
        store_some(out, at.could + row, ranks, could / (could + COULD_MIDPOINT))
        store_some(out, at.recency + row, ranks, floats(ages > 0) / floats(ages + (ages == 0)))


@kernel
def write_belief(public: Struct, hand: Array, seat: int, at: Struct, out: Array) -> None:
    for offset in range(public.players - 1):
        other = play.seat_after(public, seat, offset + 1)
        chances = out[at.chance + offset * public.ranks :]
        for rank in range(public.ranks):
            chances[rank] = chance_of_holding(public, hand, seat, other, rank)


@kernel
def write_history(public: Struct, seat: int, log: Array, at: Struct, out: Array) -> None:
    """Reads only the log's asks, which are wholly public. It clears all from their fields on."""
    players, row = public.players, at.history_length
    asks = out[at.ask_seat :]
    for place in range(len(asks)):
        asks[place] = 0.0
    for line in range(min(public.events, len(log)) - 1, -1, -1):
        event = log[line]
        if event.kind != ASK:
            continue
        row -= 1
        out[at.ask_seat + row * players + places_after(public, seat, event.seat)] = 1.0
        if event.target != NOBODY:
            out[at.ask_target + row * players + places_after(public, seat, event.target)] = 1.0
        out[at.ask_rank + row * public.ranks + event.rank] = 1.0
        out[at.ask_passed + row] = event.passed / public.suits
        out[at.ask_draw + 2 * row] = event.draw == HIDDEN_DRAW
        out[at.ask_draw + 2 * row + 1] = event.draw == SHOWN_DRAW
        out[at.ask_book + row] = event.book
        if row == 0 or (at.since_own_ask and event.seat == seat):
            return


@kernel
def encode(public: Struct, hand: Array, seat: int, log: Array, at: Struct, out: Array) -> None:
    write_hand(public, hand, seat, at, out)
    if at.known != ABSENT:
        write_memory(public, seat, at, out)
    if at.chance != ABSENT:
        write_belief(public, hand, seat, at, out)
    if at.ask_seat != ABSENT:
        write_history(public, seat, log, at, out)
    if at.to_move != ABSENT:
        out[at.to_move] = public.status == PLAYING and public.mover == seat
        if public.status != PLAYING:
            out[at.over], out[at.win_share] = 1.0, rewards.win_share(public, seat)


@kernel
def encode_views(places: Array, views: Array, logs: Array, out: Array) -> None:
    for row in range(len(views)):
        view = views[row]
        encode(view.public, view.hand, int(view.seat), logs[row], places[0], out[row])


@kernel
def observe_game(
    states: Array, logs: Array, places: Array, slot: int, seat: int, observation: Array, mask: Array
) -> None:
    """Encode the parts of a game that make up the seat's view, without copying them first."""
    game = states[slot]
    seat = observer(game, seat)
    encode(game.public, game.hands[seat], seat, logs[slot], places[0], observation)
    play.write_mask(game.public, game.hands[seat], seat, mask)


@kernel
def observe_games(
    states: Array,
    logs: Array,
    places: Array,
    games: Array,
    seats: Array,
    observations: Array,
    masks: Array,
) -> None:
    for row in range(len(games)):
        fetch_ahead(states, games, row)
        if places[0].ask_seat != ABSENT:
            fetch_log_ahead(states, logs, games, row)
        observe_game(states, logs, places, games[row], seats[row], observations[row], masks[row])
