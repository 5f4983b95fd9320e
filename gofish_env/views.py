"""What a seat knows: its own hand and the public state."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Generic, TypeVar, overload

import numpy as np

from gofish_env.display import TableDisplay
from gofish_env.engine import loops
from gofish_env.engine.state import ASK, EVENT, NOBODY, PLAYING, UNKNOWN, join_structs
from gofish_env.events import Event, last_outcome, name_cards, read_events, seat_name
from gofish_env.rules import RANK_NAMES, Rules
from gofish_env.text.ask_reader import ask_of, spell_ask
from gofish_env.text.description import INSTRUCTION, describe
from gofish_env.text.reply_reader import read_reply
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import IllegalAction, Refusal, whole_number

MAX_RECENT_ASKS = 10_000

Number = TypeVar("Number", int, Array)


class NotCarried(Refusal):
    """A part of a view was read that it does not hold."""


class TableFields(Generic[Number]):
    """What everyone can see of a game, which a `Game` and its views read alike.

    Seats are numbered as at the table, not relative to an observer. Every array is a copy.
    """

    _rules: Rules
    _states: Array
    #: Picks the one game of the arrays. `Views` keeps them all, as one more axis in front.
    _rows: Any = 0

    @property
    def rules(self) -> Rules:
        """The rules of the table."""
        return self._rules

    def _copy(self, field: Array) -> Any:
        picked = field[self._rows]
        return picked.astype(np.int64) if picked.ndim else int(picked)

    def _require_whole(self, part: str) -> None:
        """The benchmark's views are erased, and a policy must not play on by what they lack."""
        if len(self._states) and self._states["public"]["asks"].item(0) == UNKNOWN:
            raise NotCarried(f"this view has no {part}, since its observation has none.")

    @property
    def mover(self) -> Number:
        """The seat that is to ask."""
        return self._copy(self._states["public"]["mover"])

    @property
    def asks(self) -> Number:
        """How many asks have been played."""
        self._require_whole("count of the asks")
        return self._copy(self._states["public"]["asks"])

    @property
    def pond_size(self) -> Number:
        """How many cards are left to draw."""
        return self._copy(self._states["public"]["pond_size"])

    @property
    def books(self) -> Array:
        """`[seat]`: how many books each seat has laid down."""
        return self._copy(self._states["public"]["books"][:, : self.rules.players])

    @property
    def book_owners(self) -> Array:
        """`[rank]`: the seat that laid down the rank's book, or -1."""
        return self._copy(self._states["public"]["book_owners"][:, : self.rules.ranks])


