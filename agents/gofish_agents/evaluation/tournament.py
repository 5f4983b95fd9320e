"""Every policy against a table of every other, on common deals."""

import dataclasses
import itertools
import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from rich.text import Text

from gofish_agents.evaluation.arena import choose_rules
from gofish_agents.evaluation.comparison import MAX_GAMES, Comparison, Match, keep_match
from gofish_agents.evaluation.results import Adjusted, Result, colour_of, notes_by_pairing
from gofish_agents.evaluation.rounds import play_pairings
from gofish_agents.evaluation.schedule import Pairing, describe
from gofish_agents.grids import Grid
from gofish_agents.loading import PolicyLike, load
from gofish_agents.mixture import read_lineup
from gofish_agents.records.names import composed, meanings
from gofish_agents.values.value_functions import ValueFunction
from gofish_env import Policy, Rules
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import Refusal, one_of, whole_number
from gofish_env.utils.seeding import check_seed

MAX_POLICIES = 24
_ELO_SCALE = 400 / math.log(10)


class ByName(dict[Any, Any]):
    """Keyed by a policy's name, or by two. "master" will do for "master (sample)"."""

    def _meant(self, key: Any) -> Any:
        keys: list[Any] = list(self)
        names = {name for each in keys for name in (each if isinstance(each, tuple) else [each])}

        def meant(name: Any) -> Any:
            return found[0] if len(found := meanings(name, names)) == 1 else name

        return tuple(map(meant, key)) if isinstance(key, tuple) else meant(key)

    def __missing__(self, key: Any) -> Any:
        if key not in self:
            raise KeyError(key)
        return self[self._meant(key)]

    def __contains__(self, key: object) -> bool:
        return super().__contains__(key) or super().__contains__(self._meant(key))

    def get(self, key: Any, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401


@dataclass(frozen=True, repr=False)
class Tournament:
    """Every policy's result against a table of every other, and their ratings.

    A policy goes by its name in the reports, or by the name that you gave: `"master"` will do for
    `"master (sample)"`.

    Attributes:
        rules: The rules of all the games.
        seed: The seed of the deals.
        ratings: Each policy's Bradley-Terry rating on the Elo scale, with a mean of 0, best first.
        results: `results[a, b]` is the `Result` of `a` against a table of `b`.
        differences: `differences[a, b]` is the `Comparison` of `a` with `b`: each against a table
            of the other, or both against the tournament's `against`.
        matrix: `[policy, against]`: the win shares as an array, in the order in which the policies
            were given. Its diagonal is par.
    """

    rules: Rules
    seed: int
    ratings: dict[str, float]
    results: dict[tuple[str, str], Result]
    differences: dict[tuple[str, str], Comparison]
    matrix: Array = dataclasses.field(compare=False)

    @property
    def policies(self) -> list[str]:
        """The policies' names, from the best rating down."""
        return list(self.ratings)

    @property
    def notes(self) -> list[str]:
        """What qualifies any of its results, as in `Result.notes`."""
        sides = [side for gap in self.differences.values() for side in (gap.first, gap.second)]
        return notes_by_pairing([*self.results.values(), *sides])

    def __repr__(self) -> str:
        return str(cross_table(self))

    def _repr_html_(self) -> str:
        return cross_table(self).html()


def cross_table(tournament: Tournament, adjusted: bool = False) -> Grid:
    names, par = tournament.policies, tournament.rules.par
    counts = sorted({result.games for result in tournament.results.values()})
    games = f"{counts[0]:,}" if len(counts) == 1 else f"{counts[0]:,} to {counts[-1]:,}"

    def cell(policy: str, against: str) -> str | Text:
        if (result := tournament.results.get((policy, against))) is None:
            return "-"
        share = result.adjusted if adjusted and result.adjusted else result
        figures = f"{100 * share.win_share:.1f} ±{50 * (share.high - share.low):.1f}"
        return Text(figures + "*" * bool(result.notes), colour_of(share, par))

    kind = "Adjusted win" if adjusted else "Win"
    about = f"Par is {par:.1%}. {games} games a pairing. Seed {tournament.seed}."
    return Grid(
        f"{kind} share (%) against a table of each: {tournament.rules}",
        ["policy", "rating", *names],
        [
            [policy, f"{rating:+.0f}", *(cell(policy, against) for against in names)]
            for policy, rating in tournament.ratings.items()
        ],
        [f"± is the 95% margin. {about}", *(f"* {note}." for note in tournament.notes)],
    )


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
    """Play every policy against a table of every other, on the same deals, and rate them.

    Args:
        policies: A list of 2 to 24 policies with different names, each anything that `load` takes.
        rules: The `Rules`. By default they are those that a policy was made for, or else `classic`.
        games: How many games each pairing plays.
        seed: Decides the deals and the policies' random choices.
        against: A policy at whose table the differences are measured, in place of head to head.
        limits: Fewer games for the pairings of a slow policy, by its name: `{"search": 2000}`.
        on_result: Is called with each pairing's `Result` as that ends.
        adjust: Whether also to take the luck out, or a value function, as in `evaluate`. Ratings
            are from the raw results.
        workers: Threads that play, or `None` for one a core. No result depends on it.
        progress: Whether to show a bar, in a terminal or a notebook.

    Returns:
        The `Tournament`.

    Raises:
        Refusal: If two policies have one name, one cannot play the rules, or a limit names none.

    Examples:
        >>> from gofish_agents import play_tournament
        >>> tournament = play_tournament(["random", "medium", "hard"], games=1000)
        >>> tournament.policies
        ['hard', 'medium', 'random']
    """
    entrants = _load_entrants(policies)
    references = [] if against is None else [load(against)]
    rules, seed = choose_rules(rules, *entrants.values(), *references), check_seed(seed)
    games = whole_number("games", games, 1, MAX_GAMES // len(entrants) ** 2)
    as_given = zip([*policies, against], [*entrants.values(), *references], strict=False)
    most_games = _check_limits(limits or {}, list(as_given))

    def pair(policy: Policy, opponent: Policy) -> Pairing:
        count = min(games, *(most_games.get(describe(each), games) for each in (policy, opponent)))
        return Pairing(policy, opponent, count)

    # With two players, one match gives both sides' results.
    orders = itertools.combinations if rules.players == 2 else itertools.permutations
    met = list(orders(entrants, 2))
    pairings = [pair(entrants[one], entrants[other]) for one, other in met]
    pairings += [
        pair(policy, reference) for reference in references for policy in entrants.values()
    ]
    played: list[Match] = []
    with play_pairings(
        pairings, rules, seed, workers=workers, progress=progress, adjust=adjust
    ) as rounds:
        for each in rounds:
            played.append(keep_match(each))
            if on_result:
                on_result(played[-1].result)
    matches = {(one, other): match for (one, other), match in zip(met, played, strict=False)}
    if rules.players == 2:
        matches |= {(other, one): _other_side(matches[one, other]) for one, other in met}

    ratings = _fit_ratings(list(entrants), [match.result for match in matches.values()])
    pairs = list(itertools.permutations(ratings, 2))
    if references:
        scored = dict(zip(entrants, played[len(met) :], strict=True))
        differences = {(a, b): scored[a].minus(scored[b]) for a, b in pairs}
    else:
        differences = {(a, b): matches[a, b].minus(matches[b, a]) for a, b in pairs}
    results = {pair: matches[pair].result for pair in pairs}
    matrix = np.array(
        [[rules.par if a == b else results[a, b].win_share for b in entrants] for a in entrants]
    )
    return Tournament(rules, seed, ByName(ratings), ByName(results), ByName(differences), matrix)


def _load_entrants(policies: Sequence[PolicyLike]) -> dict[str, Policy]:
    if not isinstance(policies, list | tuple) or not 2 <= len(policies) <= MAX_POLICIES:
        raise Refusal(f"a tournament needs a list of 2 to {MAX_POLICIES} policies.")
    entrants: dict[str, Policy] = {}
    for policy in map(load, read_lineup(policies)):
        if composed(describe(policy)) in entrants:
            raise Refusal(f'two policies are named "{policy.name}": each needs its own name.')
        entrants[composed(describe(policy))] = policy
    return entrants


def _check_limits(
    limits: Mapping[str, int], policies: list[tuple[PolicyLike | None, Policy]]
) -> dict[str, int]:
    """The limits by each policy's name in the reports. `policies` are as given and as loaded."""
    typed_as: dict[str, list[str]] = {}
    for given, policy in policies:
        typed = [os.fspath(given)] if isinstance(given, str | os.PathLike) else []
        for name in (*typed, policy.name, describe(policy)):
            typed_as.setdefault(name, []).append(describe(policy))
    return {
        reported: whole_number("a limit", games, 1)
        for name, games in limits.items()
        for reported in typed_as[one_of("policy to limit", name, typed_as)]
    }


def _other_side(match: Match) -> Match:
    """The same two-player games, as the opponent's result."""
    result, own = match.result, match.result.adjusted
    mirrored = dataclasses.replace(
        result,
        policy=result.against,
        against=result.policy,
        win_share=1 - result.win_share,
        low=1 - result.high,
        high=1 - result.low,
        mean_books=match.books_down - result.mean_books,
        adjusted=own and Adjusted(1 - own.win_share, 1 - own.high, 1 - own.low),
    )
    return Match(mirrored, 1 - match.deal_shares, match.books_down)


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
