"""The arrays behind a `Game` or a `GameBatch`."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gofish_env.engine import loops
from gofish_env.engine.state import EVENT, GAME, MAX_OTHER_EVENTS, VIEW, join_structs, write_rules
from gofish_env.rules import Rules
from gofish_env.utils.arrays import Array, OwnsArrays

_FIRST_LOG_ASKS = 128


class Store(OwnsArrays):
    """Game states and their logs. Logs grow on demand, since few games come near `max_asks`."""

    def __init__(self, rules: Rules, size: int, keep_log: bool) -> None:
        self.rules = rules
        self.keep_log = keep_log
        self.states = np.zeros(size, GAME)
        self.logs = np.zeros((size, MAX_OTHER_EVENTS + _FIRST_LOG_ASKS if keep_log else 0), EVENT)
        self._steps_that_fit = _FIRST_LOG_ASKS
        write_rules(rules, self.states["public"])

    def copy(self, games: Array) -> Store:
        twin = object.__new__(Store)
        vars(twin).update(vars(self), states=self.states[games], logs=self.logs[games])
        return twin

    def put(self, games: Array, sources: Sequence[Store]) -> None:
        """Copy one store's only game into each of `games`, whose streams of deals go on."""
        episodes = self.states["episode"][games]
        self.states[games] = join_structs([source.states for source in sources])
        self.states["episode"][games] = episodes
        # Books from the deal are paid with the first ask. Any others were paid before.
        begun = games[self.states["public"]["asks"][games] > 0]
        self.states["books_paid"][begun] = self.states["public"]["books"][begun]
        if self.keep_log:
            if (more := max(source.logs.shape[1] for source in sources) - self.logs.shape[1]) > 0:
                self.logs = np.hstack([self.logs, np.zeros((len(self.logs), more), EVENT)])
            for game, source in zip(games, sources, strict=True):
                self.logs[game, : source.logs.shape[1]] = source.logs[0]
            self._steps_that_fit = 0

    def make_room_for_step(self) -> None:
        if not self.keep_log:
            return
        if self._steps_that_fit == 0:
            used = MAX_OTHER_EVENTS + int(self.states["public"]["asks"].max())
            if used == self.logs.shape[1]:
                self.logs = np.concatenate([self.logs, np.zeros_like(self.logs)], axis=1)
            self._steps_that_fit = self.logs.shape[1] - used
        self._steps_that_fit -= 1

    def views(self, games: Array, seats: Array, asks: int | None = None) -> tuple[Array, Array]:
        """View states, and logs padded with zeros: whole, or the latest `asks` asks alone."""
        views = np.zeros(len(games), VIEW)
        loops.write_views(self.states, games, seats, views)
        if asks is None:
            logs = np.zeros((len(games), views["public"]["events"].max(initial=0)), EVENT)
            loops.write_view_logs(self.logs, games, views, logs)
        else:
            logs = np.zeros((len(games), asks), EVENT)
            if asks:
                loops.write_latest_asks(self.logs, games, views, logs)
        return views, logs

    def hands(self, games: Array) -> Array:
        """[game, seat, rank]"""
        hands = np.empty((len(games), self.rules.players, self.rules.ranks), np.int64)
        loops.write_hands(self.states, games, hands)
        return hands

    def win_shares(self, games: Array) -> Array:
        shares = np.empty((len(games), self.rules.players))
        loops.write_win_shares(self.states, games, shares)
        return shares
