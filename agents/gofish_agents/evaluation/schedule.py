"""Which games a match has: its deals, and who sits where in each."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gofish_agents.fingerprints import identify, stated_model
from gofish_agents.records.names import Labels
from gofish_env import Policy, Rules
from gofish_env.kernel_api import first_decks
from gofish_env.mixture import members_of
from gofish_env.signatures import UNKNOWN
from gofish_env.utils.arrays import Array
from gofish_env.utils.seeding import derive_seed

# Fixed, since the policies' random numbers follow them: a change changes every seeded result.
_GAMES_PER_ROUND = 2048
# A text policy gains nothing from a large batch, whose games would all finish at the very end.
GAMES_PER_TEXT_ROUND = 32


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

    def deals(self, players: int) -> int:
        return -(-self.games // players)


class Player(NamedTuple):
    """A policy as one match knows it. No other player of the match has its `name`."""

    policy: Policy
    name: str
    fingerprint: str
    #: How many calls its text policies may make at once. It is 0 if it has none.
    concurrency: int

    @property
    def may_be_checked(self) -> bool:
        """By having it repeat its asks, which must not spend a model's calls."""
        members = members_of([self.policy])[0]
        return not (
            self.concurrency or self.fingerprint == UNKNOWN or any(map(stated_model, members))
        )


class Schedule:
    """The rounds of some pairings."""

    def __init__(self, pairings: Sequence[Pairing], rules: Rules, seed: int) -> None:
        self.pairings, self.rules, self.seed = pairings, rules, seed
        self.games = rules.players * sum(pairing.deals(rules.players) for pairing in pairings)
        labels, players = Labels(), {}
        for key, policy in {id(each): each for one in pairings for each in one.policies}.items():
            fingerprint, texts = identify(policy, rules)
            # Two policies that cannot be checked are two players.
            name = labels[describe(policy), str(key) if fingerprint == UNKNOWN else fingerprint]
            players[key] = Player(policy, name, fingerprint, sum(t.concurrency for t in texts))
        #: By pairing and place.
        self.players = [tuple(players[id(each)] for each in one.policies) for one in pairings]

    def first_deals(self, number: int) -> range:
        """Of each round of the pairing with that number."""
        games = GAMES_PER_TEXT_ROUND if _has_text(self.players[number]) else _GAMES_PER_ROUND
        seats = self.rules.players
        return range(0, self.pairings[number].deals(seats), games // seats)

    def rounds_of(self, number: int) -> Iterator[RoundPlan]:
        players, firsts = self.players[number], self.first_deals(number)
        is_mixed = isinstance(self.pairings[number].against, tuple)
        for first in firsts:
            deals = range(first, min(first + firsts.step, firsts.stop))
            yield RoundPlan(
                number, players, is_mixed, deals, self.rules, self.seed, _has_text(players)
            )


def _has_text(players: Sequence[Player]) -> bool:
    return any(player.concurrency for player in players)


class RoundPlan(NamedTuple):
    """Some deals of the pairing with this `number`, each once for each seat of its policy.

    With `fresh_deals` each of those games has a deck of its own, which no other pairing has: a
    chat or a person would remember the cards.
    """

    number: int
    players: tuple[Player, ...]
    is_mixed: bool
    deals: range
    rules: Rules
    seed: int
    fresh_deals: bool

    @property
    def key(self) -> tuple[int, int]:
        return self.number, self.deals.start

    @property
    def size(self) -> int:
        return len(self.deals) * self.rules.players

    @property
    def has_text(self) -> bool:
        return _has_text(self.players)

    def no_text_asks(self) -> Array:
        return np.zeros((self.size, self.rules.players, 2), np.int64)

    def decks(self) -> Array:
        """[game, card]"""
        # Derived, so that no environment with the same seed has trained on these deals.
        if self.fresh_deals:
            first = self.deals.start * self.rules.players
            seed = derive_seed(self.seed, "fresh arena deals", self.number)
            return first_decks(self.rules, seed, range(first, first + self.size))
        decks = first_decks(self.rules, derive_seed(self.seed, "arena deals"), self.deals)
        return decks.repeat(self.rules.players, axis=0)

    def lineups(self) -> Array:
        """[game, seat]: the place of the policy that sits there. The table turns from game to
        game, and a mixed one changes its order from deal to deal."""
        players = self.rules.players
        orders = np.ones((len(self.deals), players), np.int64)
        orders[:, 0] = 0
        if self.is_mixed:
            orders[:, 1:] += np.array(list(_orders(players - 1, self.deals)))
        seats_after = (np.arange(players) - np.arange(players)[:, np.newaxis]) % players
        return orders[:, seats_after].reshape(-1, players)

    def by_seat(self, by_place: Sequence[str]) -> list[tuple[str, ...]]:
        """[game, seat], from something that each place has, such as its name."""
        return list(map(tuple, np.array(by_place, object)[self.lineups()]))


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
