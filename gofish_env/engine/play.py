"""The rules of Go Fish, for one game. `log` is its row of events, or empty if none is kept."""

from __future__ import annotations

from gofish_env.engine import memory
from gofish_env.engine.jit import kernel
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
    Array,
    Record,
)


@kernel
def seat_after(table: Record, seat: int, places: int) -> int:
    """The seat `places` further round the table, for less than one lap."""
    later = seat + places
    return later - table.players if later >= table.players else later


@kernel
def can_be_asked(table: Record, offset: int) -> bool:
    """Whether the mover may ask the seat `offset` places past the next one."""
    if table.hand_sizes[seat_after(table, table.mover, offset + 1)] > 0:
        return True
    # With nobody to ask, the mover fishes by asking the next seat.
    in_hands = (table.ranks - table.books_down) * table.suits - table.pond_size
    return bool(offset == 0 and in_hands == table.hand_sizes[table.mover])


@kernel
def is_legal(game: Record, action: int) -> bool:
    """Whether the mover may take `action`, which is inside the action space."""
    table = game.table
    if table.status != PLAYING or game.hands[table.mover, action % table.ranks] == 0:
        return False
    return can_be_asked(table, action // table.ranks)


@kernel
def write_mask(table: Record, hand: Array, seat: int, mask: Array) -> None:
    to_move = table.status == PLAYING and table.mover == seat
    ranks = table.ranks
    for offset in range(table.players - 1):
        open_to_ask = to_move and can_be_asked(table, offset)
        row = mask[offset * ranks :]
        for rank in range(ranks):
            row[rank] = open_to_ask & (hand[rank] > 0)


@kernel
def log_event(table: Record, log: Array, kind: int, seat: int, rank: int) -> None:
    if len(log):
        event = log[table.events]
        event.kind, event.seat, event.rank = kind, seat, rank
        event.target, event.passed, event.draw, event.book = NOBODY, 0, NO_DRAW, 0
    table.events += 1


@kernel
def take_from_pond(game: Record, seat: int) -> int:
    table = game.table
    rank = game.deck[table.ranks * table.suits - table.pond_size]
    table.pond_size -= 1
    table.hand_sizes[seat] += 1
    game.hands[seat, rank] += 1
    return int(rank)


@kernel
def lay_book(game: Record, log: Array, seat: int, rank: int) -> bool:
    """Lay down `rank` if the seat holds all of it."""
    table = game.table
    if game.hands[seat, rank] < table.suits:
        return False
    game.hands[seat, rank] = 0
    table.hand_sizes[seat] -= table.suits
    table.book_owners[rank] = seat
    table.books[seat] += 1
    table.books_down += 1
    memory.note_book(table, seat, rank)
    log_event(table, log, BOOK, seat, rank)
    return True


@kernel
def take_hidden(game: Record, log: Array, kind: int, seat: int) -> None:
    log_event(game.table, log, kind, seat, take_from_pond(game, seat))
    memory.note_hidden_card(game.table, seat)


@kernel
def lay_books(game: Record, log: Array, seat: int) -> None:
    for rank in range(game.table.ranks):
        lay_book(game, log, seat, rank)


@kernel
def refill(game: Record, log: Array, seat: int) -> None:
    """Draw for an empty hand, again if every card goes into a book."""
    table = game.table
    while table.hand_sizes[seat] == 0 and table.pond_size > 0:
        for _ in range(min(table.refill, table.pond_size)):
            take_hidden(game, log, REFILL, seat)
        lay_books(game, log, seat)


@kernel
def give_move(game: Record, log: Array, seat: int) -> None:
    """Give `seat` the move, skipping seats that are out of cards, or end the game."""
    table = game.table
    refill(game, log, seat)
    if table.books_down == table.ranks:
        table.status = TERMINATED
        return
    while table.hand_sizes[seat] == 0:
        seat = seat_after(table, seat, 1)
    table.mover = seat
    if table.asks >= table.max_asks:
        table.status = TRUNCATED


@kernel
def clear(game: Record) -> None:
    table = game.table
    table.status, table.mover, table.forfeiter = PLAYING, 0, NOBODY
    table.asks = table.events = table.books_down = 0
    table.pond_size = table.ranks * table.suits
    for rank in range(ROW):
        table.book_owners[rank] = NOBODY
    for seat in range(table.players):
        table.hand_sizes[seat] = table.books[seat] = game.books_paid[seat] = 0
        for rank in range(ROW):
            game.hands[seat, rank] = table.ask_age[seat, rank] = 0
            table.known[seat, rank] = table.could[seat, rank] = 0


@kernel
def deal(game: Record, log: Array) -> None:
    """Start a game from `game.deck`."""
    table = game.table
    clear(game)
    for _ in range(table.hand_size):
        for seat in range(table.players):
            take_hidden(game, log, DEAL, seat)
    for seat in range(table.players):
        lay_books(game, log, seat)
    if table.refill_at_once:
        for seat in range(table.players):
            refill(game, log, seat)
    give_move(game, log, int(table.mover))


@kernel
def hand_over(game: Record, log: Array, target: int, rank: int) -> bool:
    """Pass the target's cards of `rank` to the mover, and say whether there were any."""
    table, mover = game.table, int(game.table.mover)
    passed = game.hands[target, rank]
    memory.note_gives_up(table, target, rank, passed)
    if passed == 0:
        return False
    game.hands[target, rank] = 0
    table.hand_sizes[target] -= passed
    game.hands[mover, rank] += passed
    table.hand_sizes[mover] += passed
    table.known[mover, rank] += passed
    game.last_ask.passed = passed
    game.last_ask.book = lay_book(game, log, mover, rank)
    return True


@kernel
def fish(game: Record, log: Array, rank: int) -> bool:
    """Draw after a miss, and say whether the card was the asked rank."""
    table, mover = game.table, int(game.table.mover)
    if table.pond_size == 0:
        return False
    drawn = take_from_pond(game, mover)
    lucky = drawn == rank
    log_event(table, log, SHOW if lucky else DRAW, mover, drawn)
    # A card that completes a book is on the table at once, as public as a shown one.
    if lucky or game.hands[mover, drawn] == table.suits:
        table.known[mover, drawn] += 1
    else:
        memory.note_hidden_card(table, mover)
    game.last_ask.draw = SHOWN_DRAW if lucky else HIDDEN_DRAW
    game.last_ask.book = lay_book(game, log, mover, drawn)
    return lucky


@kernel
def open_ask(game: Record, target: int, rank: int) -> None:
    table, report = game.table, game.last_ask
    report.kind, report.seat, report.rank = ASK, table.mover, rank
    report.target = target if table.hand_sizes[target] > 0 else NOBODY
    report.passed, report.draw, report.book = 0, NO_DRAW, 0
    table.asks += 1
    table.events += 1
    memory.note_ask(table, rank)


@kernel
def ask(game: Record, log: Array, action: int) -> None:
    """Play one legal ask, with its draws and books, and pass the move if it is lost."""
    table, mover = game.table, int(game.table.mover)
    target = seat_after(table, mover, action // table.ranks + 1)
    rank = action % table.ranks
    place_in_log = table.events
    open_ask(game, target, rank)
    keeps_move = hand_over(game, log, target, rank) or fish(game, log, rank)
    if len(log):
        log[place_in_log] = game.last_ask
    if table.refill_at_once:
        refill(game, log, target)
        refill(game, log, mover)
    if keeps_move:
        give_move(game, log, mover)
    else:
        give_move(game, log, target if table.asked_seat_moves else seat_after(table, mover, 1))
