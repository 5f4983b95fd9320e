"""What a step pays: a built-in reward, or a user's function of the step."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from gofish_env.engine import loops
from gofish_env.engine.rewards import BOOKS, NOTHING, REWARDS, WIN, win_reward
from gofish_env.engine.state import EVENT
from gofish_env.engine.store import Store
from gofish_env.utils.arrays import Array
from gofish_env.utils.user_code import call_for_rows, own_function


@dataclass(frozen=True, eq=False)
class Step:
    """One ask in each of some games, by whichever seat was to move. It shows every hand."""

    #: [game], as `GameBatch.last_asks`. A forfeit has the offender as `seat`, and `rank` -1.
    asks: Array
    hands_before: Array  #: [game, seat, rank]
    hands: Array  #: [game, seat, rank]
    books: Array  #: [game, seat]: how many each has laid down
    over: Array  #: [game]: whether the ask ended the game, or was the last that `max_asks` allows
    win_reward: Array  #: [game, seat]: what "win" pays for it
    book_reward: Array  #: [game, seat]: what "books" pays for it


#: A built-in's name, a function from `Step` to [game, seat], or its "module:attribute".
RewardLike: TypeAlias = str | Callable[[Step], ArrayLike]


def win_rewards(shares: Array, players: int) -> Array:
    """What "win" pays for each of these win shares."""
    paid: Array = win_reward.py_func(shares, players)  # type: ignore[attr-defined]
    return paid


class Reward:
    """The kernels pay by `code`. With a `function` that is nothing, and `pay` does the paying."""

    def __init__(self, reward: RewardLike) -> None:
        self.given = reward
        self.function = own_function("reward", reward, REWARDS)
        self.code = REWARDS.index(str(reward)) if self.function is None else NOTHING

    def __reduce__(self) -> tuple[Any, ...]:
        return Reward, (self.given,)

    def pay(self, store: Store, games: Array, hands_before: Array) -> Array:
        """[game, seat]: what the function gives for the step that `games` have just taken."""
        shape = len(games), store.rules.players
        if self.function is None or len(games) == 0:
            return np.zeros(shape, np.float32)
        asks, over = np.empty(len(games), EVENT), np.empty(len(games), np.bool_)
        books, paid = np.empty(shape, np.int64), np.empty((len(REWARDS), *shape), np.float32)
        loops.write_step(store.states, games, asks, books, over, paid)
        step = Step(asks, hands_before, store.hands(games), books, over, paid[WIN], paid[BOOKS])
        return call_for_rows("reward", self.function, step, *shape)
