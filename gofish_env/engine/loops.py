"""The kernels that Python calls: the rules, over the chosen `games` of an array of records."""

from __future__ import annotations

import numpy as np

from gofish_env.engine import play, rewards
from gofish_env.engine.jit import kernel
from gofish_env.engine.shuffle import shuffle
from gofish_env.engine.state import DEAL, PLAYING, TERMINATED, UNKNOWN, Array, Record

MOVER = -1


@kernel
def deal_next(game: Record, log: Array, seed: np.uint64, slot: int, until_live: bool) -> None:
    """Deal the slot's next episode; `until_live` passes over games that end at the deal.

    That loop ends under any rules: some deck gives seats 0 and 1 a card of the same rank.
    """
    while True:
        shuffle(game.deck, game.table.ranks, game.table.suits, seed, slot, game.episode)
        game.episode += 1
        play.deal(game, log)
        if game.table.status == PLAYING or not until_live:
            return


@kernel
def deal_shuffled(
    records: Array, logs: Array, games: Array, seed: np.uint64, until_live: bool
) -> None:
    for slot in games:
        deal_next(records[slot], logs[slot], seed, slot, until_live)


@kernel
def deal_decks(records: Array, logs: Array, games: Array, decks: Array) -> None:
    for row in range(len(games)):
        game = records[games[row]]
        for card in range(decks.shape[1]):
            game.deck[card] = decks[row, card]
        play.deal(game, logs[games[row]])


@kernel
def find_legal(records: Array, games: Array, actions: Array, legal: Array) -> None:
    for row in range(len(games)):
        legal[row] = play.is_legal(records[games[row]], actions[row])


@kernel
def step_games(
    records: Array,
    logs: Array,
    seed: np.uint64,
    autoreset: bool,
    reward: int,
    games: Array,
    actions: Array,
    paid: Array,
    statuses: Array,
) -> None:
    for row in range(len(games)):
        slot = games[row]
        game = records[slot]
        play.ask(game, logs[slot], actions[row])
        rewards.pay(game, reward, paid[row])
        statuses[row] = game.table.status
        if autoreset and game.table.status != PLAYING:
            deal_next(game, logs[slot], seed, slot, autoreset)


@kernel
def step_first(records: Array, logs: Array, action: int, reward: int, paid: Array) -> int:
    """Check and play one ask in a batch of one. Returns the mover's seat, or -1 if illegal."""
    game = records[0]
    if not play.is_legal(game, action):
        return -1
    play.ask(game, logs[0], action)
    rewards.pay(game, reward, paid)
    return int(game.table.mover)


@kernel
def forfeit_games(records: Array, games: Array, reward: int, paid: Array) -> None:
    for row in range(len(games)):
        game = records[games[row]]
        game.table.forfeiter = game.table.mover
        game.table.status = TERMINATED
        rewards.pay(game, reward, paid[row])


@kernel
def write_win_shares(records: Array, games: Array, shares: Array) -> None:
    for row in range(len(games)):
        table = records[games[row]].table
        for seat in range(table.players):
            shares[row, seat] = rewards.win_share(table, seat)


@kernel
def observer(game: Record, seat: int) -> int:
    return int(game.table.mover) if seat == MOVER else seat


@kernel
def write_views(
    records: Array, logs: Array, games: Array, seats: Array, views: Array, view_logs: Array
) -> None:
    for row in range(len(games)):
        game, view = records[games[row]], views[row]
        seat = observer(game, seats[row])
        view.seat = seat
        view.table = game.table
        for rank in range(len(view.hand)):
            view.hand[rank] = game.hands[seat, rank]
        for place in range(min(game.table.events, view_logs.shape[1])):
            view_logs[row, place] = logs[games[row], place]
            event = view_logs[row, place]
            if event.kind >= DEAL and event.seat != seat:
                event.rank = UNKNOWN


@kernel
def find_waiting(views: Array) -> int:
    """The first view whose seat is not to move, or -1."""
    for row in range(len(views)):
        table = views[row].table
        if table.status != PLAYING or table.mover != views[row].seat:
            return row
    return -1


@kernel
def write_view_masks(views: Array, masks: Array) -> None:
    for row in range(len(views)):
        view = views[row]
        play.write_mask(view.table, view.hand, int(view.seat), masks[row])


@kernel
def pick_from_masks(masks: Array, uniforms: Array, actions: Array) -> None:
    """Choose evenly among each row's ones, or 0 where it has none."""
    for row in range(len(masks)):
        mask = masks[row]
        count = 0
        for action in range(len(mask)):
            count += mask[action]
        skip = int(uniforms[row] * count)
        # Counting the places passed over has no branch to mispredict.
        seen = chosen = 0
        for action in range(len(mask)):
            seen += mask[action]
            chosen += seen <= skip
        actions[row] = chosen if count else 0
