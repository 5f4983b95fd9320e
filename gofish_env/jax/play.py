"""The rules of Go Fish, for one game. `rules` is a constant of the compiled program."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from gofish_env.engine.state import (
    HIDDEN_DRAW,
    NO_DRAW,
    NOBODY,
    SHOWN_DRAW,
    TERMINATED,
    TRUNCATED,
)
from gofish_env.jax.arrays import one_integer, select, sharded_like, uniforms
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
    win_shares,
)
from gofish_env.rule_support import RULES_V1
from gofish_env.rules import Rules

SUPPORTED_RULES = RULES_V1


class Game(NamedTuple):
    """Each number takes a byte, but for the count of asks."""

    table: Table
    hands: Array  # [seat, rank]
    deck: Array  # [card]: ranks, top card first
    books_paid: Array  # [seat]

    def view(self, seat: Number) -> View:
        """In whole integers, so that a policy's sums cannot overflow."""
        view = View(jnp.asarray(seat), self.hands[seat], self.table)
        return jax.tree.map(lambda each: each.astype(int), view)


class Spare(NamedTuple):
    game: Game
    is_unused: Array


def new_spare(game: Game) -> Spare:
    return sharded_like(game.table.over, Spare(game, jnp.bool(True)))


def take_spare(spare: Spare, is_needed: Array, game: Game) -> tuple[Game, Spare, Array]:
    """The game to go on with, what is left of the spare, and whether it was taken."""
    takes = is_needed & spare.is_unused
    return select(takes, spare.game, game), Spare(spare.game, spare.is_unused & ~takes), takes


def shuffle(rules: Rules, stream: Array) -> Array:
    """Each card in turn goes anywhere among the earlier ones, and moves up those behind it."""
    cards = jnp.arange(64, dtype=jnp.int8)  # whole vector registers, which halves the time
    places = (uniforms(stream, cards) * (cards + 1)).astype(jnp.int8)

    def insert(places: Array, new: tuple[Array, Array]) -> tuple[Array, None]:
        return places + ((cards < new[0]) & (places >= new[1])), None

    in_turn = cards[: rules.deck_size], places[: rules.deck_size]
    places = jax.lax.scan(insert, places, in_turn, unroll=rules.ranks)[0]
    return jax.lax.div(places[: rules.deck_size], jnp.int8(rules.suits))


def lay_books(rules: Rules, game: Game, whole: Array) -> Game:
    """`whole` is [seat, rank]. The table memory already has those cards."""
    owners = jnp.where(whole, jnp.arange(rules.players, dtype=jnp.int8)[:, None], NOBODY).max(0)
    table = note_has_none(game.table, owners != NOBODY)._replace(
        book_owners=jnp.maximum(game.table.book_owners, owners),
        hand_sizes=game.table.hand_sizes - rules.suits * whole.sum(axis=1, dtype=jnp.int8),
    )
    return game._replace(hands=game.hands * ~whole, table=table)


def fill_empty_hands(rules: Rules, game: Game, cards: Array, most: int) -> Game:
    """`cards` is [seat, rank], from the pond. Any of those that a seat keeps could be anything."""
    table, counts = game.table, cards.sum(axis=1, dtype=jnp.int8)
    table = table._replace(
        pond_size=table.pond_size - counts.sum(), hand_sizes=table.hand_sizes + counts
    )
    game = game._replace(hands=game.hands + cards, table=table)
    if most >= rules.suits:
        game = lay_books(rules, game, cards == rules.suits)
    kept = jnp.where(counts > 0, game.table.hand_sizes, 0)[:, None]
    could = game.table.could + kept * (game.table.book_owners == NOBODY)
    return game._replace(table=game.table._replace(could=could))


def refill(rules: Rules, game: Game, seat: Number) -> Game:
    """Draw for an empty hand, if the rules let it; again if every card goes into a book."""
    if rules.refill == 0 or rules.ends.startswith("first_out"):
        return game

    def must_draw(game: Game) -> Array:
        return (game.table.hand_sizes[seat] == 0) & (game.table.pond_size > 0)

    def take(game: Game) -> Game:
        nth = jnp.arange(min(rules.refill, rules.deck_size))
        ranks = game.deck[nth - game.table.pond_size]
        taken = must_draw(game) & (nth < game.table.pond_size)
        cards = (taken[:, None] & (ranks[:, None] == jnp.arange(rules.ranks))).sum(axis=0)
        cards = is_seat(game.table, seat)[:, None] * cards.astype(jnp.int8)
        return select(True, fill_empty_hands(rules, game, cards, rules.refill), game)

    # Any other number of cards leaves one in the hand, or none in the pond.
    return take(game) if rules.refill % rules.suits else jax.lax.while_loop(must_draw, take, game)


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
    status = TERMINATED * has_ended + TRUNCATED * (is_cut_off & ~has_ended)
    mover = jnp.where(has_ended, table.mover, first_in)
    return game._replace(table=table._replace(mover=mover, status=status))


