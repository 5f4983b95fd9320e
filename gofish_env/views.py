"""What a seat knows: its own hand and the public state."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar, overload

import numpy as np

from gofish_env.display import TableDisplay
from gofish_env.engine import loops
from gofish_env.engine.state import EVENT, NOBODY, PLAYING, join_structs
from gofish_env.events import Event, last_outcome, name_cards, read_events, seat_name
from gofish_env.rules import RANK_NAMES, Rules
from gofish_env.text.description import describe
from gofish_env.text.reply_reader import read_reply
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import IllegalAction, Refusal, whole_number

MAX_RECENT_ASKS = 10_000

Number = TypeVar("Number", int, Array)


class _Fields(Generic[Number]):
    """The fields of a view. In `Views` each has one more axis in front, for the batch.

    Seats are numbered as at the table, not relative to the observer. Every array is a copy.
    """

    def __init__(self, rules: Rules, records: Array, logs: Array, whole_log: bool = True) -> None:
        """Views come from a `Game` or a `GameBatch`. Unless `whole_log`, `logs` has asks alone."""
        self._rules = rules
        self._states = records
        self._logs = logs
        self._whole_log = whole_log

    @property
    def rules(self) -> Rules:
        return self._rules

    def _shape(self, field: Array) -> Any:
        raise NotImplementedError

    def _number(self, field: Array) -> Number:
        number: Number = self._shape(field)
        return number

    def _array(self, field: Array) -> Array:
        array: Array = self._shape(field)
        return array

    def _memory(self, name: str) -> Array:
        return self._array(
            self._states["public"][name][:, : self.rules.players, : self.rules.ranks]
        )

    @property
    def has_log(self) -> bool:
        return self._whole_log or len(self._logs) == 0

    def _require_log(self) -> Array:
        if not self.has_log:
            raise Refusal(
                "this view carries no log: set needs_log = True on the policy, "
                "or make the GameBatch or environment with keep_log=True."
            )
        return self._logs

    def _require_asks(self, count: int) -> Array:
        """Logs that hold at least the latest `count` asks."""
        if not self.has_log and 0 < (held := self._logs.shape[1]) < count:
            raise Refusal(
                f"this view carries its latest {held} asks, not {count}: raise asks_read."
            )
        return self._logs if count <= self._logs.shape[1] else self._require_log()

    @property
    def seat(self) -> Number:
        """Whose view this is."""
        return self._number(self._states["seat"])

    @property
    def mover(self) -> Number:
        return self._number(self._states["public"]["mover"])

    @property
    def asks(self) -> Number:
        """How many asks have been played."""
        return self._number(self._states["public"]["asks"])

    @property
    def pond_size(self) -> Number:
        return self._number(self._states["public"]["pond_size"])

    @property
    def hand(self) -> Array:
        """[rank]: the seat's own cards."""
        return self._array(self._states["hand"][:, : self.rules.ranks])

    @property
    def hand_sizes(self) -> Array:
        """[seat]"""
        return self._array(self._states["public"]["hand_sizes"][:, : self.rules.players])

    @property
    def books(self) -> Array:
        """[seat]: how many books each has laid down."""
        return self._array(self._states["public"]["books"][:, : self.rules.players])

    @property
    def book_owners(self) -> Array:
        """[rank]: the seat that laid it down, or -1."""
        return self._array(self._states["public"]["book_owners"][:, : self.rules.ranks])

    @property
    def known(self) -> Array:
        """[seat, rank]: cards that the whole table knows the seat to hold.

        An ask proves one only under `must_hold`. Otherwise it shows in `ask_age` alone.
        """
        return self._memory("known")

    @property
    def could(self) -> Array:
        """[seat, rank]: how many of the seat's unknown cards could be of the rank."""
        return self._memory("could")

    @property
    def ask_age(self) -> Array:
        """[seat, rank]: asks since the seat asked for the rank. 0 is never, 1 the latest ask."""
        return self._memory("ask_age")

    def _as_batch(self) -> Views:
        return Views(self.rules, self._states, self._logs, self._whole_log)

    def _recent_asks(self, count: int) -> Array:
        count = whole_number("the number of recent asks", count, 1, MAX_RECENT_ASKS)
        asks = np.zeros((len(self._states), count), EVENT)
        loops.write_recent_asks(self._states, self._require_asks(count), asks)
        return asks

    def _masks(self) -> Array:
        masks = np.empty((len(self._states), self.rules.num_actions), np.int8)
        loops.write_view_masks(self._states, masks)
        return masks


