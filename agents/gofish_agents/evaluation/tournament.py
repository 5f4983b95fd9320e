"""Every policy against a table of every other, on common deals."""

from __future__ import annotations

import dataclasses
import itertools
import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from gofish_agents.evaluation.arena import Result, choose_rules
from gofish_agents.evaluation.comparison import MAX_GAMES, Comparison, Match, keep_match
from gofish_agents.evaluation.results import Adjusted, DetailedResult
from gofish_agents.evaluation.rounds import play_pairings
from gofish_agents.evaluation.schedule import Pairing, describe
from gofish_agents.loading import PolicyLike, load
from gofish_agents.values.value_functions import ValueFunction, values_to_adjust
from gofish_env import Policy, Rules
from gofish_env.utils.checks import Refusal, one_of, whole_number
from gofish_env.utils.seeding import check_seed

MAX_POLICIES = 24
_ELO_SCALE = 400 / math.log(10)


@dataclass(frozen=True)
class Tournament:
    """`ratings` run from the best policy down; `results[a, b]` is `a` against a table of `b`.

    `differences[a, b]` is `a`'s win share minus `b`'s: each against a table of the other, or both
    against a table of the policy that the tournament was given as `against`.
    """

    rules: Rules
    seed: int
    ratings: dict[str, float]
    results: dict[tuple[str, str], Result]
    differences: dict[tuple[str, str], Comparison]

    @property
    def policies(self) -> list[str]:
        return list(self.ratings)


def play_tournament(
    policies: Sequence[PolicyLike],
    rules: Rules | None = None,
    games: int = 20_000,
    seed: int = 0,
    *,
    against: PolicyLike | None = None,
    limits: Mapping[str, int] | None = None,
    on_result: Callable[[Result], None] | None = None,
    adjust: bool | ValueFunction = False,
    workers: int | None = 1,
    progress: bool = False,
) -> Tournament:
    """Play `games` games in each pairing, or fewer where `limits` names one of its policies.

    `limits` takes a policy's name in `policies` or in the reports.
    With `against`, differences are measured at a table of that policy, not head to head.
    `adjust`, `workers` and `progress` are as in `evaluate`. Ratings are from the raw results.
    """
    entrants = _load_entrants(policies)
    judges = [] if against is None else [load(against)]
    rules, seed = choose_rules(rules, *entrants.values(), *judges), check_seed(seed)
    games = whole_number("games", games, 1, MAX_GAMES // len(entrants) ** 2)
    as_given = zip([*policies, against], [*entrants.values(), *judges], strict=False)
    most_games = _check_limits(limits or {}, list(as_given))

    def pair(policy: Policy, opponent: Policy) -> Pairing:
        count = min(games, *(most_games.get(describe(each), games) for each in (policy, opponent)))
        return Pairing(policy, opponent, count)

    # With two players, one match gives both sides' results.
    orders = itertools.combinations if rules.players == 2 else itertools.permutations
    met = list(orders(entrants, 2))
    pairings = [pair(entrants[one], entrants[other]) for one, other in met]
    pairings += [pair(policy, judge) for judge in judges for policy in entrants.values()]
    played: list[Match] = []
    values = values_to_adjust(adjust, rules)
    with play_pairings(
        pairings, rules, seed, workers=workers, progress=progress, values=values
    ) as rounds:
        for each in zip(pairings, rounds, strict=True):
            played.append(keep_match(*each, rules, seed))
            if on_result:
                on_result(played[-1].result)
    matches = {(one, other): match for (one, other), match in zip(met, played, strict=False)}
    if rules.players == 2:
        matches |= {(other, one): _other_side(matches[one, other]) for one, other in met}

    ratings = _fit_ratings(list(entrants), [match.result for match in matches.values()])
    pairs = list(itertools.permutations(ratings, 2))
    if judges:
        judged = dict(zip(entrants, played[len(met) :], strict=True))
        differences = {(a, b): judged[a].minus(judged[b]) for a, b in pairs}
    else:
        differences = {(a, b): matches[a, b].minus(matches[b, a]) for a, b in pairs}
    results = {pair: matches[pair].result for pair in pairs}
    return Tournament(rules, seed, ratings, results, differences)


def _load_entrants(policies: Sequence[PolicyLike]) -> dict[str, Policy]:
    if not isinstance(policies, list | tuple) or not 2 <= len(policies) <= MAX_POLICIES:
        raise Refusal(f"a tournament needs a list of 2 to {MAX_POLICIES} policies.")
    entrants: dict[str, Policy] = {}
    for policy in map(load, policies):
        if describe(policy) in entrants:
            raise Refusal(f'two policies are named "{policy.name}": each needs its own name.')
        entrants[describe(policy)] = policy
    return entrants


def _check_limits(
    limits: Mapping[str, int], policies: list[tuple[PolicyLike | None, Policy]]
) -> dict[str, int]:
    """The limits by each policy's name in the reports. `policies` are as given and as loaded."""
    meanings: dict[str, list[str]] = {}
    for given, policy in policies:
        typed = [os.fspath(given)] if isinstance(given, str | os.PathLike) else []
        for name in (*typed, policy.name, describe(policy)):
            meanings.setdefault(name, []).append(describe(policy))
    return {
        reported: whole_number("a limit", games, 1)
        for name, games in limits.items()
        for reported in meanings[one_of("policy to limit", name, meanings)]
    }


def _other_side(match: Match) -> Match:
    """The same two-player games, as the opponent's result."""
    result = match.result
    mirrored = dataclasses.replace(
        result,
        policy=result.against,
        against=result.policy,
        win_share=1 - result.win_share,
        low=1 - result.high,
        high=1 - result.low,
        mean_books=match.books_down - result.mean_books,
    )
    if isinstance(mirrored, DetailedResult) and (own := result.adjusted):
        others = Adjusted(1 - own.win_share, 1 - own.high, 1 - own.low)
        mirrored = dataclasses.replace(mirrored, adjusted=others)
    adjusted = None if match.adjusted_shares is None else 1 - match.adjusted_shares
    return Match(mirrored, 1 - match.deal_shares, match.books_down, adjusted)


def _fit_ratings(names: list[str], results: list[Result]) -> dict[str, float]:
    """Bradley-Terry strengths on the Elo scale, with a mean of 0, best first."""
    import choix  # slow to import

    wins = np.zeros((len(names), len(names)))
    for result in results:
        row, column = names.index(result.policy), names.index(result.against)
        # The table has several seats to win with; this makes par even odds. The half game each
        # way keeps the rating finite for a policy that never won.
        wins[row, column] += result.games * result.win_share * (result.rules.players - 1) + 0.5
        wins[column, row] += result.games * (1 - result.win_share) + 0.5
    strengths = choix.ilsr_pairwise_dense(wins, max_iter=10_000)
    return {names[i]: float(strengths[i] * _ELO_SCALE) for i in np.argsort(-strengths)}