class _Fields(TableFields[Number]):
    """The fields of a view. In `Views` each has one more axis in front, for the batch."""

    def __init__(self, rules: Rules, records: Array, logs: Array, whole_log: bool = True) -> None:
        """Views come from a `Game` or a `GameBatch`. Unless `whole_log`, `logs` has asks alone."""
        self._rules = rules
        self._states = records
        self._logs = logs
        self._whole_log = whole_log

    def _require_memory(self) -> None:
        if len(self._states) and self._states["public"]["known"].item(0) == UNKNOWN:
            raise NotCarried("this view has no table memory, since its observation has none.")

    def _memory(self, name: str) -> Array:
        self._require_memory()
        return self._copy(self._states["public"][name][:, : self.rules.players, : self.rules.ranks])

    @property
    def has_log(self) -> bool:
        """Whether the whole log is carried, as `log` needs."""
        self._require_whole("log")
        return self._whole_log or len(self._logs) == 0

    def _require_log(self) -> Array:
        if not self.has_log:
            raise NotCarried(
                "this view carries no log: set needs_log = True on the policy, "
                "or make the GameBatch or environment with keep_log=True."
            )
        return self._logs

    def _require_asks(self, count: int, before_own: bool = False) -> Array:
        """Logs that hold at least the latest `count` asks, also from `before_own` last ask."""
        if count > (held := self._logs.shape[1]) or (before_own and count > 1):
            self._require_whole(f"list of the latest {count} asks")
        if 0 < held < count and not self.has_log:
            raise NotCarried(
                f"this view carries its latest {held} asks, not {count}: raise asks_read."
            )
        return self._logs if count <= held else self._require_log()

    @property
    def seat(self) -> Number:
        """Whose view this is."""
        return self._copy(self._states["seat"])

    @property
    def hand(self) -> Array:
        """`[rank]`: how many cards of each rank the seat holds."""
        return self._copy(self._states["hand"][:, : self.rules.ranks])

    @property
    def hand_sizes(self) -> Array:
        """`[seat]`: how many cards each seat holds."""
        return self._copy(self._states["public"]["hand_sizes"][:, : self.rules.players])

    @property
    def known(self) -> Array:
        """`[seat, rank]`: how many cards the whole table knows the seat to hold.

        An ask proves a card only under `must_hold`. With bluffing it shows in `ask_age` alone.
        """
        return self._memory("known")

    @property
    def could(self) -> Array:
        """`[seat, rank]`: how many of the seat's unknown cards could be of the rank.

        So `known <= held <= known + could`. "Go fish" sets it to 0, and each hidden draw adds 1.
        """
        return self._memory("could")

    @property
    def ask_age(self) -> Array:
        """`[seat, rank]`: how long ago the seat asked for the rank.

        It is 1 for the latest ask, 2 for the one before and so on up to 255, or 0 for never.
        """
        return self._memory("ask_age")

    def _as_batch(self) -> Views:
        return Views(self.rules, self._states, self._logs, self._whole_log)

    @property
    def action_mask(self) -> Array:
        """`[action]`, int8: 1 for each legal ask. It is all zeros unless the seat is to move."""
        masks = np.empty((len(self._states), self.rules.num_actions), np.int8)
        loops.write_view_masks(self._states, masks)
        return masks[self._rows]

    def recent_asks(self, count: int) -> Array:
        """Give the latest asks, oldest first.

        Args:
            count: How many, from 1 to 10,000.

        Returns:
            `[ask]`, or for `Views` `[view, ask]`: a structured array of int8. Its fields are
                `seat`, `target` (-1 for nobody), `rank`, `passed`, `draw` (0 none, 1 hidden, 2
                shown) and `book` (1 if the ask made one). Places from before the first ask have -1
                as `seat`, `target` and `rank`.

        Raises:
            Refusal: The view does not carry that many asks. Set `needs_log` on the policy, or
                `keep_log` on the batch.
        """
        count = whole_number("the number of recent asks", count, 1, MAX_RECENT_ASKS)
        asks = np.zeros((len(self._states), count), EVENT)
        loops.write_recent_asks(self._states, self._require_asks(count, before_own=True), asks)
        return asks[self._rows]


class View(_Fields[int]):
    """What one seat knows of one game: its own hand, and all that is public.

    A view comes from `Game.view` or from indexing `Views`. Seats are numbered as at the table,
    nothing is scaled, and every array is a copy. `print(view)` shows the table with the other hands
    hidden, and a notebook draws it so.

    Examples:
        >>> from gofish_env import Game, Rules
        >>> view = Game(Rules(hand_size=3), deck=list(range(13)) * 4).view(0)
        >>> print(view)
        > player_0: A, 3, 5 | books: -
          player_1: 3 hidden | books: -
          pond: 46
        >>> view.legal_actions()
        [0, 2, 4]
    """

    @property
    def over(self) -> bool:
        """Whether the game is terminated or truncated."""
        return bool(self._states["public"]["status"][0] != PLAYING)

    def legal_actions(self) -> list[int]:
        """List the actions that the seat may take. There are none unless it is to move."""
        return [int(action) for action in np.flatnonzero(self.action_mask)]

    @property
    def log(self) -> tuple[Event, ...]:
        """Every `Event` as the seat saw it, in order. A view without its log refuses."""
        return read_events(self._log)

    @property
    def _log(self) -> Array:
        return self._require_log()[0, : self._states["public"]["events"][0]]

    def describe(self, memory: bool = False) -> str:
        """Tell the rules, the history, the table, the hand and the legal asks in English.

        Args:
            memory: Whether to add what everyone can work out from the history about each hand.

        Returns:
            A prompt for a language model, or a text for a person.
        """
        return describe(self, memory)

    def prompt(self, memory: bool = False, since: int | None = None) -> str:
        """Give `describe`, and if the seat is to move a last line that says how to answer.

        Args:
            memory: Whether to add what everyone can work out from the history about each hand.
            since: For a chat, the `asks` of the view in its last prompt. The rules and those asks
                are then left out.

        Returns:
            The prompt of `GoFishText-v0`, `from_text` and `to_chats`.
        """
        news: tuple[Event, ...] = ()
        if since is not None:
            log, since = self._log, whole_number("since", since, 0, self.asks)
            news = read_events(log[np.cumsum(log["kind"] == ASK) > since])
        closing = f"\n{INSTRUCTION}" if self.action_mask.any() else ""
        return describe(self, memory, since, news) + closing

    def format_ask(self, action: int) -> str:
        """Write an action as the reply that `prompt` asks for, which `parse_ask` reads back.

        Args:
            action: One of `legal_actions()`.

        Returns:
            A line such as `"Ask: kings from seat 2"`.

        Raises:
            Refusal: The seat is not to move.
            IllegalAction: The rules forbid the action.
        """
        self._as_batch().require_movers()
        action = whole_number("an action", action, 0, self.rules.num_actions - 1, IllegalAction)
        if not self.action_mask[action]:
            raise IllegalAction(explain_illegal(self, action))
        return f"Ask: {spell_ask(*ask_of(self, action))}"

    def parse_ask(self, text: str) -> int:
        """Read the one ask that a reply makes.

        An answer fits a small grammar whole or is refused. Reasoning may come before it.

        Args:
            text: Up to 100,000 characters, such as `"K 2"`, `"Seat 2, any kings?"`, a JSON object
                with `rank` and `seat`, or reasoning and then `"Ask: K from seat 2"`.

        Returns:
            A legal action.

        Raises:
            Refusal: The reply is cut off, makes no ask or makes several, or the seat is not to
                move.
            IllegalAction: The ask is clear, but the rules forbid it.

        Examples:
            >>> from gofish_env import Game, Rules
            >>> view = Game(Rules(players=4), deck=list(range(13)) * 4).view(0)
            >>> action = view.parse_ask("Sevens are gone. Ask: K from seat 2")
            >>> view.rules.target_and_rank(view.seat, action)
            (2, 12)
        """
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
        asks = self._states["public"]["asks"].item()
        return f"<View of seat {self.seat} after {asks if asks >= 0 else '?'} asks: {self.rules}>"


