"""Views as flat float32 vectors in [0, 1], each with a named layout."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from gofish_env.checks import one_of, whole_number
from gofish_env.engine import encode
from gofish_env.engine.state import Array
from gofish_env.rules import Rules, check_rules
from gofish_env.views import View, Views

DEFAULT_HISTORY_LENGTH = 32
MAX_HISTORY_LENGTH = 10_000


class Field(NamedTuple):
    """Where one named part lies in a flat vector."""

    name: str
    slice: slice
    shape: tuple[int, ...]

    def read(self, vectors: Any) -> Any:
        """This field, in its shape, from a vector or a batch of them (NumPy or torch)."""
        return vectors[..., self.slice].reshape(*vectors.shape[:-1], *self.shape)


def lay_out(shapes: dict[str, tuple[int, ...]]) -> dict[str, Field]:
    layout, start = {}, 0
    for name, shape in shapes.items():
        layout[name] = Field(name, slice(start, start + math.prod(shape)), shape)
        start += math.prod(shape)
    return layout


def _shapes(rules: Rules, name: str, length: int) -> dict[str, tuple[int, ...]]:
    players, ranks = rules.players, rules.ranks
    shapes: dict[str, tuple[int, ...]] = {
        "hand": (ranks,),
        "books": (players, ranks),
        "hand_sizes": (players,),
        "pond_size": (1,),
    }
    if name in ("memory", "belief"):
        shapes |= dict.fromkeys(("known", "could", "recency"), (players, ranks))
    if name == "belief":
        shapes["chance"] = (players - 1, ranks)
    if name == "history":
        shapes |= {
            "ask_seat": (length, players),
            "ask_target": (length, players),
            "ask_rank": (length, ranks),
            "ask_passed": (length,),
            "ask_draw": (length, 2),
            "ask_book": (length,),
        }
    return shapes


class Encoding:
    """One way to turn views into observations. Seats in it count from the observer, who is 0."""

    def __init__(
        self, rules: Rules, name: str = "memory", history_length: int = DEFAULT_HISTORY_LENGTH
    ) -> None:
        self.rules = check_rules(rules)
        self.name = one_of("observation", name, encode.ENCODINGS)
        self.history_length = whole_number("history_length", history_length, 1, MAX_HISTORY_LENGTH)
        self.layout = lay_out(_shapes(self.rules, name, self.history_length))
        self.size = max(field.slice.stop for field in self.layout.values())
        self.needs_log = name == "history"
        self._code = encode.ENCODINGS.index(name)

    def space(self) -> spaces.Box:
        return spaces.Box(0.0, 1.0, (self.size,), np.float32)

    def encode(self, views: View | Views) -> Array:
        """A vector for a `View`, or a row for each of `Views`."""
        if not isinstance(views, View | Views):
            raise ValueError(
                f"encode takes a view, such as game.view(seat), not {type(views).__name__}."
            )
        if (views.rules.players, views.rules.ranks) != (self.rules.players, self.rules.ranks):
            raise ValueError(
                f"this encoding is for {self.rules}, but the view is of {views.rules}."
            )
        logs = views._require_log() if self.needs_log else views._logs
        out = np.empty((len(views._records), self.size), np.float32)
        encode.encode_views(views._records, logs, self._code, self.history_length, out)
        return out[0] if isinstance(views, View) else out

    def decode(self, observations: Any) -> dict[str, Any]:
        """Each field by name, in its shape and still scaled."""
        if observations.shape[-1] != self.size:
            raise ValueError(
                f'a "{self.name}" observation under {self.rules} has {self.size} values, '
                f"not {observations.shape[-1]}."
            )
        return {name: field.read(observations) for name, field in self.layout.items()}

    def __repr__(self) -> str:
        return f"Encoding({self.rules!r}, {self.name!r}, {self.history_length})"
