"""Views as flat float32 vectors in [0, 1], each with a named layout."""

from __future__ import annotations

import dataclasses
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from gofish_env.arrays import Array
from gofish_env.checks import Refusal, one_of, whole_number
from gofish_env.engine import encode
from gofish_env.engine.layout import ABSENT, OBSERVATIONS, PLACES, field_shapes
from gofish_env.rules import Rules, check_rules
from gofish_env.views import View, Views

ENCODINGS = tuple(OBSERVATIONS)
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


@dataclass(frozen=True, repr=False, eq=False)
class Encoding:
    """One way to turn views into observations. Seats in it count from the observer, who is 0."""

    rules: Rules
    name: str = "memory"
    history_length: int = DEFAULT_HISTORY_LENGTH
    layout: dict[str, Field] = dataclasses.field(init=False)
    size: int = dataclasses.field(init=False)
    #: How many of the latest asks it reads from a view's log.
    asks_read: int = dataclasses.field(init=False)
    _places: Array = dataclasses.field(init=False)

    def __post_init__(self) -> None:
        rules = check_rules(self.rules)
        fields = OBSERVATIONS[one_of("observation", self.name, OBSERVATIONS)]
        length = whole_number("history_length", self.history_length, 1, MAX_HISTORY_LENGTH)
        shapes = field_shapes(rules, length)
        layout = lay_out({name: shapes[name] for name in fields})
        starts = [layout[name].slice.start if name in layout else ABSENT for name in shapes]
        vars(self).update(
            rules=rules,
            history_length=length,
            layout=layout,
            size=layout[fields[-1]].slice.stop,
            asks_read=length if "ask_seat" in layout else 0,
            _places=np.array([(*starts, length)], PLACES),
        )

    def __getstate__(self) -> dict[str, Any]:
        return {"rules": self.rules, "name": self.name, "history_length": self.history_length}

    def __setstate__(self, state: dict[str, Any]) -> None:
        """The rest is worked out again, so that an SB3 zip of any release opens."""
        Encoding.__init__(self, state["rules"], state["name"], state["history_length"])

    def _identity(self) -> tuple[object, ...]:
        return self.rules, self.name, self.asks_read

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Encoding) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    @property
    def needs_log(self) -> bool:
        return self.asks_read != 0

    def space(self) -> spaces.Box:
        return spaces.Box(0.0, 1.0, (self.size,), np.float32)

    def encode(self, views: View | Views) -> Array:
        """A vector for a `View`, or a row for each of `Views`."""
        if not isinstance(views, View | Views):
            raise Refusal(
                f"encode takes a view, such as game.view(seat), not {type(views).__name__}."
            )
        if (views.rules.players, views.rules.ranks) != (self.rules.players, self.rules.ranks):
            raise Refusal(f"this encoding is for {self.rules}, but the view is of {views.rules}.")
        out = np.empty((len(views._states), self.size), np.float32)
        encode.encode_views(self._places, views._states, views._require_asks(self.asks_read), out)
        return out[0] if isinstance(views, View) else out

    def decode(self, observations: Any) -> dict[str, Any]:
        """Each field by name, in its shape and still scaled."""
        if observations.shape[-1] != self.size:
            raise Refusal(
                f'a "{self.name}" observation under {self.rules} has {self.size} values, '
                f"not {observations.shape[-1]}."
            )
        return {name: field.read(observations) for name, field in self.layout.items()}

    def __repr__(self) -> str:
        return f"Encoding({self.rules!r}, {self.name!r}, {self.history_length})"
