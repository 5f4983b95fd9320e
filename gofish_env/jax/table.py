"""What a seat knows: the table memory, and its observation. No function here gets another hand.

Arrays change through masks, since a batch of scatters is slow. `engine/memory.py` explains `could`.
"""

from functools import partial
from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
from jax import Array

from gofish_env.engine.encode import COULD_MIDPOINT
from gofish_env.engine.state import HIDDEN_DRAW, MAX_AGE, NOBODY, PLAYING, SHOWN_DRAW
from gofish_env.observations import Encoding
from gofish_env.rules import Rules
from gofish_env.utils.checks import Refusal

Number: TypeAlias = Array | int


class Table(NamedTuple):
    """All that lies open in one game. The fields mean what those of `gofish_env.View` do.

    Attributes:
        mover: The seat that is to ask.
        asks: How many asks have been played.
        pond_size: How many cards are left to draw.
        hand_sizes: `[seat]`: the cards that each seat holds.
        book_owners: `[rank]`: the seat that laid down the rank's book, or -1.
        known: `[seat, rank]`: the cards that the seat is known to hold.
        could: `[seat, rank]`: how many of its unknown cards could be of the rank.
        ask_age: `[seat, rank]`: how long ago it asked for the rank, or 0 for never.
        recent_asks: `[ask, 6]`, oldest first: the seat, target, rank, cards passed, draw and book
            of each ask that the observation can show.
        status: 0 while the game goes on, 1 once it is terminated, and 2 once it is truncated.
        forfeiter: The seat that lost by an illegal ask, or -1.
    """

    mover: Array
    asks: Array
    pond_size: Array
    hand_sizes: Array
    book_owners: Array
    known: Array
    could: Array
    ask_age: Array
    recent_asks: Array
    status: Array
    forfeiter: Array

    @property
    def books(self) -> Array:
        """`[seat]`: how many books each seat has laid down."""
        seats = jnp.arange(len(self.hand_sizes), dtype=self.book_owners.dtype)
        return (self.book_owners[None] == seats[:, None]).sum(axis=1)

    @property
    def over(self) -> Array:
        """Whether the game has ended."""
        return self.status != PLAYING


class View(NamedTuple):
    """What one seat knows of one game.

    Attributes:
        seat: Whose view this is.
        hand: `[rank]`: the cards that it holds.
        table: The `Table`.
    """

    seat: Array
    hand: Array
    table: Table


def is_seat(table: Table, seat: Number) -> Array:
    """[seat]"""
    return jnp.arange(len(table.hand_sizes)) == seat


def cell(table: Table, seat: Number, rank: Number) -> Array:
    """[seat, rank]"""
    return is_seat(table, seat)[:, None] & (jnp.arange(len(table.book_owners)) == rank)


def win_shares(table: Table) -> Array:
    """1/k for each of the k seats with the most books. After a forfeit all the others share."""
    books, others = table.books, ~is_seat(table, table.forfeiter)
    winners = table.over & jnp.where(others.all(), books == books.max(), others)
    return winners / jnp.maximum(winners.sum(), 1)


def require_table(rules: Rules, table: Table) -> None:
    """JAX would clamp the seats that a smaller table lacks."""
    if table.known.shape != (rules.players, rules.ranks):
        raise Refusal(
            f"one game of ({rules}) has {rules.players} seats by {rules.ranks} ranks, not "
            f"{table.known.shape}: give the rules of its table, and vmap for a batch."
        )


def round_from(rules: Rules, seat: Number) -> Array:
    """Every seat, from this one round the table."""
    return (seat + jnp.arange(rules.players)) % rules.players


def legal_asks(rules: Rules, view: View) -> Array:
    """[opponent, rank], for the mover. With nobody to ask, it fishes by asking the next seat."""
    require_table(rules, view.table)
    has_cards = view.table.hand_sizes[round_from(rules, view.seat)[1:]] > 0
    can_be_asked = has_cards | (jnp.arange(rules.players - 1) == 0) & ~has_cards.any()
    may_name = view.hand > 0 if rules.must_hold else view.table.book_owners == NOBODY
    return can_be_asked[:, None] & may_name


def seat_mask(rules: Rules, view: View) -> Array:
    """[action]. A seat whose action is ignored may take action 0, since a softmax needs one."""
    return jnp.where(
        is_to_move(view), legal_asks(rules, view).ravel(), jnp.arange(rules.num_actions) == 0
    )