class Views(_Fields[Array]):
    """A batch of views under the same rules, as a policy's `act_batch` is given.

    It has the fields of `View`, each with one more axis in front: `views.hand` is `[view, rank]`. A
    number as an index gives a `View`, and a slice, a list or a mask gives `Views`.

    Examples:
        >>> from gofish_env import GameBatch, Rules
        >>> views = GameBatch(Rules(players=3), 8, seed=0).views()
        >>> views.hand.shape, views.known.shape, len(views[:2])
        ((8, 13), (8, 3, 13), 2)
    """

    _rows = ...

    @classmethod
    def stack(cls, views: Sequence[View | Views]) -> Views:
        """Join views into one batch.

        Args:
            views: One or more of `View` or `Views`, all under the same rules.

        Returns:
            The views in order. The batch carries logs only if all its parts do.

        Raises:
            Refusal: The list is empty, holds something else, or mixes rules.
        """
        if not isinstance(views, Iterable):
            raise Refusal(f"stack takes a list of views, not {type(views).__name__}.")
        parts = list(views)
        if strays := [part for part in parts if not isinstance(part, View | Views)]:
            raise Refusal(f"stack takes a list of views, not of {type(strays[0]).__name__}.")
        if len({part.rules for part in parts}) != 1:
            raise Refusal("stack needs at least one view, and all under the same rules.")
        whole_log = all(part._whole_log or not len(part._logs) for part in parts)
        widths = [part._logs.shape[1] for part in parts]
        same_asks = len(set(widths)) == 1 and not any(part._whole_log for part in parts)
        width = max(widths) if whole_log or same_asks else 0
        states = join_structs([part._states for part in parts])
        logs, row = np.zeros((len(states), width), EVENT), 0
        for part in parts:
            rows, lines = part._logs.shape
            logs[row : row + rows, :lines] = part._logs[:, :width]
            row += rows
        return cls(parts[0].rules, states, logs, whole_log)

    def require_movers(self) -> None:
        """Raise `Refusal` unless every view is of the seat to move: no other has an action."""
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
            row = [int(rows)]
            return View(self.rules, self._states[row], self._logs[row], self._whole_log)
        if isinstance(rows, slice):
            rows = np.arange(len(self))[rows]
        if isinstance(rows, tuple) or np.ndim(rows) != 1:
            raise IndexError("index views with a number, a slice, or a flat list or mask.")
        return Views(self.rules, self._states[rows], self._logs[rows], self._whole_log)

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
