"""The rules of Go Fish, for one game. `rules` is a constant of the compiled program."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from gofish_env.engine.state import (
    HIDDEN_DRAW,
    NO_DRAW,
    NOBODY,
    PLAYING,
    SHOWN_DRAW,
    TERMINATED,
    TRUNCATED,
)
from gofish_env.jax.table import (
    Number,
    Table,
    View,
    cell,
    is_seat,
    legal_asks,
    note_ask,
    note_has_none,
    note_hidden_cards,
    note_holds,
    round_from,
)
from gofish_env.rule_support import RULES_V1
from gofish_env.rules import Rules
from gofish_env.utils.checks import Refusal

SUPPORTED_RULES = RULES_V1

Tree = TypeVar("Tree")


class Game(NamedTuple):
    table: Table
    hands: Array  # [seat, rank]
    deck: Array  # [card]: ranks, top card first
    status: Array
    forfeiter: Array
    books_paid: Array  # [seat]

    def view(self, seat: Number) -> View:
        return View(jnp.asarray(seat), self.hands[seat], self.table)


def select(condition: Array, one: Tree, other: Tree) -> Tree:
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), one, other)


def shuffle(rules: Rules, key: Array) -> Array:
    """Each place gets the card whose number is its lot's place among the lots, with no sort."""
    lots, places = jax.random.bits(key, (rules.deck_size,)), jnp.arange(rules.deck_size)
    before = (lots < lots[:, None]) | (lots == lots[:, None]) & (places < places[:, None])
    return before.sum(axis=1) // rules.suits


def lay_books(rules: Rules, game: Game) -> Game:
    """Whoever holds a whole rank lays it down. The table memory already has its cards."""
    whole = game.hands == rules.suits
    is_down, hands = whole.any(axis=0), game.hands * ~whole
    owners = (whole * jnp.arange(rules.players)[:, None]).sum(axis=0)
    table = note_has_none(game.table, is_down)._replace(
        book_owners=jnp.where(is_down, owners, game.table.book_owners), hand_sizes=hands.sum(axis=1)
    )
    return game._replace(hands=hands, table=table)


def fill_empty_hands(rules: Rules, game: Game, cards: Array) -> Game:
    """`cards` is [seat, rank], from the pond. Any of those that a seat keeps could be anything."""
    table = game.table._replace(pond_size=game.table.pond_size - cards.sum())
    game = lay_books(rules, game._replace(hands=game.hands + cards, table=table))
    kept = (cards * (cards < rules.suits)).sum(axis=1, keepdims=True)
    could = game.table.could + kept * (game.table.book_owners == NOBODY)
    return game._replace(table=game.table._replace(could=could))


def refill(rules: Rules, game: Game, seat: Number) -> Game:
    """Draw for an empty hand, if the rules let it; again if every card goes into a book."""
    if rules.refill == 0 or rules.ends.startswith("first_out"):
        return game

    def must_draw(game: Game) -> Array:
        return (game.table.hand_sizes[seat] == 0) & (game.table.pond_size > 0)

    def draw(game: Game) -> Game:
        nth = jnp.arange(min(rules.refill, rules.deck_size))
        ranks = game.deck[nth - game.table.pond_size]
        taken = must_draw(game) & (nth < game.table.pond_size)
        cards = (taken[:, None] & (ranks[:, None] == jnp.arange(rules.ranks))).sum(axis=0)
        return fill_empty_hands(rules, game, is_seat(game.table, seat)[:, None] * cards)

    return draw(game) if rules.refill < rules.suits else jax.lax.while_loop(must_draw, draw, game)


def give_move(rules: Rules, game: Game, seat: Number) -> Game:
    """Give `seat` the move, skipping seats that are out of cards, or end the game."""
    game = refill(rules, game, seat)
    table, is_out = game.table, game.table.hand_sizes == 0
    has_ended = is_out.any() if rules.ends.startswith("first_out") else is_out.all()
    if rules.ends.endswith("empty_pond"):
        has_ended |= table.pond_size == 0
    places_on = (jnp.arange(rules.players) - seat) % rules.players
    first_in = (seat + jnp.where(is_out, rules.players, places_on).min()) % rules.players
    is_cut_off = table.asks >= rules.max_asks
    return game._replace(
        table=table._replace(mover=jnp.where(has_ended, table.mover, first_in)),
        status=TERMINATED * has_ended + TRUNCATED * (is_cut_off & ~has_ended),
    )


def undealt(rules: Rules, asks_kept: int) -> Game:
    """A game that counts as over."""
    zero, by_seat = jnp.zeros((), int), jnp.zeros(rules.players, int)
    grid = jnp.zeros((rules.players, rules.ranks), int)
    asks = jnp.tile(jnp.array([NOBODY, NOBODY, NOBODY, 0, NO_DRAW, 0], jnp.int8), (asks_kept, 1))
    owners = grid[0] + NOBODY
    table = Table(zero, zero, zero + rules.deck_size, by_seat, owners, grid, grid, grid, asks)
    deck = jnp.zeros(rules.deck_size, jnp.int8)
    return Game(table, grid, deck, zero + TERMINATED, zero + NOBODY, by_seat)


