"""The arrays behind a `Game` or a `GameBatch`."""

from __future__ import annotations

import numpy as np

from gofish_env.engine import loops
from gofish_env.engine.state import EVENT, GAME, MAX_CARDS, MAX_OTHER_EVENTS, VIEW, Array
from gofish_env.rules import Rules

_FIRST_LOG_ASKS = 128


class Store:
    """Game records and their logs. Logs grow on demand, since few games come near `max_asks`."""

    def __init__(self, rules: Rules, size: int, keep_log: bool) -> None:
        self.rules = rules
        self.keep_log = keep_log
        self.records = np.zeros(size, GAME)
        self.logs = np.zeros((size, MAX_OTHER_EVENTS + _FIRST_LOG_ASKS if keep_log else 0), EVENT)
        self._steps_that_fit = _FIRST_LOG_ASKS
        table = self.records["table"]
        for name in ("players", "ranks", "suits", "hand_size", "refill_at_once", "max_asks"):
            table[name] = getattr(rules, name)
        table["refill"] = min(rules.refill, MAX_CARDS)
        table["asked_seat_moves"] = rules.after_miss == "asked"

    def copy(self, games: Array) -> Store:
        twin = object.__new__(Store)
        vars(twin).update(vars(self), records=self.records[games], logs=self.logs[games])
        return twin

    def make_room_for_step(self) -> None:
        if not self.keep_log:
            return
        if self._steps_that_fit == 0:
            used = MAX_OTHER_EVENTS + int(self.records["table"]["asks"].max())
            if used == self.logs.shape[1]:
                self.logs = np.concatenate([self.logs, np.zeros_like(self.logs)], axis=1)
            self._steps_that_fit = self.logs.shape[1] - used
        self._steps_that_fit -= 1

    def views(self, games: Array, seats: Array, with_log: bool) -> tuple[Array, Array]:
        """View records, and logs padded with zeros, with other seats' hidden cards blanked."""
        longest = self.records["table"]["events"][games].max(initial=0) if with_log else 0
        views = np.zeros(len(games), VIEW)
        logs = np.zeros((len(games), longest), EVENT)
        loops.write_views(self.records, self.logs, games, seats, views, logs)
        return views, logs

    def win_shares(self, games: Array) -> Array:
        shares = np.empty((len(games), self.rules.players))
        loops.write_win_shares(self.records, games, shares)
        return shares
