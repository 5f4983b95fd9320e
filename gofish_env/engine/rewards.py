"""What a step pays, and who won."""

from gofish_env.engine.jit import kernel
from gofish_env.engine.state import NOBODY, TERMINATED, Struct
from gofish_env.utils.arrays import Array

REWARDS = ("win", "books")
WIN, BOOKS = range(len(REWARDS))
# While a user's function works out the rewards.
NOTHING = -1


@kernel
def win_share(public: Struct, seat: int) -> float:
    """1/k for each of the k seats with the most books. After a forfeit all the others share."""
    if public.forfeiter != NOBODY:
        return 0.0 if seat == public.forfeiter else 1 / (public.players - 1)
    level = 0
    for other in range(public.players):
        if public.books[other] > public.books[seat]:
            return 0.0
        level += public.books[other] == public.books[seat]
    return 1 / level


@kernel
def win_reward(share: float, players: int) -> float:
    """A win share as a reward: 1 for a sole winner, and 0 in sum."""
    return (players * share - 1) / (players - 1)


@kernel
def transfer(rewards: Array, seat: int, amount: float) -> None:
    """Pay `amount` to `seat`, at the equal expense of the others."""
    for other in range(len(rewards)):
        rewards[other] += amount if other == seat else -amount / (len(rewards) - 1)


@kernel
def pay(game: Struct, reward: int, rewards: Array) -> None:
    """Write what each seat has earned since the last payment."""
    public, players = game.public, game.public.players
    for seat in range(players):
        rewards[seat] = 0.0
    if reward == NOTHING:
        return
    if reward == BOOKS:
        for seat in range(players):
            if public.books[seat] > game.books_paid[seat]:
                transfer(rewards, seat, float(public.books[seat] - game.books_paid[seat]))
                game.books_paid[seat] = public.books[seat]
    if public.forfeiter != NOBODY:
        # No worse than this can come of playing on, so resigning never pays.
        unfinished = public.ranks - public.books_down
        loss = 1.0 if reward == WIN else unfinished / (players - 1)
        transfer(rewards, int(public.forfeiter), -loss)
    elif reward == WIN and public.status == TERMINATED:
        for seat in range(players):
            rewards[seat] = win_reward(win_share(public, seat), players)
