"""Scores one policy against a table of another."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np

from gofish_agents.evaluation.recorder import Recorder, recorder_for
from gofish_agents.evaluation.results import Adjusted, Result, Share, StandIns
from gofish_agents.evaluation.round_play import Round
from gofish_agents.evaluation.rounds import play_pairings
from gofish_agents.evaluation.schedule import Pairing
from gofish_agents.evaluation.series import score_episodes
from gofish_agents.evaluation.statistics import AdjustedMean, RunningMean
from gofish_agents.function_policy import FunctionPolicy
from gofish_agents.loading import Opponents, PolicyLike, load
from gofish_agents.mixture import read_lineup
from gofish_agents.values.value_functions import ValueFunction
from gofish_env import Policy, Rules
from gofish_env.policy import own_rules, require_rules
from gofish_env.rules import MAX_PLAYERS, check_rules
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import Refusal, whole_number
from gofish_env.utils.seeding import check_seed

MAX_GAMES = 10**10


def choose_rules(rules: Rules | None, *policies: Policy, every_ask: bool = False) -> Rules:
    """`rules`, or else those that a policy was made for, or else the default."""
    chosen = check_rules(own_rules(*policies) if rules is None else rules)
    for policy in policies:
        require_rules(policy, chosen, every_ask)
    return chosen


def score_match(rounds: Iterable[Round]) -> Result:
    """Sum up a pairing's rounds in constant memory."""
    means: defaultdict[int, tuple[RunningMean, AdjustedMean]]
    means = defaultdict(lambda: (RunningMean(), AdjustedMean()))
    text_asks = defaultdict[str, Array](lambda: np.zeros(2, np.int64))
    books = truncated = resumed = 0
    for played in rounds:
        plan = played.plan
        for place, player in enumerate(plan.players):
            if place == 0 or plan.is_mixed:
                for mean, by_deal in zip(means[place], played.deal_shares(place), strict=False):
                    mean.add(by_deal)
            if plan.has_text:
                text_asks[player.name] += played.own(played.log.text_asks, place).sum(axis=0)
        books += int(played.own(played.batch.books).sum())
        truncated += int(played.batch.truncated.sum())
        resumed += played.resumed
    names = [player.name for player in plan.players]
    shares = [
        Share(
            names[place],
            raw.mean,
            *raw.interval(),
            Adjusted(less.mean, *less.interval()) if less.count else None,
        )
        for place, (raw, less) in means.items()
    ]
    own, games = shares[0], means[0][0].count * plan.rules.players
    return Result(
        *(own.policy, ", ".join(names[1:]), plan.rules, plan.seed, games, own.win_share),
        low=own.low,
        high=own.high,
        mean_books=books / games,
        truncated=truncated,
        adjusted=own.adjusted,
        table=tuple(shares) if plan.is_mixed else (),
        stand_ins=tuple(
            StandIns(name, *counts.tolist())
            for name, counts in sorted(text_asks.items())
            if counts[0]
        ),
        resumed_games=resumed,
        fingerprints={player.name: player.fingerprint for player in plan.players},
    )


