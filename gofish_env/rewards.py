"""What a step pays: a built-in reward, or a user's function of the step."""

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
    """What a reward function is given: one ask in each of some games, by any seat.

    It shows every hand. The function returns what each seat is paid, as `[game, seat]`.

    Attributes:
        asks: `[game]`, with the fields that `Views.recent_asks` lists. A game that an illegal ask
            lost has the offender as `seat`, and -1 as `rank`. One that ended at the deal has -1 as
            both.
        hands_before: `[game, seat, rank]`: the cards held before the ask.
        hands: `[game, seat, rank]`: the cards held after it.
        books: `[game, seat]`: how many books each seat has laid down.
        over: `[game]`: whether the ask ended the game, or was the last that `max_asks` allows.
        win_reward: `[game, seat]`: what the reward `"win"` pays for the ask.
        book_reward: `[game, seat]`: what the reward `"books"` pays for it.

    Examples:
        >>> from gofish_env import GameBatch, Rules
        >>> def shaped(step):
        ...     return step.win_reward + 0.1 * step.book_reward
        >>> batch = GameBatch(Rules(), 1, seed=0, reward=shaped)
        >>> batch.step(batch.views()[0].legal_actions()[:1])[0].shape
        (1, 2)
    """

    asks: Array
    hands_before: Array
    hands: Array
    books: Array
    over: Array
    win_reward: Array
    book_reward: Array


RewardLike: TypeAlias = str | Callable[[Step], ArrayLike]


def win_rewards(shares: Array, players: int) -> Array:
    """What "win" pays for each of these win shares."""
    return win_reward.py_func(shares, players)  # type: ignore[attr-defined]


class Reward:
    """The kernels pay by `code`. With a `function` that is nothing, and `pay` does the paying."""

    def __init__(self, reward: RewardLike) -> None:
        self.given = reward
        self.function = own_function("reward", reward, REWARDS)
        self.code = REWARDS.index(str(reward)) if self.function is None else NOTHING

    def __reduce__(self) -> tuple[Any, ...]:
        return Reward, (self.given,)

    def pay(self, store: Store, games: Array, hands_before: Array) -> Array:
        """[game, seat]: the pay for the step that `games` have just taken, if no kernel paid."""
        shape = len(games), store.rules.players
        if len(games) == 0:
            return np.zeros(shape, np.float32)
        asks, over = np.empty(len(games), EVENT), np.empty(len(games), np.bool_)
        books, paid = np.empty(shape, np.int64), np.empty((len(REWARDS), *shape), np.float32)
        loops.write_step(store.states, games, asks, books, over, paid)
        if self.function is None:
            return np.asarray(paid[self.code])
        step = Step(asks, hands_before, store.hands(games), books, over, paid[WIN], paid[BOOKS])
        return call_for_rows("reward", self.function, step, *shape)
