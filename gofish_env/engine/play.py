"""The rules of Go Fish, for one game. `log` is its row of events, or empty if none is kept."""

from typing import Any

from gofish_env.engine import memory
from gofish_env.engine.jit import kernel
from gofish_env.engine.simd import bits, load, store_some
from gofish_env.engine.state import (
    ASK,
    BOOK,
    DEAL,
    DRAW,
    HIDDEN_DRAW,
    NO_DRAW,
    NOBODY,
    PLAYING,
    REFILL,
    ROW,
    SHOW,
    SHOWN_DRAW,
    TERMINATED,
    TRUNCATED,
    Struct,
    rule_code,
)
from gofish_env.utils.arrays import Array

ASKED_MOVES = rule_code("after_miss", "asked")
HIT_OR_LUCKY, NEVER = rule_code("go_again", "hit_or_lucky"), rule_code("go_again", "never")
# These two are bits of `ends`: "first_out_or_empty_pond" has both.
FIRST_OUT, EMPTY_POND = rule_code("ends", "first_out"), rule_code("ends", "empty_pond")


@kernel
def seat_after(public: Struct, seat: int, places: int) -> int:
    """The seat `places` further round the table, which are fewer than the players."""
    later = seat + places
    return later - public.players if later >= public.players else later


@kernel
def cards_in_hands(public: Struct) -> int:
    return int((public.ranks - public.books_down) * public.suits - public.pond_size)


@kernel
def can_be_asked(public: Struct, offset: int) -> bool:
    """Whether the mover may ask the seat `offset` places past the next one."""
    if public.hand_sizes[seat_after(public, public.mover, offset + 1)] > 0:
        return True
    # With nobody to ask, the mover fishes by asking the next seat.
    return bool(offset == 0 and cards_in_hands(public) == public.hand_sizes[public.mover])


@kernel
def ranks_to_name(public: Struct, hand: Array) -> Any:
    """Vector that are 1 for the ranks that a seat with `hand` may ask for."""
    return load(hand, 0) > 0 if public.must_hold else load(public.book_owners, 0) == NOBODY


@kernel
def may_name(public: Struct, hand: Array, rank: int) -> bool:
    return bool(bits(ranks_to_name(public, hand)) >> rank & 1)