def is_to_move(view: View) -> Array:
    return (view.table.mover == view.seat) & ~view.table.over


def note_hidden_cards(table: Table, seat: Number, count: Number) -> Table:
    in_play = is_seat(table, seat)[:, None] & (table.book_owners == NOBODY)
    return table._replace(could=table.could + count * in_play)


def note_holds(table: Table, seat: Number, rank: Number, count: Number) -> Table:
    """`seat` has shown that it holds at least `count` cards of `rank`."""
    shown = jnp.maximum(count - table.known[seat, rank], 0)
    # Each is among the newest that could be of the rank, so ranks that reached as far lose one.
    fewer = jnp.clip(table.could[seat, rank] - shown, table.could - shown, table.could)
    return table._replace(
        known=table.known + shown * cell(table, seat, rank),
        could=jnp.where(is_seat(table, seat)[:, None], fewer, table.could),
    )


def note_has_none(table: Table, cells: Array) -> Table:
    return table._replace(known=table.known * ~cells, could=table.could * ~cells)


def note_ask(rules: Rules, table: Table, rank: Array) -> Table:
    older = table.ask_age + ((table.ask_age > 0) & (table.ask_age < MAX_AGE))
    ages = jnp.where(cell(table, table.mover, rank), 1, older)
    table = table._replace(asks=table.asks + 1, ask_age=ages)
    # Where it may be a bluff, an ask proves no card.
    return note_holds(table, table.mover, rank, 1) if rules.must_hold else table


def chances_of_holding(rules: Rules, view: View) -> Array:
    """[opponent, rank], with a rank's unseen cards scattered evenly over where they could lie."""
    others = round_from(rules, view.seat)[1:]
    known, could = view.table.known[others], view.table.could[others]
    unseen = rules.suits - view.hand - known.sum(axis=0)
    places = view.table.pond_size + could.sum(axis=0)
    ways = ways_elsewhere = jnp.ones_like(could)
    for placed in range(rules.suits):
        ways_elsewhere *= jnp.where(placed < unseen, jnp.maximum(places - could - placed, 0), 1)
        ways *= jnp.where(placed < unseen, places - placed, 1)
    return jnp.where(known > 0, 1.0, jnp.where(could > 0, 1 - ways_elsewhere / ways, 0.0))


@partial(jax.jit, static_argnums=0)
def encode(encoding: Encoding, view: View) -> Array:
    """Every field is written out, and compiling drops those that the encoding lacks."""
    rules, table = encoding.rules, view.table
    require_table(rules, table)
    seats = round_from(rules, view.seat)
    could, ages = table.could[seats], table.ask_age[seats]
    if (spare := len(table.recent_asks) - (encoding.asks_read or 0)) < 0:
        raise Refusal(f"{encoding} reads more asks than the game of this view keeps.")
    asks = table.recent_asks[spare:]
    if encoding.name == "since_last":
        own = (asks[:, 0] == view.seat) * jnp.arange(len(asks))
        asks = jnp.where(jnp.arange(len(asks))[:, None] >= own.max(), asks, -1)
    seat, target, rank, passed, draw, book = asks.T[..., None]
    fields = {
        "hand": view.hand / rules.suits,
        "books": table.book_owners == seats[:, None],
        "hand_sizes": table.hand_sizes[seats] / rules.deck_size,
        "pond_size": table.pond_size / rules.deck_size,
        "known": table.known[seats] / rules.suits,
        "could": could / (could + COULD_MIDPOINT),
        "recency": (ages > 0) / jnp.maximum(ages, 1),
        "chance": chances_of_holding(rules, view),
        "ask_seat": seat == seats,
        "ask_target": target == seats,
        "ask_rank": rank == jnp.arange(rules.ranks),
        "ask_passed": jnp.maximum(passed, 0) / rules.suits,
        "ask_draw": draw == jnp.array([HIDDEN_DRAW, SHOWN_DRAW]),
        "ask_book": book > 0,
        "to_move": is_to_move(view),
        "over": table.over,
        "win_share": win_shares(table)[view.seat],
    }
    return jnp.concatenate([fields[name].ravel().astype(jnp.float32) for name in encoding.layout])
