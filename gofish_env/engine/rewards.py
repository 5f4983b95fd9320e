"""What a step pays, and who won."""

from __future__ import annotations

from gofish_env.engine.jit import kernel
from gofish_env.engine.state import NOBODY, TERMINATED, Array, Record

REWARDS = ("win", "books")
WIN = REWARDS.index("win")


@kernel
def win_share(table: Record, seat: int) -> float:
    """1/k for each of the k seats with the most books. After a forfeit all the others share."""
    if table.forfeiter != NOBODY:
        return 0.0 if seat == table.forfeiter else 1 / (table.players - 1)
    level = 0
    for other in range(table.players):
        if table.books[other] > table.books[seat]:
            return 0.0
        level += table.books[other] == table.books[seat]
    return 1 / level


@kernel
def transfer(rewards: Array, seat: int, amount: float) -> None:
    """Pay `amount` to `seat`, at the equal expense of the others."""
    for other in range(len(rewards)):
        rewards[other] += amount if other == seat else -amount / (len(rewards) - 1)


@kernel
def pay(game: Record, reward: int, rewards: Array) -> None:
    """Write what each seat has earned since the last payment."""
    table, players = game.table, game.table.players
    for seat in range(players):
        rewards[seat] = 0.0
    if reward != WIN:
        for seat in range(players):
            if table.books[seat] > game.books_paid[seat]:
                transfer(rewards, seat, float(table.books[seat] - game.books_paid[seat]))
                game.books_paid[seat] = table.books[seat]
    if table.forfeiter != NOBODY:
        # No worse than this can come of playing on, so resigning never pays.
        unfinished = table.ranks - table.books_down
        loss = 1.0 if reward == WIN else unfinished / (players - 1)
        transfer(rewards, int(table.forfeiter), -loss)
    elif reward == WIN and table.status == TERMINATED:
        for seat in range(players):
            rewards[seat] = (players * win_share(table, seat) - 1) / (players - 1)
