"""How many books a seat can expect from a position with all cards open.

Each unfinished rank is in a situation. The odds of a book are how often a seat went on to book a
rank in that situation, counted in games among `hard` bots under the same rules.
"""

import dataclasses
import functools

import numpy as np

from gofish_agents.action_selection import pick_best
from gofish_agents.bots import HardBot
from gofish_agents.bots.scores import HARD, score_asks
from gofish_agents.sampling.deck_walk import uniform
from gofish_env import Rules
from gofish_env.engine import loops, play
from gofish_env.engine.jit import kernel
from gofish_env.engine.shuffle import mix
from gofish_env.engine.state import MAX_CARDS, NOBODY, PLAYING, ROW, Struct
from gofish_env.engine.store import Store
from gofish_env.rules import MAX_PLAYERS, MAX_RANKS, MAX_SUITS
from gofish_env.utils.arrays import Array
from gofish_env.utils.seeding import derive_seed

_SEATS_COUNTED = 24_000
# Past this a game has stalled, and would only be counted again and again.
_MOST_ASKS = 300
_POND_LEVELS = int((2 * MAX_CARDS) ** 0.5) + 1
_WAITS = 4
_HELD_MOST, _TIED, _HELD_LESS = range(3)
_COUNTS = MAX_SUITS + 1
_SITUATIONS = _POND_LEVELS * _WAITS**2 * 2 * 3 * 3 * _COUNTS**3

SCRATCH = np.dtype(
    [("situations", "i8", (MAX_RANKS,)), ("standings", "i1", (MAX_PLAYERS, ROW))], align=True
)


@kernel
def write_situations(game: Struct, seat: int, standings: Array, situations: Array) -> None:
    """[rank]: who holds how many, whether the table knows it, and whose turn is how near."""
    public = game.public
    # A seat guards the rank that it holds most of, by asking for it again and again.
    for holder in range(public.players):
        most = ties = 0
        for rank in range(ROW):
            most = max(most, game.hands[holder, rank])
        for rank in range(ROW):
            ties += game.hands[holder, rank] == most
        top = _TIED if ties > 1 else _HELD_MOST
        for rank in range(ROW):
            standings[holder, rank] = top if game.hands[holder, rank] == most else _HELD_LESS

    wait = seat - public.mover if seat >= public.mover else seat - public.mover + public.players
    # A turn draws about one card, and the seat that finds the pond empty can sweep the table.
    phase = (public.pond_size - wait) % public.players
    stage = int(np.sqrt(2.0 * public.pond_size))
    stage = (stage * _WAITS + min(wait, _WAITS - 1)) * _WAITS + min(phase, _WAITS - 1)
    for rank in range(public.ranks):
        exposed = hidden = 0
        rivals_standing = _HELD_LESS
        for other in range(public.players):
            held = game.hands[other, rank]
            if other != seat and held > 0:
                exposed += held * (public.known[other, rank] > 0)
                hidden += held * (public.known[other, rank] == 0)
                rivals_standing = min(rivals_standing, standings[other, rank])
        number = stage * 2 + (public.known[seat, rank] > 0)
        number = (number * 3 + standings[seat, rank]) * 3 + rivals_standing
        number = number * _COUNTS + game.hands[seat, rank]
        situations[rank] = (number * _COUNTS + exposed) * _COUNTS + hidden


@kernel
def expected_books(game: Struct, seat: int, book_odds: Array, scratch: Struct) -> float:
    public = game.public
    books = float(public.books[seat])
    if public.status == PLAYING:
        write_situations(game, seat, scratch.standings, scratch.situations)
        for rank in range(public.ranks):
            if public.book_owners[rank] == NOBODY:
                books += book_odds[scratch.situations[rank]]
    return books


@kernel
def prospects(game: Struct, seat: int, book_odds: Array, scratch: Struct) -> float:
    """The seat's expected books. Where not all get laid, less the table's mean."""
    books, players = expected_books(game, seat, book_odds, scratch), game.public.players
    if game.public.ends or game.public.refill == 0:
        for each in range(players):
            books -= expected_books(game, each, book_odds, scratch) / players
    return books


@kernel
def hard_ask(game: Struct, weights: Array, bits: np.uint64, scores: Array) -> int:
    """What `hard` would ask, from the mover's own hand and the public state."""
    score_asks(game.public, game.hands[game.public.mover], HARD, weights, scores)
    return pick_best(scores, uniform(bits))


@kernel
def count_position(
    game: Struct, ended: Struct, scratch: Struct, seen: Array, booked: Array
) -> None:
    for seat in range(game.public.players):
        write_situations(game, seat, scratch.standings, scratch.situations)
        for rank in range(game.public.ranks):
            if game.public.book_owners[rank] == NOBODY:
                number = scratch.situations[rank]
                seen[number] += 1
                booked[number] += ended.public.book_owners[rank] == seat


@kernel
def count_games(
    states: Array,
    no_log: Array,
    games: int,
    seed: np.uint64,
    weights: Array,
    scores: Array,
    scratch: Array,
    seen: Array,
    booked: Array,
) -> None:
    """Play each game twice: to learn who books what, then to count each turn's first position."""
    for slot in range(games):
        for again in range(2):
            game = states[again]
            loops.deal_next(game, no_log, seed, slot, False)
            while game.public.status == PLAYING:
                mover, bits = int(game.public.mover), mix(mix(seed, slot), game.public.asks)
                play.ask(game, no_log, hard_ask(game, weights, bits, scores))
                if again and game.public.mover != mover:
                    count_position(game, states[0], scratch[0], seen, booked)


@functools.lru_cache(maxsize=16)
def learn_book_odds(rules: Rules) -> Array:
    """[situation]: the chance of booking the rank. The same rules always give the same odds."""
    store = Store(dataclasses.replace(rules, max_asks=_MOST_ASKS), 2, keep_log=False)
    seen, booked = np.zeros((2, _SITUATIONS))
    games, seed = _SEATS_COUNTED // rules.players, np.uint64(derive_seed(0, "search prospects"))
    weights, scores = HardBot().weights(rules), np.empty(rules.num_actions)
    scratch = np.zeros(1, SCRATCH)
    count_games(store.states, store.logs[0], games, seed, weights, scores, scratch, seen, booked)
    # One more game, at par, covers the situations that never came up.
    return (booked + rules.par) / (seen + 1)
