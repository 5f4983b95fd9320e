"""Views as flat float32 vectors: the built-in observations, users' own, and a critic's state."""

import dataclasses
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from gofish_env.engine import encode, loops
from gofish_env.engine.layout import ABSENT, EVERY_ASK, OBSERVATIONS, PLACES, field_shapes
from gofish_env.engine.store import Store
from gofish_env.rules import Rules, check_rules
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import Refusal, switch, whole_number
from gofish_env.utils.user_code import call_for_rows, name_of, own_function
from gofish_env.views import View, Views

ENCODINGS = tuple(OBSERVATIONS)
DEFAULT_HISTORY_LENGTH = 32
MAX_HISTORY_LENGTH = 10_000
# A user's function is first tried on this many views, to learn its size.
_TRIAL_VIEWS = 3

#: A built-in's name, a function from `Views` to [view, size], or its "module:attribute".
ObservationLike: TypeAlias = str | Callable[[Views], ArrayLike]


class Field(NamedTuple):
    """Where one named part of an observation lies.

    Attributes:
        name: The part's name, such as `"hand"`.
        slice: Its place in the flat vector.
        shape: Its shape before it was flattened.
    """

    name: str
    slice: slice
    shape: tuple[int, ...]

    def read(self, vectors: Any) -> Any:
        """Take this part out of observations.

        Args:
            vectors: One observation or a batch, as a NumPy array or a torch tensor.

        Returns:
            The part in its `shape`, after any batch axes.
        """
        return vectors[..., self.slice].reshape(*vectors.shape[:-1], *self.shape)


def lay_out(shapes: dict[str, tuple[int, ...]]) -> dict[str, Field]:
    layout, start = {}, 0
    for name, shape in shapes.items():
        layout[name] = Field(name, slice(start, start + math.prod(shape)), shape)
        start += math.prod(shape)
    return layout


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Encoding:
    """One way to turn views into flat float32 observations.

    A built-in observation lies in [0, 1], and its seats count from the observer, who is 0.

    Args:
        rules: The rules of the table.
        name: `"hand"`, `"memory"`, `"belief"`, `"history"`, `"since_last"`, a function from `Views`
            to `[view, size]`, or its `"module:function"`.
        history_length: The asks in a `history` or `since_last` observation, from 1 to 10,000.
        every_ask: Whether it is for an agent that sees every ask. A built-in observation then has
            at least the latest ask, and ends with `to_move`, `over` and `win_share`.

    Attributes:
        observation: The name or function as it was given, to pass on as an `observation`.
        function: Your function, or `None` for a built-in observation.
        layout: The `Field` of each part by name, in the order of the vector.
        size: The length of an observation.
        asks_read: How many of the latest asks it reads from a view. `None` is the whole log.

    Raises:
        Refusal: The name is unknown, or your function returns anything but a row of finite numbers
            for each view.

    Examples:
        >>> from gofish_env import Encoding, Game, Rules
        >>> encoding = Encoding(Rules(), "memory")
        >>> observation = encoding.encode(Game(Rules(), seed=0).view(0))
        >>> observation.shape, encoding.decode(observation)["known"].shape
        ((120,), (2, 13))
    """

    rules: Rules
    name: str
    history_length: int
    every_ask: bool
    observation: ObservationLike = dataclasses.field(init=False)
    function: Callable[[Views], ArrayLike] | None = dataclasses.field(init=False)
    layout: dict[str, Field] = dataclasses.field(init=False)
    size: int = dataclasses.field(init=False)
    asks_read: int | None = dataclasses.field(init=False)
    _places: Array = dataclasses.field(init=False)

    def __init__(
        self,
        rules: Rules,
        name: ObservationLike = "memory",
        history_length: int = DEFAULT_HISTORY_LENGTH,
        every_ask: bool = False,
    ) -> None:
        vars(self).update(
            rules=check_rules(rules),
            function=own_function("observation", name, OBSERVATIONS),
            name=name_of(name),
            observation=name,
            history_length=whole_number("history_length", history_length, 1, MAX_HISTORY_LENGTH),
            every_ask=switch("every_ask", every_ask),
        )
        if self.function is None:
            self._lay_out_built_in()
        else:
            asks = asks_read_by(self.function)
            views = _dealt_views(self.rules, _TRIAL_VIEWS, asks)
            size = call_for_rows("observation", self.function, views, len(views), None).shape[1]
            vars(self).update(layout=lay_out({"observation": (size,)}), size=size, asks_read=asks)

    def _lay_out_built_in(self) -> None:
        fields = OBSERVATIONS[self.name]
        length = self.history_length if "ask_seat" in fields else 1
        fields += EVERY_ASK if self.every_ask else ()
        shapes = field_shapes(self.rules, length)
        layout = lay_out({name: shapes[name] for name in fields})
        starts = [layout[name].slice.start if name in layout else ABSENT for name in shapes]
        vars(self).update(
            layout=layout,
            size=layout[fields[-1]].slice.stop,
            asks_read=length if "ask_seat" in layout else 0,
            _places=np.array([(*starts, length, self.name == "since_last")], PLACES),
        )

    def __getstate__(self) -> dict[str, Any]:
        return {
            "rules": self.rules,
            "name": self.observation,
            "history_length": self.history_length,
            "every_ask": self.every_ask,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        """The rest is worked out again, so that an SB3 zip of any release opens."""
        every_ask = state.get("every_ask", False)
        Encoding.__init__(self, state["rules"], state["name"], state["history_length"], every_ask)

    def _identity(self) -> tuple[object, ...]:
        given = self.name if self.function is None else self.function
        return self.rules, given, self.asks_read, self.every_ask

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Encoding) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash((self.rules, self.size))

    @property
    def needs_log(self) -> bool:
        """Whether it reads earlier asks, so that views must carry them."""
        return self.asks_read != 0

    def space(self) -> spaces.Box:
        """Make the Gymnasium space of an observation. That of your own function is unbounded."""
        low, high = (0.0, 1.0) if self.function is None else (-np.inf, np.inf)
        return spaces.Box(low, high, (self.size,), np.float32)

    def encode(self, views: View | Views) -> Array:
        """Turn views into observations.

        Args:
            views: A `View` or `Views`, with this encoding's numbers of players and ranks.

        Returns:
            A float32 vector for a `View`, or a row for each of `Views`.

        Raises:
            Refusal: The views are of another table, or lack the asks that this encoding reads.
        """
        if not isinstance(views, View | Views):
            raise Refusal(
                f"encode takes a view, such as game.view(seat), not {type(views).__name__}."
            )
        if (views.rules.players, views.rules.ranks) != (self.rules.players, self.rules.ranks):
            raise Refusal(f"this encoding is for {self.rules}, but the view is of {views.rules}.")
        count = len(views._states)
        if self.function is None or count == 0:
            out = np.empty((count, self.size), np.float32)
            if "known" in self.layout:
                views._require_memory()
            if count:
                logs = views._require_asks(self.asks_read or 0, before_own=self.name == "history")
                encode.encode_views(self._places, views._states, logs, out)
        else:
            out = call_for_rows("observation", self.function, views._as_batch(), count, self.size)
        return out[0] if isinstance(views, View) else out

    def decode(self, observations: Any) -> dict[str, Any]:
        """Split observations into their named parts.

        Args:
            observations: One observation or a batch, as a NumPy array or a torch tensor.

        Returns:
            Each part by name, in its shape and still scaled.

        Raises:
            Refusal: The last axis does not have `size` values.
        """
        if observations.shape[-1] != self.size:
            raise Refusal(
                f'a "{self.name}" observation under {self.rules} has {self.size} values, '
                f"not {observations.shape[-1]}."
            )
        return {name: field.read(observations) for name, field in self.layout.items()}

    def __repr__(self) -> str:
        last = ", every_ask=True" * self.every_ask
        return f"Encoding({self.rules!r}, {self.observation!r}, {self.history_length}{last})"


