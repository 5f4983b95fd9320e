"""Many games as arrays, which replay on one batch with no Python for each ask."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gofish_env import GameBatch, Rules
from gofish_env.kernel_api import batch_from_decks
from gofish_env.utils.arrays import Array

NO_ASK = -1


class Games(NamedTuple):
    """`decks` is [game, card], and `actions` is [game, ask], with NO_ASK after a game's last."""

    rules: Rules
    decks: Array
    actions: Array

    @property
    def lengths(self) -> Array:
        return np.count_nonzero(self.actions != NO_ASK, axis=1)

    def take(self, rows: Array | slice) -> Games:
        return Games(self.rules, self.decks[rows], self.actions[rows])

    def deal(self, keep_log: bool = False) -> GameBatch:
        return batch_from_decks(self.rules, self.decks, keep_log)

    def steps(self, batch: GameBatch) -> Iterator[tuple[Array, Array]]:
        """Play the games on `batch`, from `deal`. Before each step, yield its games and actions."""
        for column in self.actions.T:
            if len(games := np.flatnonzero(column != NO_ASK)):
                actions = column[games].astype(np.int64)
                yield games, actions
                batch.step(actions, games)

    def replay(self, keep_log: bool = False) -> GameBatch:
        """The games after their last asks."""
        batch = self.deal(keep_log)
        for _ in self.steps(batch):
            pass
        return batch


def pad_actions(games: Sequence[bytes]) -> Array:
    """[game, ask], from each game's actions as bytes."""
    width = max(map(len, games), default=0)
    padded = b"".join(game.ljust(width, b"\xff") for game in games)
    return np.frombuffer(padded, np.int8).reshape(len(games), width)


def last_actions(batch: GameBatch) -> Array:
    """[game]: the action of each game's latest ask."""
    asks, rules = batch.last_asks, batch.rules
    offsets = np.where(asks["target"] < 0, 0, (asks["target"] - asks["seat"] - 1) % rules.players)
    return (offsets * rules.ranks + asks["rank"]).astype(np.int8)
