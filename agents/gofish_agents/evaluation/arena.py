"""Scores one policy against a table of another."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeAlias, cast

from gofish_agents.evaluation.results import Adjusted, DetailedResult, Share, StandIns
from gofish_agents.evaluation.results import Result as Result
from gofish_agents.evaluation.rounds import Round, play_pairings
from gofish_agents.evaluation.schedule import Pairing
from gofish_agents.evaluation.statistics import AdjustedMean, RunningMean
from gofish_agents.loading import PolicyLike, load
from gofish_agents.text_policy import Tally, add_to_tally
from gofish_agents.values.value_functions import ValueFunction, values_to_adjust
from gofish_env import Policy, Rules
from gofish_env.policy import require_rules
from gofish_env.rules import MAX_PLAYERS, check_rules
from gofish_env.utils.checks import Refusal, whole_number
from gofish_env.utils.seeding import check_seed

MAX_GAMES = 10**10


#: One policy for all the other seats, or a list with one for each.
Opponents: TypeAlias = PolicyLike | Sequence[PolicyLike]


def own_rules(*policies: Policy) -> Rules | None:
    """The rules of the first policy that was made for particular ones."""
    return next((each.rules for each in policies if isinstance(each.rules, Rules)), None)


def choose_rules(rules: Rules | None, *policies: Policy) -> Rules:
    """`rules`, or else those that a policy was made for, or else the default."""
    chosen = check_rules(own_rules(*policies) if rules is None else rules)
    for policy in policies:
        require_rules(policy, chosen)
    return chosen


def score_match(pairing: Pairing, rounds: Iterable[Round], rules: Rules, seed: int) -> Result:
    """Sum up a pairing's rounds in constant memory."""
    names, is_mixed = pairing.names, isinstance(pairing.against, tuple)
    means = [(RunningMean(), AdjustedMean()) for _ in (names if is_mixed else names[:1])]
    tally: Tally = {}
    books = truncated = 0
    for played in rounds:
        for place, (raw, adjusted) in enumerate(means):
            raw.add(played.deal_shares(place))
            if played.luck is not None:
                adjusted.add(played.deal_shares(place, adjusted=True))
        books += int(played.own(played.batch.books).sum())
        truncated += int(played.batch.truncated.sum())
        add_to_tally(tally, played.tally)
    shares = [
        Share(
            name,
            raw.mean,
            *raw.interval(),
            Adjusted(less.mean, *less.interval()) if less.count else None,
        )
        for name, (raw, less) in zip(names, means, strict=False)
    ]
    own, games = shares[0], means[0][0].count * rules.players
    about = own.policy, ", ".join(names[1:]), rules, seed, games
    figures = own.win_share, own.low, own.high, books / games, truncated
    table = tuple(shares) if is_mixed else ()
    stand_ins = tuple(StandIns(name, *tally[name]) for name in sorted(tally))
    if own.adjusted or table or stand_ins:
        return DetailedResult(*about, *figures, own.adjusted, table, stand_ins)
    return Result(*about, *figures)


def evaluate(
    policy: PolicyLike,
    against: Opponents = "hard",
    rules: Rules | None = None,
    games: int = 20_000,
    seed: int = 0,
    *,
    record: str | Path | None = None,
    resume: bool = False,
    adjust: bool | ValueFunction = False,
    workers: int | None = 1,
    progress: bool = False,
) -> Result:
    """Score `policy` in one seat, with `against` in all the others, or with a list of one for each.

    Each deal is played once from every seat, so `games` is rounded up to a multiple of the number
    of players, and the interval takes a deal as one sample. `record` is a file that gets the games
    as they finish, and `resume` plays only those that it lacks. `adjust` also gives the win share
    with the luck taken out, by the shipped value network or by a value function of your own.
    `workers` threads play, or for None one a core, and the result is the same for any number.
    `progress` shows a bar in a terminal.
    """
    return evaluate_each(
        *(policy, [against], rules, games, seed),
        record=record,
        resume=resume,
        adjust=adjust,
        workers=workers,
        progress=progress,
    )[0]


def evaluate_each(
    policy: PolicyLike,
    opponents: Sequence[Opponents],
    rules: Rules | None,
    games: int,
    seed: int,
    *,
    record: str | Path | None = None,
    resume: bool = False,
    adjust: bool | ValueFunction = False,
    workers: int | None = 1,
    progress: bool = False,
) -> list[Result]:
    """`evaluate` against each opponent in turn, on the same deals and into one file of records."""
    if not opponents:
        raise Refusal("name at least one policy to play against.")
    player, games = load(policy), whole_number("games", games, 1, MAX_GAMES)
    pairings = [Pairing(player, _load_opponents(each), games) for each in opponents]
    rules, seed = _rules_for(pairings, rules), check_seed(seed)
    with play_pairings(
        *(pairings, rules, seed),
        values=values_to_adjust(adjust, rules),
        record=record,
        resume=resume,
        workers=workers,
        progress=progress,
    ) as matches:
        return [score_match(*each, rules, seed) for each in zip(pairings, matches, strict=True)]


def _load_opponents(given: Opponents) -> Policy | tuple[Policy, ...]:
    if not isinstance(given, list | tuple):
        return load(cast("PolicyLike", given))
    if not 1 <= len(given) < MAX_PLAYERS:
        raise Refusal(f"a table has 1 to {MAX_PLAYERS - 1} opponents, not {len(given)}.")
    return tuple(map(load, given))


def _rules_for(pairings: Sequence[Pairing], rules: Rules | None) -> Rules:
    """If nothing else decides them, a mixed table has as many seats as players."""
    policies = [policy for pairing in pairings for policy in pairing.policies]
    sizes = [len(each.policies) for each in pairings if isinstance(each.against, tuple)]
    if sizes and rules is None and own_rules(*policies) is None:
        rules = Rules(players=sizes[0])
    rules = choose_rules(rules, *policies)
    for size in sizes:
        if size != rules.players:
            raise Refusal(
                f"a table of {rules.players} players needs {rules.players - 1} opponents beside "
                f"the policy, not {size - 1}: name one for each other seat."
            )
    return rules