class View(_Fields[int]):
    """What one seat knows of one game."""

    def _shape(self, field: Array) -> Any:
        return int(field[0]) if field.ndim == 1 else field[0].astype(np.int64)

    @property
    def over(self) -> bool:
        return bool(self._states["public"]["status"][0] != PLAYING)

    @property
    def action_mask(self) -> Array:
        """[action], int8: all zeros unless the seat is to move."""
        mask: Array = self._masks()[0]
        return mask

    def recent_asks(self, count: int) -> Array:
        """[ask]: as `Views.recent_asks`."""
        asks: Array = self._recent_asks(count)[0]
        return asks

    def legal_actions(self) -> list[int]:
        return [int(action) for action in np.flatnonzero(self.action_mask)]

    @property
    def log(self) -> tuple[Event, ...]:
        """Everything that the seat has seen, in order."""
        return read_events(self._log)

    @property
    def _log(self) -> Array:
        return self._require_log()[0, : self._states["public"]["events"][0]]

    def describe(self, memory: bool = False) -> str:
        """The rules, the history, the table and the hand in plain words.

        `memory` adds the table memory, which a reader could work out from the rest.
        """
        return describe(self, memory)

    def parse_ask(self, text: str) -> int:
        """The action that `text` names, or a ValueError that says why it is unclear or illegal."""
        self._as_batch().require_movers()
        target, rank = read_reply(text, self)
        if target is None:
            target = (self.seat + 1) % self.rules.players
        action = self.rules.action(self.seat, target, rank)
        if not self.action_mask[action]:
            raise IllegalAction(explain_illegal(self, action))
        return action

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, View):
            return NotImplemented
        return bool(
            self.rules == other.rules
            and self._states == other._states
            and self.has_log == other.has_log
            and (not self.has_log or self.log == other.log)
        )

    def _display(self) -> TableDisplay:
        outcome = last_outcome(self._log) if self.has_log else None
        return TableDisplay(self.rules, self._states["public"][0], {self.seat: self.hand}, outcome)

    def __str__(self) -> str:
        return self._display().text()

    def _repr_html_(self) -> str:
        return self._display().html(f"View of {seat_name(self.seat)}")

    def __repr__(self) -> str:
        return f"<View of seat {self.seat} after {self.asks} asks: {self.rules}>"


class Views(_Fields[Array]):
    """A batch of views under the same rules. Index it for a `View`, or for some of them."""

    @classmethod
    def stack(cls, views: Sequence[View | Views]) -> Views:
        """One batch of all `views`, each of which may be a batch itself."""
        if not isinstance(views, Iterable):
            raise Refusal(f"stack takes a list of views, not {type(views).__name__}.")
        parts = list(views)
        for part in parts:
            if not isinstance(part, View | Views):
                raise Refusal(f"stack takes a list of views, not of {type(part).__name__}.")
        if len({part.rules for part in parts}) != 1:
            raise Refusal("stack needs at least one view, and all under the same rules.")
        whole_log = all(part.has_log for part in parts)
        widths = [part._logs.shape[1] for part in parts]
        same_asks = len(set(widths)) == 1 and not any(part.has_log for part in parts)
        width = max(widths) if whole_log or same_asks else 0
        states = join_structs([part._states for part in parts])
        logs, row = np.zeros((len(states), width), EVENT), 0
        for part in parts:
            rows, lines = part._logs.shape
            logs[row : row + rows, :lines] = part._logs[:, :width]
            row += rows
        return cls(parts[0].rules, states, logs, whole_log)

    def _shape(self, field: Array) -> Any:
        return field.astype(np.int64)

    @property
    def action_mask(self) -> Array:
        """[view, action], int8: all zeros where the seat is not to move."""
        return self._masks()

    def recent_asks(self, count: int) -> Array:
        """[view, ask]: the latest `count` asks, oldest first, as `GameBatch.last_asks` has them.

        Places from before the game's first ask have -1 as `seat`, `target` and `rank`.
        """
        return self._recent_asks(count)

    def require_movers(self) -> None:
        """Raise unless every view is of the seat to move: no other has an action."""
        row = loops.find_waiting(self._states)
        if row >= 0:
            where = f" in view {row}" if len(self) > 1 else ""
            raise Refusal(f"seat {self.seat[row]} is not to move{where}, so it has no action.")

    def __len__(self) -> int:
        return len(self._states)

    @overload
    def __getitem__(self, rows: int | np.integer[Any]) -> View: ...

    @overload
    def __getitem__(self, rows: slice | Sequence[int] | Array) -> Views: ...

    def __getitem__(self, rows: Any) -> View | Views:
        if isinstance(rows, int | np.integer):
            return View(self.rules, *self._take([int(rows)]))
        if isinstance(rows, slice):
            rows = np.arange(len(self))[rows]
        if isinstance(rows, tuple) or np.ndim(rows) != 1:
            raise IndexError("index views with a number, a slice, or a flat list or mask.")
        return Views(self.rules, *self._take(rows))

    def _take(self, rows: Any) -> tuple[Array, Array, bool]:
        return self._states[rows], self._logs[rows], self._whole_log

    def __iter__(self) -> Iterator[View]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        return f"<{len(self):,} Views: {self.rules}>"


def explain_illegal(view: View, action: int) -> str:
    """Why the mover, whose view this is, may not take `action`."""
    if view.over:
        return "the game is over, so nobody can ask."
    target, rank = view.rules.target_and_rank(view.seat, action)
    mover = seat_name(view.seat)
    if not view.rules.must_hold and view.book_owners[rank] != NOBODY:
        return f"{mover} cannot ask for {RANK_NAMES[rank]}: that book is already down."
    if view.rules.must_hold and view.hand[rank] == 0:
        held = name_cards(view.hand)
        return f"{mover} cannot ask for {RANK_NAMES[rank]}: it holds none. It holds {held}."
    targets = {view.rules.target_and_rank(view.seat, legal)[0] for legal in view.legal_actions()}
    return (
        f"{mover} cannot ask {seat_name(target)}, who has no cards. "
        f"It can ask {', '.join(map(seat_name, sorted(targets)))}."
    )
