"""What a match reports."""

from __future__ import annotations

from dataclasses import dataclass
from typing import cast

from gofish_env import Rules


@dataclass(frozen=True)
class Adjusted:
    """A win share with the luck taken out, and its 95% interval. It can pass 0 or 1."""

    win_share: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.win_share:.1%} [{self.low:.1%}, {self.high:.1%}]"


@dataclass(frozen=True)
class Share:
    """One player's part of the wins at a mixed table."""

    policy: str
    win_share: float
    low: float
    high: float
    adjusted: Adjusted | None


@dataclass(frozen=True)
class StandIns:
    """Of a text policy's `asks`, how many were `random`, for want of a playable answer."""

    policy: str
    asks: int
    random: int

    def __str__(self) -> str:
        counts = f"{self.random:,} of the {self.asks:,} asks of {self.policy}"
        return f"a random ask stood in for {counts} ({self.random / self.asks:.1%})"


@dataclass(frozen=True)
class Result:
    """`win_share` counts a k-way tie as 1/k; `low` and `high` bound its 95% interval."""

    policy: str
    against: str
    rules: Rules
    seed: int
    games: int
    win_share: float
    low: float
    high: float
    mean_books: float
    truncated: int

    # Fields of `DetailedResult` alone, since programs store a plain result by its fields.
    adjusted = cast("Adjusted | None", None)
    table = cast("tuple[Share, ...]", ())
    stand_ins = cast("tuple[StandIns, ...]", ())

    @property
    def par(self) -> float:
        return 1 / self.rules.players

    def __str__(self) -> str:
        adjusted = [] if self.adjusted is None else [f"adjusted for luck, {self.adjusted}"]
        raw = (
            f"{self.policy} against {self.against} ({self.rules}): {self.win_share:.1%} "
            f"[{self.low:.1%}, {self.high:.1%}] of {self.games:,} games"
        )
        return "; ".join([raw, *adjusted, f"par is {self.par:.1%}", *map(str, self.stand_ins)])


@dataclass(frozen=True)
class DetailedResult(Result):
    """Of a match that was adjusted, or had a mixed table or a text policy."""

    adjusted: Adjusted | None = None
    #: At a mixed table: the policy, and then the others in the order given.
    table: tuple[Share, ...] = ()
    stand_ins: tuple[StandIns, ...] = ()
