"""The kernels that Python calls: the rules, over the chosen `games` of an array of states."""

import numpy as np

from gofish_env.engine import play, rewards
from gofish_env.engine.jit import kernel
from gofish_env.engine.shuffle import shuffle
from gofish_env.engine.simd import bits, count_bits, load_some, prefetch
from gofish_env.engine.state import (
    ASK,
    DEAL,
    MAX_CARDS,
    NOBODY,
    PLAYING,
    ROW,
    TERMINATED,
    TRUNCATED,
    UNKNOWN,
    Struct,
)
from gofish_env.utils.arrays import Array

MOVER = -1
# A game's `next_mover` is negative once it is over, and says how it ended.
PLAYED_OUT, CUT_SHORT, ILLEGAL = -TERMINATED, -TRUNCATED, -3
_GAMES_AHEAD = 4


@kernel
def fetch_ahead(states: Array, games: Array, row: int) -> Struct:
    """The game of `row`. A large batch outgrows the cache, so a later one is sent for meanwhile."""
    game, later = states[games[row]], states[games[min(row + _GAMES_AHEAD, len(games) - 1)]]
    for seat in (0, game.public.players - 1):
        prefetch(later.public.known, seat)
        prefetch(later.public.could, seat)
        prefetch(later.public.ask_age, seat)
        prefetch(later.hands, seat)
    prefetch(later.public.book_owners, 0)
    prefetch(later.deck, 0)
    prefetch(later.deck, MAX_CARDS - 1)
    return game


