"""What it takes to fill a seat."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from gofish_env.rules import Rules
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import IllegalAction, Refusal, integer_array
from gofish_env.views import View, Views


class Policy(ABC):
    """Chooses asks from views. A subclass needs only `act_batch`."""

    #: Whether the views must carry their logs.
    needs_log = False
    #: With `needs_log`: how many of the latest asks are enough. None is the whole log.
    asks_read: int | None = None
    #: The rules that it was made for, which a match then takes as its default.
    rules: Rules | None = None
    #: How a network picks from its scores, "greedy" or "sample", which reports then say.
    play: str | None = None
    #: Whether it may play several batches at once, on threads. Each subclass says so for itself.
    thread_safe = False
    _name: str | None = None

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        cls.thread_safe = vars(cls).get("thread_safe", False)

    @property
    def name(self) -> str:
        """What reports call it."""
        return self._name or type(self).__name__

    @name.setter
    def name(self, name: str) -> None:
        self._name = name

    @abstractmethod
    def act_batch(self, views: Views, rng: np.random.Generator) -> Array:
        """One legal action for each view. All randomness must come from `rng`."""

    def act(self, view: View, rng: np.random.Generator) -> int:
        """The action for one view, whose seat is to move."""
        if not isinstance(view, View):
            raise Refusal(
                f"act takes a view, such as game.view(game.mover), not {type(view).__name__}."
            )
        if not isinstance(rng, np.random.Generator):
            raise Refusal(
                f"rng must be a generator, such as np.random.default_rng(0), not {rng!r}."
            )
        views = view._as_batch()
        views.require_movers()
        actions = self.act_batch(views, rng)
        what = f'the actions of policy "{self.name}"'
        return int(integer_array(what, actions, (1,), view.rules.num_actions, IllegalAction)[0])

    def probabilities(self, views: Views) -> Array:
        """[view, action]: the chance that `act_batch` takes each action."""
        raise NotImplementedError(f"{self.name} does not give the probabilities of its asks.")

    def check_rules(self, rules: Rules) -> None:  # noqa: B027
        """Raise ValueError if this policy cannot play under `rules`."""

    def __repr__(self) -> str:
        return f"<Policy {self.name}>"


class RecurrentPolicy(Policy):
    """A policy that remembers. Whoever seats it keeps its state, a row for each game and seat.

    It is called only when its seat is to move. The asks in between are in the views.
    """

    needs_log = True

    @abstractmethod
    def initial_state(self, count: int) -> Array:
        """[count, ...]: the state of that many seats at the deal."""

    @abstractmethod
    def act_with_state(
        self, views: Views, state: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """One legal action for each view, and the state that its seat takes to its next ask."""

    def probabilities_with_state(self, views: Views, state: Array) -> Array:
        """[view, action]: the chance that `act_with_state` takes each action."""
        raise NotImplementedError(f"{self.name} does not give the probabilities of its asks.")

    def act_batch(self, views: Views, rng: np.random.Generator) -> Array:
        raise Refusal(
            f"{self.name} remembers, so a view is not enough: "
            "call act_with_state(views, state, rng), starting from initial_state(count)."
        )

    def probabilities(self, views: Views) -> Array:
        raise NotImplementedError(
            f"{self.name} remembers, so the probabilities of its asks do not follow from a view."
        )


def require_rules(policy: Policy, rules: Rules) -> None:
    """`check_rules`, whose ValueError is a refusal even if a user's class raised it."""
    try:
        policy.check_rules(rules)
    except ValueError as error:
        raise Refusal(str(error)) from None
