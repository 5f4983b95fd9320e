"""The points on which tables disagree, as one validated value."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gofish_env.checks import integer_array, one_of, whole_number

RANK_NAMES = ("A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "K")
MAX_PLAYERS = 10
MAX_RANKS = len(RANK_NAMES)
MAX_SUITS = 4
MAX_ASKS = 1_000_000

PRESETS: dict[str, dict[str, Any]] = {
    "classic": {},
    "five_card": {},
    "draw_five": {"refill": 5, "refill_at_once": True, "after_miss": "asked"},
}


def _default_hand_size(preset: str, players: int) -> int:
    largest_table_dealt_seven = 2 if preset == "five_card" else 3
    return 7 if players <= largest_table_dealt_seven else 5


@dataclass(frozen=True, init=False)
class Rules:
    """The rules of one table. The defaults are the `classic` preset."""

    players: int
    ranks: int
    suits: int
    hand_size: int
    refill: int
    refill_at_once: bool
    after_miss: str
    max_asks: int

    def __init__(
        self,
        players: int = 2,
        ranks: int = 13,
        suits: int = 4,
        hand_size: int | None = None,
        refill: int = 1,
        refill_at_once: bool = False,
        after_miss: str = "next",
        max_asks: int = 1000,
    ) -> None:
        players = whole_number("players", players, 2, MAX_PLAYERS)
        if hand_size is None:
            hand_size = _default_hand_size("classic", players)
        if not isinstance(refill_at_once, bool | np.bool_):
            raise ValueError(f"refill_at_once must be true or false, not {refill_at_once!r}.")
        vars(self).update(
            players=players,
            ranks=whole_number("ranks", ranks, 2, MAX_RANKS),
            suits=whole_number("suits", suits, 2, MAX_SUITS),
            hand_size=whole_number("hand_size", hand_size, 1),
            refill=whole_number("refill", refill, 1),
            refill_at_once=bool(refill_at_once),
            after_miss=one_of("after_miss rule", after_miss, ("next", "asked")),
            max_asks=whole_number("max_asks", max_asks, 1, MAX_ASKS),
        )
        self._check_deal_fits()

    def _check_deal_fits(self) -> None:
        largest = self.deck_size // self.players
        if self.hand_size > largest:
            remedy = (
                f"the largest hand_size that fits is {largest}"
                if largest
                else "use more ranks or suits, or fewer players"
            )
            raise ValueError(
                f"{self.players} hands of {self.hand_size} do not fit "
                f"a deck of {self.deck_size} cards: {remedy}."
            )

    @classmethod
    def preset(cls, name: str = "classic", **fields: Any) -> Rules:
        """The rules of a named preset, with any field overridden."""
        _check_field_names(fields)
        fields = PRESETS[one_of("preset", name, PRESETS)] | fields
        if fields.get("hand_size") is None:
            players = whole_number("players", fields.get("players", 2), 2, MAX_PLAYERS)
            fields["hand_size"] = _default_hand_size(name, players)
        return cls(**fields)

    @property
    def deck_size(self) -> int:
        return self.ranks * self.suits

    @property
    def num_actions(self) -> int:
        return (self.players - 1) * self.ranks

    def action(self, seat: int, target: int, rank: int) -> int:
        """The action with which `seat` asks `target` for `rank`."""
        seat = whole_number("seat", seat, 0, self.players - 1)
        target = whole_number("target", target, 0, self.players - 1)
        if seat == target:
            raise ValueError(f"seat {seat} cannot ask itself.")
        offset = (target - seat - 1) % self.players
        return offset * self.ranks + whole_number("rank", rank, 0, self.ranks - 1)

    def target_and_rank(self, seat: int, action: int) -> tuple[int, int]:
        """Whom `seat` asks, and for what, by `action`."""
        offset, rank = divmod(whole_number("action", action, 0, self.num_actions - 1), self.ranks)
        return (seat + 1 + offset) % self.players, rank

    def __str__(self) -> str:
        """The nearest preset and how these rules differ from it: "classic, 3 players, ranks=5"."""

        def differences(preset: str) -> list[str]:
            usual = vars(Rules.preset(preset, players=self.players))
            return [f"{name}={value}" for name, value in vars(self).items() if value != usual[name]]

        nearest = min(PRESETS, key=lambda preset: len(differences(preset)))
        return ", ".join([nearest, f"{self.players} players", *differences(nearest)])


def _check_field_names(fields: dict[str, Any]) -> None:
    for name in fields:
        one_of("rule", name, (field.name for field in dataclasses.fields(Rules)))


def check_rules(rules: Rules | None) -> Rules:
    """`rules`, or the default rules for None."""
    if rules is None:
        return Rules()
    if not isinstance(rules, Rules):
        raise ValueError(f'rules must be a Rules, such as Rules.preset("classic"), not {rules!r}.')
    return rules


def resolve_rules(rules: Rules | None = None, preset: str | None = None, **fields: Any) -> Rules:
    """The rules that an environment's keywords describe."""
    if rules is None:
        return Rules.preset("classic" if preset is None else preset, **fields)
    if preset is not None:
        raise ValueError("give rules or a preset, not both.")
    _check_field_names(fields)
    return dataclasses.replace(check_rules(rules), **fields)


def check_decks(rules: Rules, decks: ArrayLike, count: int) -> NDArray[np.int64]:
    """`count` whole decks, from that many or from one for all."""
    shape = (count, rules.deck_size) if np.ndim(decks) == 2 else (rules.deck_size,)
    checked = np.atleast_2d(integer_array("a deck's ranks", decks, shape, rules.ranks))
    whole = np.sort(checked, axis=1) == np.arange(rules.deck_size) // rules.suits
    if not whole.all():
        copies = np.bincount(checked[whole.all(axis=1).argmin()], minlength=rules.ranks)
        rank = int(np.argmax(copies != rules.suits))
        raise ValueError(
            f"a deck holds {rules.suits} cards of each rank, "
            f"but this one holds {copies[rank]} of rank {rank} ({RANK_NAMES[rank]})."
        )
    return checked if len(checked) == count else checked.repeat(count, axis=0)