@kernel
def fetch_log_ahead(states: Array, logs: Array, games: Array, row: int) -> None:
    """The end of a nearer game's log, since only its state says where that is."""
    if logs.shape[1]:
        slot = games[min(row + _GAMES_AHEAD // 2, len(games) - 1)]
        prefetch(logs[slot, states[slot].public.events :], 0)


@kernel
def next_mover(game: Struct) -> int:
    status = game.public.status
    return int(game.public.mover) if status == PLAYING else -int(status)


@kernel
def deal_next(game: Struct, log: Array, seed: np.uint64, slot: int, until_live: bool) -> None:
    """Deal the slot's next episode; `until_live` passes over games that end at the deal.

    That loop ends under any rules: some deck gives seats 0 and 1 a card of the same rank.
    """
    while True:
        shuffle(game.deck, game.public.ranks, game.public.suits, seed, slot, game.episode)
        game.episode += 1
        play.deal(game, log)
        if game.public.status == PLAYING or not until_live:
            return


@kernel
def deal_shuffled(
    states: Array, logs: Array, seed: np.uint64, until_live: bool, games: Array
) -> None:
    for slot in games:
        deal_next(states[slot], logs[slot], seed, slot, until_live)


@kernel
def deal_decks(states: Array, logs: Array, games: Array, decks: Array) -> None:
    for row in range(len(games)):
        game = states[games[row]]
        for card in range(decks.shape[1]):
            game.deck[card] = decks[row, card]
        play.deal(game, logs[games[row]])


@kernel
def find_legal(states: Array, games: Array, actions: Array, legal: Array) -> None:
    for row in range(len(games)):
        later = states[games[min(row + 2 * _GAMES_AHEAD, len(games) - 1)]]
        prefetch(later.public.book_owners, 0)
        prefetch(later.hands, 0)
        legal[row] = play.is_legal(states[games[row]], actions[row])


@kernel
def step_games(
    states: Array,
    logs: Array,
    seed: np.uint64,
    autoreset: bool,
    reward: int,
    games: Array,
    actions: Array,
    paid: Array,
    movers: Array,
) -> None:
    for row in range(len(games)):
        slot = games[row]
        game = fetch_ahead(states, games, row)
        fetch_log_ahead(states, logs, games, row)
        play.ask(game, logs[slot], actions[row])
        rewards.pay(game, reward, paid[row])
        movers[row] = next_mover(game)
        if autoreset and game.public.status != PLAYING:
            deal_next(game, logs[slot], seed, slot, autoreset)


@kernel
def write_next_movers(states: Array, games: Array, movers: Array) -> None:
    for slot in games:
        movers[slot] = next_mover(states[slot])


@kernel
def play_and_earn(game: Struct, log: Array, action: int, reward: int, tally: Array) -> int:
    """Play a legal ask. `tally[0]` gets what it pays, which is also added to `tally[1]`."""
    play.ask(game, log, action)
    rewards.pay(game, reward, tally[0])
    for seat in range(tally.shape[1]):
        tally[1, seat] += tally[0, seat]
    return next_mover(game)


@kernel
def step_first(states: Array, logs: Array, action: int, reward: int, tally: Array) -> int:
    """Check and play one ask in a batch of one. Returns its `next_mover`, or ILLEGAL."""
    if not play.is_legal(states[0], action):
        return ILLEGAL
    return play_and_earn(states[0], logs[0], action, reward, tally)


@kernel
def forfeit_games(states: Array, games: Array, reward: int, paid: Array) -> None:
    for row in range(len(games)):
        game = states[games[row]]
        game.public.forfeiter = game.public.mover
        game.public.status = TERMINATED
        rewards.pay(game, reward, paid[row])


@kernel
def write_hands(states: Array, games: Array, hands: Array) -> None:
    for row in range(len(games)):
        held = states[games[row]].hands
        for seat in range(hands.shape[1]):
            for rank in range(hands.shape[2]):
                hands[row, seat, rank] = held[seat, rank]


@kernel
def write_step(
    states: Array, games: Array, asks: Array, books: Array, over: Array, paid: Array
) -> None:
    """What each game's latest step did, and in `paid[reward]` what each built-in pays for it."""
    for row in range(len(games)):
        game = states[games[row]]
        asks[row] = game.last_ask
        if game.public.forfeiter != NOBODY or game.public.asks == 0:
            blank = asks[row]
            blank.seat, blank.target, blank.rank = game.public.forfeiter, NOBODY, UNKNOWN
            blank.kind = blank.passed = blank.draw = blank.book = 0
        over[row] = game.public.status != PLAYING
        for seat in range(books.shape[1]):
            books[row, seat] = game.public.books[seat]
        for reward in range(len(paid)):
            rewards.pay(game, reward, paid[reward, row])


@kernel
def write_win_shares(states: Array, games: Array, shares: Array) -> None:
    for row in range(len(games)):
        public = states[games[row]].public
        for seat in range(public.players):
            shares[row, seat] = rewards.win_share(public, seat)


@kernel
def observer(game: Struct, seat: int) -> int:
    return int(game.public.mover) if seat == MOVER else seat


@kernel
def write_views(states: Array, games: Array, seats: Array, views: Array) -> None:
    for row in range(len(games)):
        game, view = states[games[row]], views[row]
        seat = observer(game, seats[row])
        view.seat = seat
        view.public = game.public
        for rank in range(len(view.hand)):
            view.hand[rank] = game.hands[seat, rank]


@kernel
def write_view_logs(logs: Array, games: Array, views: Array, view_logs: Array) -> None:
    """Each game's log, with other seats' hidden cards blanked."""
    for row in range(len(games)):
        log, seen, seat = logs[games[row]], view_logs[row], views[row].seat
        for line in range(views[row].public.events):
            event = log[line]
            seen[line] = event
            seen[line].rank = UNKNOWN if (event.kind >= DEAL) & (event.seat != seat) else event.rank


@kernel
def write_latest_asks(logs: Array, games: Array, views: Array, asks: Array) -> None:
    """As many of each game's asks as fit its row of `asks`, in order and from its start."""
    for row in range(len(games)):
        log, public = logs[games[row]], views[row].public
        wanted, line = min(public.asks, asks.shape[1]), min(public.events, len(log))
        while wanted > 0 and line > 0:
            line -= 1
            if log[line].kind == ASK:
                wanted -= 1
                asks[row, wanted] = log[line]


@kernel
def write_recent_asks(views: Array, logs: Array, asks: Array) -> None:
    """Each view's latest asks, at the end of its row of `asks`, which is zeros to begin with."""
    for row in range(len(views)):
        log, wanted = logs[row], asks.shape[1]
        line = min(views[row].public.events, len(log))
        while wanted > 0 and line > 0:
            line -= 1
            if log[line].kind == ASK:
                wanted -= 1
                asks[row, wanted] = log[line]
        for blank in asks[row, :wanted]:
            blank.seat, blank.target, blank.rank = NOBODY, NOBODY, UNKNOWN


@kernel
def find_waiting(views: Array) -> int:
    """The first view whose seat is not to move, or -1."""
    for row in range(len(views)):
        public = views[row].public
        if public.status != PLAYING or public.mover != views[row].seat:
            return row
    return -1


@kernel
def write_view_masks(views: Array, masks: Array) -> None:
    for row in range(len(views)):
        view = views[row]
        play.write_mask(view.public, view.hand, int(view.seat), masks[row])


@kernel
def write_seat_masks(states: Array, masks: Array) -> None:
    """Every seat's mask in a batch of one."""
    game = states[0]
    for seat in range(len(masks)):
        play.write_mask(game.public, game.hands[seat], seat, masks[seat])


@kernel
def pick_from_masks(masks: Array, uniforms: Array, actions: Array) -> None:
    """Choose evenly among each row's places that are not zero, or 0 where it has none."""
    width = masks.shape[1]
    for row in range(len(masks)):
        count = 0
        for start in range(0, width, ROW):
            count += count_bits(bits(load_some(masks, row * width + start, width - start)))
        # Selecting by arithmetic leaves no branch to mispredict.
        skip, first, legal, skip_there = int(uniforms[row] * count), 0, 0, 0
        for start in range(0, width, ROW):
            here, reached = bits(load_some(masks, row * width + start, width - start)), skip >= 0
            first, legal = start if reached else first, here if reached else legal
            skip_there = skip if reached else skip_there
            skip -= count_bits(here)
        actions[row] = first + _places_before(legal, skip_there) if count else 0


@kernel
def _places_before(legal: int, skip: int) -> int:
    """How many of ROW bits come before the set one that has `skip` set ones before it."""
    places = 0
    for stride in (8, 4, 2, 1):
        places += stride * (count_bits(legal & ((1 << (places + stride)) - 1)) <= skip)
    return places
