"""What it takes to fill a seat, and how a batch's seats take their turns."""

from __future__ import annotations

import functools
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from gofish_env.batch import GameBatch
from gofish_env.checks import IllegalAction, integer_array
from gofish_env.engine import seating
from gofish_env.engine.state import Array
from gofish_env.rules import Rules
from gofish_env.views import View, Views

LEARNER = seating.LEARNER


class Policy(ABC):
    """Chooses asks from views. A subclass needs only `act_batch`."""

    #: Whether the views must carry their logs.
    needs_log = False
    _name: str | None = None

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
            raise ValueError(
                f"act takes a view, such as game.view(game.mover), not {type(view).__name__}."
            )
        if not isinstance(rng, np.random.Generator):
            raise ValueError(
                f"rng must be a generator, such as np.random.default_rng(0), not {rng!r}."
            )
        views = Views(view.rules, view._records, view._logs)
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


def play_turns(
    batch: GameBatch,
    games: Array,
    lineups: Array,
    policies: Sequence[Policy],
    rng: np.random.Generator,
) -> Array:
    """Play `games`, round after round, until each is over or waits on a LEARNER.

    `lineups[game, seat]` is an index into `policies`, or LEARNER. The batch must not autoreset.
    Returns rewards[game, seat], summed, for the whole batch.
    """
    earned = np.zeros((len(batch), batch.rules.players), np.float32)
    while True:
        games, starts = seating.group_by_policy(batch._store.records, games, lineups, len(policies))
        if len(games) == 0:
            return earned
        for policy, start, stop in zip(policies, starts, starts[1:], strict=False):
            if start < stop:
                take_turns(policy, batch, games[start:stop], earned, rng)


def take_turns_from_views(
    policy: Policy, batch: GameBatch, games: Array, earned: Array, rng: np.random.Generator
) -> None:
    """Play the policy's ask in each of `games`, and add what it pays to `earned`."""
    views = batch._views(games, batch._seats(None, len(games)), policy.needs_log and batch.keep_log)
    chosen = policy.act_batch(views, rng)
    try:
        actions = batch._check_in_space(chosen, len(games))
        batch._require_legal(games, actions)
    except IllegalAction as error:
        raise IllegalAction(f'policy "{policy.name}" broke the rules: {error}') from None
    seating.add_rows(earned, games, batch._step(games, actions)[0])


#: The compiled bots register a quicker way to the same asks.
take_turns = functools.singledispatch(take_turns_from_views)
