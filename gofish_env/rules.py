"""The points on which tables disagree, as one validated value."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gofish_env.utils.checks import Refusal, integer_array, one_of, switch, whole_number

RANK_NAMES = ("A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K")
"""The name of each rank by its index, from "A" for 0 to "K" for 12."""
RANK_WORDS = ("ace", *RANK_NAMES[1:10], "jack", "queen", "king")
MAX_PLAYERS = 10
MAX_RANKS = len(RANK_NAMES)
MAX_SUITS = 4
MAX_ASKS = 1_000_000

PRESETS: dict[str, dict[str, Any]] = {
    "classic": {},
    "five_card": {},
    "draw_five": {"refill": 5, "refill_at_once": True, "after_miss": "asked"},
}
PRESET_FIELDS = ("hand_size", *PRESETS["draw_five"])


@dataclass(frozen=True)
class RuleField:
    """A rule is a number from `low` to `high`, a switch, or one of `choices`, as `kind` says."""

    kind: type[int] | type[bool] | type[str]
    meaning: str
    low: int = 0
    high: int | None = None
    choices: tuple[str, ...] = ()

    def check(self, name: str, value: Any) -> Any:
        if self.kind is int:
            return whole_number(name, value, self.low, self.high)
        if self.kind is str:
            return one_of(f"{name} rule", value, self.choices)
        return switch(name, value)

    @property
    def help(self) -> str:
        """A sentence for a flag."""
        if self.choices:
            return f"{self.meaning}: {' or '.join(self.choices)}."
        span = "" if self.high is None else f", {self.low} to {self.high:,}"
        return f"{self.meaning}{span}."

    def declare(self, default: Any) -> Any:
        return dataclasses.field(default=default, metadata={RuleField: self})


def _number(default: int | None, meaning: str, low: int, high: int | None = None) -> Any:
    return RuleField(int, meaning, low, high).declare(default)


def _switch(default: bool, meaning: str) -> Any:
    return RuleField(bool, meaning).declare(default)


def _choice(choices: tuple[str, ...], meaning: str) -> Any:
    """The first choice is the default."""
    return RuleField(str, meaning, choices=choices).declare(choices[0])


def _default_hand_size(preset: str, players: int) -> int:
    most_dealt_seven = 2 if preset == "five_card" else 3
    return 7 if RULE_FIELDS["players"].check("players", players) <= most_dealt_seven else 5


@dataclass(frozen=True)
class Rules:
    """The rules of one table, checked, frozen and hashable.

    The defaults are the `classic` preset.

    Attributes:
        players: The number of seats, from 2 to 10.
        ranks: The number of ranks in the deck, from 2 to 13.
        suits: The cards of each rank, and so of a book, from 2 to 4.
        hand_size: The cards dealt to each seat. By default it is 7, or 5 with four or more players.
        refill: The cards that an empty hand draws. With 0 its seat sits out for good.
        refill_at_once: Whether a seat draws as soon as it runs out, or only when it is to move.
        after_miss: Who moves after a miss: the `"next"` seat, or the seat that was `"asked"`.
        max_asks: The asks after which a game is truncated, from 1 to 1,000,000.
        must_hold: Whether a seat may ask only for a rank in its hand. `False` allows bluffing.
        ends: When the game is over: once `"all_books"` are down, with `"first_out"` once any hand
            is empty, with `"empty_pond"` once the pond is, or with `"first_out_or_empty_pond"`.
        go_again: When the mover keeps the move: after a hit or a draw of the asked rank
            (`"hit_or_lucky"`), only after a `"hit"`, or `"never"`. Only the first shows a draw.

    Raises:
        Refusal: A field is out of range, the deal does not fit the deck, or it leaves no pond
            where an empty pond ends the game.

    Examples:
        >>> from gofish_env import Rules
        >>> rules = Rules(players=3)
        >>> rules.hand_size, rules.num_actions
        (7, 26)
        >>> print(Rules.preset("draw_five", players=4, ranks=9))
        draw_five, 4 players, ranks=9
    """

    # A field declared here reaches the engine, the config, the flags and the stored files. It goes
    # last, and its default must be the game as it was played without it.
    players: int = _number(2, "Seats at the table", 2, MAX_PLAYERS)
    ranks: int = _number(13, "Ranks in the deck", 2, MAX_RANKS)
    suits: int = _number(4, "Cards of each rank", 2, MAX_SUITS)
    hand_size: int = _number(None, "Cards dealt to each seat", 1)  # None is the classic hand
    refill: int = _number(1, "Cards that an empty hand draws; with 0 it sits out", 0)
    refill_at_once: bool = _switch(False, "Draw on running out, not when next to move")
    after_miss: str = _choice(("next", "asked"), "Which seat moves after a miss")
    max_asks: int = _number(1000, "Asks after which a game is truncated", 1, MAX_ASKS)
    must_hold: bool = _switch(True, "Ask only for a rank in hand; without it, a seat may bluff")
    ends: str = _choice(
        ("all_books", "first_out", "empty_pond", "first_out_or_empty_pond"), "When the game is over"
    )
    go_again: str = _choice(("hit_or_lucky", "hit", "never"), "When the mover keeps the move")

    def __post_init__(self) -> None:
        values = vars(self)
        if values["hand_size"] is None:
            values["hand_size"] = _default_hand_size("classic", self.players)
        for name, field in RULE_FIELDS.items():
            values[name] = field.check(name, values[name])
        self._check_deal_fits()

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle from before a field existed, as in an SB3 zip, gets the field's default."""
        Rules.__init__(self, **{name: state[name] for name in RULE_FIELDS if name in state})
        vars(self).update(state)

    def _check_deal_fits(self) -> None:
        needs_pond = self.ends.endswith("empty_pond")
        largest = (self.deck_size - needs_pond) // self.players
        if self.hand_size > largest:
            remedy = (
                f"the largest hand_size that fits is {largest}"
                if largest
                else "use more ranks or suits, or fewer players"
            )
            pond = f" and leave the pond that ends={self.ends} needs" if needs_pond else ""
            raise Refusal(
                f"{self.players} hands of {self.hand_size} do not fit "
                f"a deck of {self.deck_size} cards{pond}: {remedy}."
            )

    @classmethod
    def preset(cls, name: str = "classic", **fields: Any) -> Rules:
        """Make the rules of a named preset, with any field changed.

        Args:
            name: `"classic"`, `"five_card"` or `"draw_five"`.
            **fields: Any fields of `Rules`, such as `players=3`.

        Returns:
            The rules.

        Raises:
            Refusal: The preset or a field is unknown, or a value is out of range.
        """
        for field in fields:
            one_of("rule", field, RULE_FIELDS)
        fields = PRESETS[one_of("preset", name, PRESETS)] | fields
        if fields.get("hand_size") is None:
            fields["hand_size"] = _default_hand_size(name, fields.get("players", cls.players))
        return cls(**fields)

    @property
    def deck_size(self) -> int:
        """The number of cards: `ranks * suits`."""
        return self.ranks * self.suits

    @property
    def num_actions(self) -> int:
        """The size of the action space: `(players - 1) * ranks`."""
        return (self.players - 1) * self.ranks

    @property
    def par(self) -> float:
        """The win share of a player as good as the others at its table: `1 / players`."""
        return 1 / self.players

    def action(self, seat: int, target: int, rank: int) -> int:
        """Give the action with which one seat asks another for a rank.

        Args:
            seat: The seat that asks, from 0.
            target: The seat that is asked.
            rank: The rank's index, from 0 for aces to 12 for kings.

        Returns:
            The action, whether or not it is legal in a given game.

        Raises:
            Refusal: A number is out of range, or the seat would ask itself.
        """
        seat = whole_number("seat", seat, 0, self.players - 1)
        target = whole_number("target", target, 0, self.players - 1)
        if seat == target:
            raise Refusal(f"seat {seat} cannot ask itself.")
        offset = (target - seat - 1) % self.players
        return offset * self.ranks + whole_number("rank", rank, 0, self.ranks - 1)

    def target_and_rank(self, seat: int, action: int) -> tuple[int, int]:
        """Say whom an action asks, and for what. This is the inverse of `action`.

        Args:
            seat: The seat that asks.
            action: An action from 0 to `num_actions - 1`.

        Returns:
            The asked seat and the rank's index.

        Raises:
            Refusal: The seat or the action is out of range.
        """
        seat = whole_number("seat", seat, 0, self.players - 1)
        offset, rank = divmod(whole_number("action", action, 0, self.num_actions - 1), self.ranks)
        return (seat + 1 + offset) % self.players, rank

    def __str__(self) -> str:
        """The nearest preset and how these rules differ from it: "classic, 3 players, ranks=5"."""
        preset, changes = nearest_preset(self)
        changed = [f"{name}={value}" for name, value in changes.items()]
        return ", ".join([preset, f"{self.players} players", *changed])