def evaluate(
    policy: PolicyLike,
    against: Opponents = "hard",
    rules: Rules | None = None,
    games: int = 20_000,
    seed: int = 0,
    *,
    record: str | Path | None = None,
    resume: bool = False,
    allow_changes: bool = False,
    adjust: bool | ValueFunction = False,
    workers: int | None = 1,
    progress: bool = False,
) -> Result:
    """Score a policy in one seat against a table of opponents.

    Each deal is played once from every seat, and the interval takes a deal as one sample. The deals
    depend on the seed alone, and are not those of an environment with that seed.

    A policy that needs every ask, or a function that was given a task, plays in the single-seat
    environment instead: each deal once, on one thread, with illegal asks replaced and counted. With
    a mixed table, `record` or `adjust`, the first is refused and the second is like any other.

    Args:
        policy: A `Policy`, or anything that `load` takes.
        against: The policy in all the other seats. A list is a mixed table, with one for each seat.
        rules: The `Rules`. By default those that a policy was made for, or else `classic`
            with two players, or with as many as a mixed table has.
        games: How many games to play. It is rounded up to a multiple of the number of players.
        seed: Decides the deals and the policies' random choices.
        record: A file that gets the games as they finish. Earlier records there are set aside.
        resume: Whether to play only the games that the `record` file lacks.
        allow_changes: Whether to resume although a player has changed, or cannot be checked.
        adjust: Whether also to give the win share with the luck taken out, or a value function of
            your own to do that with: from a `GameBatch` to `[game, seat]` chances of winning.
        workers: Threads that play, up to 256, or `None` for one a core. No result depends on it.
        progress: Whether to show a bar, in a terminal or a notebook.

    Returns:
        A `Result`, with the win share, its 95% interval, and whatever qualifies it.

    Raises:
        Refusal: If a policy cannot play the rules, or `record` is a file of another kind, is in
            use, or is to be resumed and holds another match, or a player that is not known to be
            the same.
        IllegalAction: If a policy breaks the rules.

    Examples:
        >>> from gofish_agents import evaluate
        >>> result = evaluate("hard", "random", games=1000)
        >>> result.par < result.low < result.win_share < result.high
        True
    """
    recorder = recorder_for(record, resume, allow_changes)
    return evaluate_each(
        policy, [against], rules, games, seed, recorder, adjust, workers=workers, progress=progress
    )[0]


def evaluate_each(
    policy: PolicyLike,
    opponents: Sequence[Opponents],
    rules: Rules | None,
    games: int,
    seed: int,
    recorder: Recorder | None,
    adjust: bool | ValueFunction = False,
    **playing: Any,
) -> list[Result]:
    """`evaluate` against each opponent in turn, on the same deals and into one file of records."""
    if not opponents:
        raise Refusal("name at least one policy to play against.")
    player, games = load(policy), whole_number("games", games, 1, MAX_GAMES)
    pairings = [Pairing(player, _load_opponents(each), games) for each in opponents]
    tables, seed = [each.against for each in pairings], check_seed(seed)
    alone = [each for each in tables if isinstance(each, Policy)]
    for_task = isinstance(player, FunctionPolicy) and not player.masked
    if (for_task or player.needs_every_ask) and alone == tables and not (recorder or adjust):
        rules = choose_rules(rules, player, *alone, every_ask=True)
        return [score_episodes(player, each, games, seed, rules=rules) for each in alone]
    rules = _rules_for(pairings, rules)
    with play_pairings(pairings, rules, seed, recorder, adjust=adjust, **playing) as matches:
        return list(map(score_match, matches))


def _load_opponents(given: Opponents) -> Policy | tuple[Policy, ...]:
    if not isinstance(given, list | tuple):
        return load(cast("PolicyLike", given))
    if not 1 <= len(given) < MAX_PLAYERS:
        raise Refusal(f"a table has 1 to {MAX_PLAYERS - 1} opponents, not {len(given)}.")
    return tuple(map(load, read_lineup(given)))


def _rules_for(pairings: Sequence[Pairing], rules: Rules | None) -> Rules:
    """If nothing else decides them, a mixed table has as many seats as players."""
    policies = [policy for pairing in pairings for policy in pairing.policies]
    sizes = [len(each.policies) for each in pairings if isinstance(each.against, tuple)]
    if sizes and rules is None and own_rules(*policies) is None:
        rules = Rules(players=sizes[0])
    rules = choose_rules(rules, *policies)
    if wrong := [size for size in sizes if size != rules.players]:
        raise Refusal(
            f"a table of {rules.players} players needs {rules.players - 1} opponents beside "
            f"the policy, not {wrong[0] - 1}: name one for each other seat."
        )
    return rules