def asks_read_by(function: Callable[..., Any]) -> int | None:
    """A user's function gets whole logs, unless its `asks_read` says that a few asks will do."""
    asks = getattr(function, "asks_read", None)
    return None if asks is None else whole_number("asks_read", asks, 0, MAX_HISTORY_LENGTH)


def _dealt_views(rules: Rules, count: int, asks: int | None) -> Views:
    store, games = Store(rules, count, keep_log=True), np.arange(count)
    loops.deal_shuffled(store.states, store.logs, np.uint64(0), False, games)
    return Views(
        rules, *store.views(games, np.full(count, loops.MOVER), asks), whole_log=asks is None
    )


@functools.lru_cache(maxsize=32)
def _memory(rules: Rules) -> Encoding:
    return Encoding(rules, "memory")


def state_layout(rules: Rules) -> dict[str, Field]:
    public = {name: field.shape for name, field in _memory(rules).layout.items() if name != "hand"}
    return lay_out({"hands": (rules.players, rules.ranks), **public, "mover": (rules.players,)})


def full_states(store: Store) -> Array:
    """[game, value]: every hand and the public state, for a centralised critic."""
    rules, games = store.rules, np.arange(len(store.states), dtype=np.int64)
    of_seat_0 = Views(rules, *store.views(games, np.zeros_like(games), asks=0), whole_log=False)
    public = _memory(rules).encode(of_seat_0)[:, rules.ranks :]  # all but its hand
    hands = store.hands(games).reshape(len(games), -1) / rules.suits
    mover = store.states["public"]["mover"][:, np.newaxis] == np.arange(rules.players)
    return np.hstack([hands, public, mover], dtype=np.float32)
