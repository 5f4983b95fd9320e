"""Which games a match has: its deals, and who sits where in each."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from gofish_env import Policy, Rules
from gofish_env.kernel_api import first_decks
from gofish_env.utils.arrays import Array
from gofish_env.utils.seeding import derive_seed


class Pairing(NamedTuple):
    """`policy` in one seat for at least `games` games. `against` fills all the others, or is a
    mixed table, with a policy for each."""

    policy: Policy
    against: Policy | tuple[Policy, ...]
    games: int

    @property
    def policies(self) -> list[Policy]:
        """A policy's index here is its *place*."""
        return [self.policy, *(self.against if isinstance(self.against, tuple) else [self.against])]

    @property
    def names(self) -> list[str]:
        return list(map(describe, self.policies))

    def deals(self, players: int) -> int:
        return -(-self.games // players)


class RoundPlan(NamedTuple):
    """Some deals of the pairing with this `number`, each once for each seat of its policy."""

    number: int
    pairing: Pairing
    deals: range
    rules: Rules
    seed: int

    @property
    def key(self) -> tuple[int, int]:
        return self.number, self.deals.start

    @property
    def size(self) -> int:
        return len(self.deals) * self.rules.players

    def decks(self) -> Array:
        """[game, card]"""
        # Derived, so that no environment with the same seed has trained on these deals.
        decks = first_decks(self.rules, derive_seed(self.seed, "arena deals"), self.deals)
        return decks.repeat(self.rules.players, axis=0)

    def lineups(self) -> Array:
        """[game, seat]: the place of the policy that sits there. The table turns from game to
        game, and a mixed one changes its order from deal to deal."""
        players = self.rules.players
        orders = np.ones((len(self.deals), players), np.int64)
        orders[:, 0] = 0
        if isinstance(self.pairing.against, tuple):
            orders[:, 1:] += np.array(list(_orders(players - 1, self.deals)))
        seats_after = (np.arange(players) - np.arange(players)[:, np.newaxis]) % players
        return orders[:, seats_after].reshape(-1, players)

    def players(self) -> list[tuple[str, ...]]:
        """The names by seat in each game."""
        return list(map(tuple, np.array(self.pairing.names, object)[self.lineups()]))


def _orders(count: int, deals: range) -> Iterator[list[int]]:
    """Every order of `count` things in turn, by strides so long that a few are already mixed."""
    total = math.factorial(count)
    stride = next(n for n in itertools.count(int(0.618 * total)) if math.gcd(n, total) == 1)
    for deal in deals:
        left, number, order = list(range(count)), deal * stride % total, []
        while left:
            number, pick = divmod(number, len(left))
            order.append(left.pop(pick))
        yield order


def describe(policy: Policy) -> str:
    """A policy's name, and for a network how it plays."""
    # The type is checked, since a user's subclass may use the name otherwise.
    return f"{policy.name} ({policy.play})" if isinstance(policy.play, str) else policy.name