RULE_FIELDS: dict[str, RuleField] = {
    field.name: field.metadata[RuleField] for field in dataclasses.fields(Rules)
}


def nearest_preset(rules: Rules) -> tuple[str, dict[str, Any]]:
    """The preset that is most like `rules` at their table size, and the fields that differ."""

    def changes(preset: str) -> dict[str, Any]:
        usual = vars(Rules.preset(preset, players=rules.players))
        return {name: value for name, value in vars(rules).items() if value != usual[name]}

    nearest = min(PRESETS, key=lambda preset: len(changes(preset)))
    return nearest, changes(nearest)


def change_rules(rules: Rules, **fields: Any) -> Rules:
    """`rules` with other `fields`. A hand of the preset's size follows the number of players."""
    preset, changes = nearest_preset(rules)
    return Rules.preset(preset, **{"players": rules.players} | changes | fields)


def same_game(one: Rules, other: Rules) -> bool:
    """Whether the rules agree but for `max_asks`, which changes no view, only when play stops."""
    return vars(one) == vars(other) or vars(one) | {"max_asks": other.max_asks} == vars(other)


def check_rules(rules: Rules | None) -> Rules:
    """`rules`, or the default rules for None."""
    if rules is None:
        return Rules()
    if not isinstance(rules, Rules):
        raise Refusal(f'rules must be a Rules, such as Rules.preset("classic"), not {rules!r}.')
    return rules