@kernel
def is_legal(game: Struct, action: int) -> bool:
    """Whether the mover may take `action`, which is inside the action space."""
    public, hand = game.public, game.hands[game.public.mover]
    if public.status != PLAYING or not may_name(public, hand, action % public.ranks):
        return False
    return can_be_asked(public, action // public.ranks)


@kernel
def write_mask(public: Struct, hand: Array, seat: int, mask: Array) -> None:
    to_move = public.status == PLAYING and public.mover == seat
    named = ranks_to_name(public, hand)
    for offset in range(public.players - 1):
        open_to_ask = to_move and can_be_asked(public, offset)
        store_some(mask, offset * public.ranks, public.ranks, named & open_to_ask)


@kernel
def log_event(public: Struct, log: Array, kind: int, seat: int, rank: int) -> None:
    if len(log):
        event = log[public.events]
        event.kind, event.seat, event.rank = kind, seat, rank
        event.target, event.passed, event.draw, event.book = NOBODY, 0, NO_DRAW, 0
    public.events += 1


@kernel
def take_from_pond(game: Struct, seat: int) -> int:
    public = game.public
    rank = game.deck[public.ranks * public.suits - public.pond_size]
    public.pond_size -= 1
    public.hand_sizes[seat] += 1
    game.hands[seat, rank] += 1
    return int(rank)


@kernel
def lay_book(game: Struct, log: Array, seat: int, rank: int) -> bool:
    """Lay down `rank` if the seat holds all of it."""
    public = game.public
    if game.hands[seat, rank] < public.suits:
        return False
    game.hands[seat, rank] = 0
    public.hand_sizes[seat] -= public.suits
    public.book_owners[rank] = seat
    public.books[seat] += 1
    public.books_down += 1
    memory.note_book(public, seat, rank)
    log_event(public, log, BOOK, seat, rank)
    return True


@kernel
def take_hidden(game: Struct, log: Array, kind: int, seat: int) -> None:
    log_event(game.public, log, kind, seat, take_from_pond(game, seat))
    memory.note_hidden_card(game.public, seat)


@kernel
def lay_books(game: Struct, log: Array, seat: int) -> None:
    for rank in range(game.public.ranks):
        lay_book(game, log, seat, rank)


@kernel
def has_refills(public: Struct) -> bool:
    return bool(public.refill > 0 and not public.ends & FIRST_OUT)


@kernel
def refill(game: Struct, log: Array, seat: int) -> None:
    """Draw for an empty hand, if the rules let it; again if every card goes into a book."""
    public = game.public
    while public.hand_sizes[seat] == 0 and public.pond_size > 0 and has_refills(public):
        for _ in range(min(public.refill, public.pond_size)):
            take_hidden(game, log, REFILL, seat)
        lay_books(game, log, seat)


@kernel
def has_ended(public: Struct) -> bool:
    if public.ends & EMPTY_POND and public.pond_size == 0:
        return True
    if public.ends & FIRST_OUT:
        for seat in range(public.players):
            if public.hand_sizes[seat] == 0:
                return True
    # Every book is down, or without refills nobody is left to draw the rest.
    return cards_in_hands(public) == 0


@kernel
def give_move(game: Struct, log: Array, seat: int) -> None:
    """Give `seat` the move, skipping seats that are out of cards, or end the game."""
    public = game.public
    refill(game, log, seat)
    if has_ended(public):
        public.status = TERMINATED
        return
    while public.hand_sizes[seat] == 0:
        seat = seat_after(public, seat, 1)
    public.mover = seat
    if public.asks >= public.max_asks:
        public.status = TRUNCATED


@kernel
def clear(game: Struct) -> None:
    public = game.public
    public.status, public.mover, public.forfeiter = PLAYING, 0, NOBODY
    public.asks = public.events = public.books_down = 0
    public.pond_size = public.ranks * public.suits
    for rank in range(ROW):
        public.book_owners[rank] = NOBODY
    for seat in range(public.players):
        public.hand_sizes[seat] = public.books[seat] = game.books_paid[seat] = 0
        for rank in range(ROW):
            game.hands[seat, rank] = public.ask_age[seat, rank] = 0
            public.known[seat, rank] = public.could[seat, rank] = 0


@kernel
def deal(game: Struct, log: Array) -> None:
    """Start a game from `game.deck`."""
    public = game.public
    clear(game)
    for _ in range(public.hand_size):
        for seat in range(public.players):
            take_hidden(game, log, DEAL, seat)
    for seat in range(public.players):
        lay_books(game, log, seat)
    if public.refill_at_once:
        for seat in range(public.players):
            refill(game, log, seat)
    give_move(game, log, int(public.mover))


@kernel
def hand_over(game: Struct, log: Array, target: int, rank: int) -> bool:
    """Pass the target's cards of `rank` to the mover, and say whether there were any."""
    public, mover = game.public, int(game.public.mover)
    passed = game.hands[target, rank]
    memory.note_gives_up(public, target, rank, passed)
    if passed == 0:
        return False
    game.hands[target, rank] = 0
    public.hand_sizes[target] -= passed
    game.hands[mover, rank] += passed
    public.hand_sizes[mover] += passed
    public.known[mover, rank] += passed
    game.last_ask.passed = passed
    game.last_ask.book = lay_book(game, log, mover, rank)
    return True


@kernel
def fish(game: Struct, log: Array, rank: int) -> bool:
    """Draw after a miss, and say whether the card is shown, which keeps the move."""
    public, mover = game.public, int(game.public.mover)
    if public.pond_size == 0:
        return False
    drawn = take_from_pond(game, mover)
    lucky = (drawn == rank) & (public.go_again == HIT_OR_LUCKY)
    log_event(public, log, SHOW if lucky else DRAW, mover, drawn)
    # A card that completes a book is on the table at once, as public as a shown one.
    if lucky or game.hands[mover, drawn] == public.suits:
        public.known[mover, drawn] += 1
    else:
        memory.note_hidden_card(public, mover)
    game.last_ask.draw = SHOWN_DRAW if lucky else HIDDEN_DRAW
    game.last_ask.book = lay_book(game, log, mover, drawn)
    return lucky


@kernel
def open_ask(game: Struct, target: int, rank: int) -> None:
    public, report = game.public, game.last_ask
    report.kind, report.seat, report.rank = ASK, public.mover, rank
    report.target = target if public.hand_sizes[target] > 0 else NOBODY
    report.passed, report.draw, report.book = 0, NO_DRAW, 0
    public.asks += 1
    public.events += 1
    memory.note_ask(public, rank)


@kernel
def ask(game: Struct, log: Array, action: int) -> None:
    """Play one legal ask, with its draws and books, and pass the move if it is lost."""
    public, mover = game.public, int(game.public.mover)
    target = seat_after(public, mover, action // public.ranks + 1)
    rank = action % public.ranks
    place_in_log = public.events
    open_ask(game, target, rank)
    got_rank = hand_over(game, log, target, rank) or fish(game, log, rank)
    if len(log):
        log[place_in_log] = game.last_ask
    if public.refill_at_once:
        refill(game, log, target)
        refill(game, log, mover)
    if got_rank and public.go_again != NEVER:
        give_move(game, log, mover)
    else:
        asked_moves = public.after_miss == ASKED_MOVES and not got_rank
        give_move(game, log, target if asked_moves else seat_after(public, mover, 1))