@partial(jax.jit, static_argnums=(0, 2))
def deal(rules: Rules, deck: Array, asks_kept: int) -> Game:
    dealt = deck[: rules.players * rules.hand_size].reshape(rules.hand_size, rules.players, 1)
    game = undealt(rules, asks_kept)._replace(deck=deck.astype(jnp.int8))
    game = fill_empty_hands(rules, game, (dealt == jnp.arange(rules.ranks)).sum(axis=0))
    if rules.refill_at_once and rules.hand_size % rules.suits == 0:
        game = jax.lax.fori_loop(0, rules.players, lambda seat, g: refill(rules, g, seat), game)
    return give_move(rules, game, 0)


@partial(jax.jit, static_argnums=0)
def ask(rules: Rules, game: Game, action: Array) -> Game:
    """Play one legal ask, with its draws and books, and pass the move if it is lost."""
    mover, rank = game.table.mover, action % rules.ranks
    target = round_from(rules, mover)[action // rules.ranks + 1]
    passed, asked = game.hands[target, rank], cell(game.table, target, rank)
    table = note_holds(note_ask(rules, game.table, rank), target, rank, passed)
    table = note_has_none(table, asked)

    draws = (passed == 0) & (table.pond_size > 0)
    got = jnp.where(draws, game.deck[-table.pond_size], rank)
    lucky = draws & (got == rank) & (rules.go_again == "hit_or_lucky")
    makes_book = game.hands[mover, got] + passed + draws == rules.suits
    # A card that completes a book is on the table at once, as public as a shown one.
    is_hidden = draws & ~lucky & ~makes_book
    known = table.known + (passed + (draws & ~is_hidden)) * cell(table, mover, got)
    table = table._replace(known=known, pond_size=table.pond_size - draws)
    table = note_hidden_cards(table, mover, is_hidden.astype(int))
    table = note_holds(table, mover, got, rules.suits * makes_book)

    logged_target = jnp.where(table.hand_sizes[target] > 0, target, NOBODY)
    draw = jnp.where(lucky, SHOWN_DRAW, HIDDEN_DRAW * draws)
    report = jnp.stack([mover, logged_target, rank, passed, draw, makes_book]).astype(jnp.int8)
    table = table._replace(recent_asks=jnp.vstack([table.recent_asks, report])[1:])
    hands = game.hands * ~asked + (passed + draws) * cell(table, mover, got)
    game = lay_books(rules, game._replace(table=table, hands=hands))
    if rules.refill_at_once:
        game = refill(rules, refill(rules, game, target), mover)

    following = (mover + 1) % rules.players
    after_hit = following if rules.go_again == "never" else mover
    after_miss = target if rules.after_miss == "asked" else following
    return give_move(rules, game, jnp.where((passed > 0) | lucky, after_hit, after_miss))


def one_integer(what: str, value: ArrayLike) -> Array:
    if isinstance(value, np.ndarray | np.generic) and value.dtype in (np.int64, np.uint64):
        value = value.astype(np.int64).clip(-1, 2**31 - 1)  # JAX would keep its low 32 bits
    number = jnp.asarray(value)
    if number.shape or not jnp.issubdtype(number.dtype, jnp.integer):
        raise Refusal(
            f"{what} is one integer, not {number.dtype} {number.shape}: vmap for a batch."
        )
    return number.astype(int)


def action_mask(rules: Rules, game: Game) -> Array:
    """The mover's, or all true once the game is over."""
    return legal_asks(rules, game.view(game.table.mover)).ravel() | is_over(game)


def step(rules: Rules, game: Game, action: ArrayLike) -> Game:
    """Play any action. An illegal one forfeits, and a finished game stays as it is."""
    action = one_integer("an action", action)
    is_legal = (action_mask(rules, game) & (jnp.arange(rules.num_actions) == action)).any()
    return select(is_over(game), game, select(is_legal, ask(rules, game, action), forfeit(game)))


def forfeit(game: Game) -> Game:
    return game._replace(status=jnp.full_like(game.status, TERMINATED), forfeiter=game.table.mover)


def is_over(game: Game) -> Array:
    return game.status != PLAYING


def endings(game: Game) -> tuple[Array, Array]:
    return game.status == TERMINATED, game.status == TRUNCATED


def win_shares(game: Game) -> Array:
    """1/k for each of the k seats with the most books. After a forfeit all the others share."""
    books = game.table.books
    others = ~is_seat(game.table, game.forfeiter)
    winners = jnp.where(game.forfeiter == NOBODY, books == books.max(), others)
    return winners / winners.sum()


def pay(rules: Rules, game: Game, reward: str) -> tuple[Game, Array]:
    """What each seat has earned since the last payment. Each gain is at the others' expense."""
    books, opponents = game.table.books, rules.players - 1
    forfeits = is_seat(game.table, game.forfeiter)
    if reward == "win":
        gains = jnp.where(forfeits.any(), -1 * forfeits, win_shares(game))
        gains *= game.status == TERMINATED
    else:
        # No worse than this can come of playing on, so resigning never pays.
        loss = (rules.ranks - books.sum()) / opponents
        gains = books - game.books_paid - loss * forfeits
    rewards = (rules.players * gains - gains.sum()) / opponents
    return game._replace(books_paid=books), rewards.astype(jnp.float32)