def resolve_rules(rules: Rules | None = None, preset: str | None = None, **fields: Any) -> Rules:
    """The rules that an environment's keywords describe."""
    if rules is None:
        return Rules.preset("classic" if preset is None else preset, **fields)
    if preset is not None:
        raise Refusal("give rules or a preset, not both.")
    changed = change_rules(check_rules(rules), **fields)
    if changed.hand_size != rules.hand_size and "hand_size" not in fields:
        raise Refusal(
            f"rules deals hands of {rules.hand_size}, but {changed.players} players usually get "
            f"{changed.hand_size}: give hand_size too, or make the Rules for {changed.players}."
        )
    return changed


def check_decks(rules: Rules, decks: ArrayLike, count: int) -> NDArray[np.int64]:
    """`count` whole decks, from that many or from one for all."""
    shape = (count, rules.deck_size) if np.ndim(decks) == 2 else (rules.deck_size,)
    checked = np.atleast_2d(integer_array("a deck's ranks", decks, shape, rules.ranks))
    whole = np.sort(checked, axis=1) == np.arange(rules.deck_size) // rules.suits
    if not whole.all():
        copies = np.bincount(checked[whole.all(axis=1).argmin()], minlength=rules.ranks)
        rank = int(np.argmax(copies != rules.suits))
        raise Refusal(
            f"a deck holds {rules.suits} cards of each rank, "
            f"but this one holds {copies[rank]} of rank {rank} ({RANK_NAMES[rank]})."
        )
    return checked if len(checked) == count else checked.repeat(count, axis=0)