def undealt(rules: Rules, asks_kept: int) -> Game:
    """A game that counts as over."""
    zero, grid = jnp.zeros((), jnp.int8), jnp.zeros((rules.players, rules.ranks), jnp.int8)
    blank = jnp.array([NOBODY, NOBODY, NOBODY, 0, NO_DRAW, 0], jnp.int8)
    table = Table(
        mover=zero,
        asks=zero.astype(jnp.int32),
        pond_size=zero + rules.deck_size,
        hand_sizes=grid[:, 0],
        book_owners=grid[0] + NOBODY,
        known=grid,
        could=grid,
        ask_age=grid.astype(jnp.uint8),
        recent_asks=jnp.tile(blank, (asks_kept, 1)),
        status=zero + TERMINATED,
        forfeiter=zero + NOBODY,
    )
    return Game(table, grid, jnp.zeros(rules.deck_size, jnp.int8), grid[:, 0])


@partial(jax.jit, static_argnums=(0, 2))
def deal(rules: Rules, deck: Array, asks_kept: int) -> Game:
    game = sharded_like(deck[0] > 0, undealt(rules, asks_kept))
    game = empty = game._replace(deck=deck.astype(jnp.int8))
    dealt = deck[: rules.players * rules.hand_size].reshape(rules.hand_size, rules.players, 1)
    cards = (dealt == jnp.arange(rules.ranks)).sum(axis=0, dtype=jnp.int8)
    game = select(True, fill_empty_hands(rules, game, cards, rules.hand_size), empty)
    if rules.refill_at_once and can_deal_nothing(rules):
        game = jax.lax.fori_loop(0, rules.players, lambda seat, g: refill(rules, g, seat), game)
    return select(True, give_move(rules, game, 0), empty)


def can_deal_nothing(rules: Rules) -> bool:
    """Whether a whole hand can go into books at the deal. No game ends there otherwise."""
    return rules.hand_size % rules.suits == 0


@partial(jax.jit, static_argnums=0)
def ask(rules: Rules, game: Game, action: Array) -> Game:
    """Play one legal ask, with its draws and books, and pass the move if it is lost."""
    before, mover, rank = game, game.table.mover, action % rules.ranks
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
    moved = (passed + draws) * is_seat(table, mover) - passed * is_seat(table, target)
    game = game._replace(table=table._replace(hand_sizes=table.hand_sizes + moved), hands=hands)
    game = lay_books(rules, game, makes_book & cell(table, mover, got))
    if rules.refill_at_once:
        game = refill(rules, refill(rules, game, target), mover)

    following = (mover + 1) % rules.players
    after_hit = following if rules.go_again == "never" else mover
    after_miss = target if rules.after_miss == "asked" else following
    game = give_move(rules, game, jnp.where((passed > 0) | lucky, after_hit, after_miss))
    return select(True, game, before)


def action_mask(rules: Rules, game: Game) -> Array:
    """The mover's, or all true once the game is over."""
    return legal_asks(rules, game.view(game.table.mover)).ravel() | game.table.over


def is_legal(rules: Rules, game: Game, action: ArrayLike) -> Array:
    is_chosen = jnp.arange(rules.num_actions) == one_integer("an action", action)
    return (action_mask(rules, game) & is_chosen).any()


def step(rules: Rules, game: Game, action: ArrayLike) -> Game:
    """Play any action. An illegal one forfeits, and a finished game stays as it is."""
    table, legal = game.table, is_legal(rules, game, action)
    lost = game._replace(table=table._replace(status=jnp.int8(TERMINATED), forfeiter=table.mover))
    played = ask(rules, game, sharded_like(table.over, one_integer("an action", action)))
    return select(table.over, game, select(legal, played, lost))


def endings(game: Game, tells: ArrayLike) -> tuple[Array, Array]:
    """Whether it is terminated and whether truncated, if the step `tells` of its end."""
    return (game.table.status == TERMINATED) & tells, (game.table.status == TRUNCATED) & tells


def pay(rules: Rules, game: Game, reward: str) -> tuple[Game, Array]:
    """What each seat has earned since the last payment. Each gain is at the others' expense."""
    books, opponents = game.table.books, rules.players - 1
    forfeits = is_seat(game.table, game.table.forfeiter)
    if reward == "win":
        gains = jnp.where(forfeits.any(), -1 * forfeits, win_shares(game.table))
        gains *= game.table.status == TERMINATED
    else:
        # No worse than this can come of playing on, so resigning never pays.
        loss = (rules.ranks - books.sum()) / opponents
        gains = books - game.books_paid - loss * forfeits
    rewards = (rules.players * gains - gains.sum()) / opponents
    return game._replace(books_paid=books.astype(jnp.int8)), rewards.astype(jnp.float32)
