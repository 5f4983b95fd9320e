"""Whom the learner meets: the bots, and snapshots of its own past."""

from typing import Any

import numpy as np

from gofish_agents.neural.policy_file import NetworkPolicy, open_policy
from gofish_env import Policy, Views
from gofish_env.mixture import members_of
from gofish_env.observations import ObservationLike
from gofish_env.turns import LEARNER
from gofish_env.utils.arrays import Array

# An opponent against which the learner wins this much less of par is met e times as often.
_TEMPERATURE = 0.1
# Old results fade, since the learner changes; and a newcomer starts from this many games at par.
_MEMORY = 0.9
_PRIOR_GAMES = 200


class _Self(Policy):
    """Keeps the learner's place among the opponents. The trainer makes its asks."""

    name = "self"

    def act_batch(self, views: Views, rng: np.random.Generator) -> Array:
        raise AssertionError("the learner's seats are never handed to a policy")


SELF = _Self()


class League:
    """`bots` and up to `size` snapshots, which together fill `share` of the seats.

    `SELF` may be one of the bots. No game counts for it, so its win share stays at par.
    The bots are met equally often, and a mixture's members by their weights, unless they `adapt`
    as the snapshots do: then one is met the more, the less the learner wins against it.
    """

    def __init__(
        self, bots: list[Policy], par: float, share: float, size: int, adapt: bool = False
    ) -> None:
        self.bots, self._weights = members_of(bots)
        self.snapshots: list[NetworkPolicy] = []
        self._par = par
        self._share, self._size, self._adapt = share, size, adapt
        self._games = np.zeros(len(self.bots))
        self._wins = np.zeros(len(self.bots))

    @property
    def members(self) -> list[Policy]:
        return [*self.bots, *self.snapshots]

    def win_shares(self) -> Array:
        """[member]: the learner's recent win share at tables with that member."""
        return (self._wins + _PRIOR_GAMES * self._par) / (self._games + _PRIOR_GAMES)

    def odds(self) -> Array:
        """[member]: the chance of being drawn for a seat."""
        first = len(self.bots)
        weights = np.exp(-self.win_shares() / self._par / _TEMPERATURE)
        bots, snapshots = self._weights * (weights[:first] if self._adapt else 1), weights[first:]
        share = self._share if self.snapshots else 0
        return np.concatenate(
            [(1 - share) * bots / bots.sum(), share * snapshots / snapshots.sum()]
        )

    def pool(self) -> tuple[list[Policy], Array]:
        """The members and their odds, with all the odds of one that is named twice at its first
        place. So its games are played as one batch."""
        members = self.members
        return members, np.bincount(self._first_places(), self.odds(), len(members))

    def _first_places(self) -> list[int]:
        identities = list(map(id, self.members))
        return list(map(identities.index, identities))

    def record(self, lineups: Array, win_shares: Array) -> None:
        """Count finished games. `lineups[game, seat]` is an index into `pool`, or LEARNER."""
        games, seats = np.nonzero(lineups != LEARNER)
        met, count = lineups[games, seats], len(self._games)
        places = self._first_places()
        self._games += np.bincount(met, minlength=count)[places]
        # At a table of another size, the same multiple of par counts the same.
        scaled = win_shares[games] * (lineups.shape[1] * self._par)
        self._wins += np.bincount(met, scaled, minlength=count)[places]

    def fade(self) -> None:
        self._games *= _MEMORY
        self._wins *= _MEMORY

    def add(self, snapshot: NetworkPolicy) -> None:
        """A full league first drops the snapshot that the learner beats most easily."""
        if len(self.snapshots) == self._size:
            easiest = int(self.win_shares()[len(self.bots) :].argmax())
            del self.snapshots[easiest]
            self._games = np.delete(self._games, len(self.bots) + easiest)
            self._wins = np.delete(self._wins, len(self.bots) + easiest)
        self.snapshots.append(snapshot)
        self._games, self._wins = np.append(self._games, 0), np.append(self._wins, 0)

    def state(self) -> dict[str, Any]:
        return {
            "snapshots": [(snapshot.name, snapshot.model) for snapshot in self.snapshots],
            "games": self._games.tolist(),
            "wins": self._wins.tolist(),
        }

    def restore(self, state: dict[str, Any], observation: ObservationLike | None = None) -> None:
        """`observation` is the run's, and checked. What a snapshot names is never imported."""
        self.snapshots = [
            open_policy(model, name, observation=observation, allow_changes=True)
            for name, model in state["snapshots"]
        ]
        self._games, self._wins = np.array(state["games"]), np.array(state["wins"])
