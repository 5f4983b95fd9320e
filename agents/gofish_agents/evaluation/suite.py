"""The benchmark: policies on the fixed deals of each task, and their scores over several runs."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gofish_agents.evaluation.reports import details_json
from gofish_agents.evaluation.results import Result
from gofish_agents.evaluation.schedule import describe
from gofish_agents.evaluation.series import score_episodes
from gofish_agents.evaluation.statistics import Estimate, interquartile_mean
from gofish_agents.fingerprints import fingerprint
from gofish_agents.grids import Grid
from gofish_agents.loading import PolicyLike, load
from gofish_agents.mixture import read_lineup
from gofish_env import TASKS, Policy, Refusal, Rules, Task, __version__
from gofish_env.policy import require_rules
from gofish_env.signatures import same_signature
from gofish_env.tasks import SUITE_VERSION, find_task
from gofish_env.views import NotCarried

FORMAT_VERSION = 1
#: Frozen with the tasks.
GAMES, SEED = 20_000, 2028


@dataclass(frozen=True)
class TaskScore:
    """One policy's score on one task.

    Attributes:
        task: The `Task`.
        result: The win share with its 95% interval, and whatever qualifies it.
    """

    task: Task
    result: Result

    @property
    def score(self) -> float:
        """The win share on a scale from the task's floor, 0, to its ceiling, 1, or past them."""
        return (self.result.win_share - self.task.floor) / (self.task.ceiling - self.task.floor)


@dataclass(frozen=True, repr=False)
class BenchmarkResults:
    """What `benchmark` found. It prints as a table, in a notebook too.

    Attributes:
        scores: A `TaskScore` for each task and each policy that can play it.
        skipped: The policy's name, the task's id and the reason, for each that cannot.
    """

    scores: tuple[TaskScore, ...]
    skipped: tuple[tuple[str, str, str], ...] = ()

    def interquartile_mean(self, task: str | None = None) -> Estimate:
        """Give the mean of the middle half of the scores, taking each policy as one run.

        Args:
            task: The id of one task. None takes all that were played.

        Returns:
            The mean, with a bootstrap interval that resamples each task's runs, if each has two
                or more.

        Raises:
            Refusal: No policy has played that task.
        """
        ids = self._ids() if task is None else [find_task(task).id]
        runs = [[each.score for each in self.scores if each.task.id == name] for name in ids]
        if not all(runs):
            raise Refusal(f"no policy has played {task}.")
        return interquartile_mean(list(map(np.array, runs)))

    def _ids(self) -> list[str]:
        return list(dict.fromkeys(each.task.id for each in self.scores))

    def to_json(self) -> dict[str, Any]:
        """Give the results as plain values.

        Returns:
            What `gofish benchmark --json` prints.
        """
        figures = "policy", "games", "win_share", "low", "high", "truncated"
        return {
            "format_version": FORMAT_VERSION,
            "suite_version": SUITE_VERSION,
            "version": __version__,
            "results": [
                {"task": each.task.id, "floor": each.task.floor, "ceiling": each.task.ceiling}
                | {name: getattr(each.result, name) for name in figures}
                | {"score": each.score, **details_json(each.result)}
                for each in self.scores
            ],
            "skipped": [
                {"policy": policy, "task": task, "reason": reason}
                for policy, task, reason in self.skipped
            ],
            "interquartile_mean": self.interquartile_mean()._asdict()
            | {"tasks": {name: self.interquartile_mean(name)._asdict() for name in self._ids()}},
        }

    def _grid(self) -> Grid:
        rows, notes = [], [f"{GAMES:,} games each. A task's floor scores 0, and its ceiling 1."]
        for each in self.scores:
            result, interval = each.result, f"{each.result.low:.1%} - {each.result.high:.1%}"
            figures = f"{result.win_share:.1%}", interval, f"{each.score:.2f}"
            rows.append([each.task.id, result.policy, *figures])
            notes += [f"{result.policy} on {each.task.id}: {note}." for note in result.notes]
        ids = self._ids()
        for name in (each for each in ids if [row[0] for row in rows].count(each) > 1):
            notes.append(f"Interquartile mean on {name}: {self.interquartile_mean(name)}.")
        if len(ids) > 1:
            notes.append(f"Interquartile mean on {len(ids)} tasks: {self.interquartile_mean()}.")
        unplayed = {task: reason for _, task, reason in self.skipped if task not in ids}
        notes += [f"Not {task}: {reason}." for task, reason in unplayed.items()]
        headings = "task", "policy", "win share", "95% interval", "score"
        return Grid(f"Go Fish benchmark, suite {SUITE_VERSION}", headings, rows, notes)

    def __repr__(self) -> str:
        return str(self._grid())

    def _repr_html_(self) -> str:
        return self._grid().html()


def benchmark(
    policies: PolicyLike | Sequence[PolicyLike], tasks: str | Iterable[str] | None = None
) -> BenchmarkResults:
    """Score policies on the fixed deals of every task that they can play.

    A policy's views hold only what the task's observation tells. One that reads more, or was made
    for other rules, skips that task. A recurrent policy keeps its state through a series.

    Args:
        policies: Anything that `load` takes, or a list of several runs of one method.
        tasks: The id of a task, or several. None tries all of `gofish_env.TASKS`.

    Returns:
        The scores, and the tasks that were skipped.

    Raises:
        Refusal: If a task is unknown, a policy can play none of the tasks, or two play alike.
        IllegalAction: If a policy breaks the rules.

    Examples:
        >>> from gofish_agents import benchmark
        >>> [score] = benchmark("medium", "GoFishPlay2-v0").scores
        >>> score.result.games, score.score < 0
        (20000, True)
    """
    given: Any = read_lineup(policies) if isinstance(policies, list | tuple) else [policies]
    names = TASKS if tasks is None else [tasks] if isinstance(tasks, str) else tasks
    players, chosen = list(map(load, given)), dict.fromkeys(map(find_task, names))
    if not (players and chosen):
        raise Refusal("name at least one policy and one task.")
    for rules in dict.fromkeys(task.rules for task in chosen) if len(players) > 1 else ():
        _require_distinct([player for player in players if _plays(player, rules)], rules)
    scores, skipped = list[TaskScore](), []
    for player in players:
        outcomes = {task.id: _try(player, task) for task in chosen}
        reasons = {name: each for name, each in outcomes.items() if isinstance(each, str)}
        if len(reasons) == len(chosen):
            why = "; ".join(f"{name}: {reason}" for name, reason in reasons.items())
            raise Refusal(f"{player.name} can play no task. {why}.")
        scores += [each for each in outcomes.values() if isinstance(each, TaskScore)]
        skipped += [(describe(player), *each) for each in reasons.items()]
    scores.sort(key=lambda each: list(TASKS).index(each.task.id))
    return BenchmarkResults(tuple(scores), tuple(skipped))


def _require_distinct(policies: list[Policy], rules: Rules) -> None:
    """By their play, since the files of one network may differ in a setting that it never uses."""
    known = [(policy, fingerprint(policy, rules, by_play=True)) for policy in policies]
    for (one, a), (other, b) in itertools.combinations(known, 2):
        if one is other or same_signature(a, b):
            raise Refusal(
                f"two of these policies are the same, and would count as two runs: {one.name} and "
                f"{other.name} play alike ({rules})."
            )


def _plays(policy: Policy, rules: Rules) -> bool:
    try:
        require_rules(policy, rules, every_ask=True)
    except Refusal:
        return False
    return True


def _try(policy: Policy, task: Task) -> TaskScore | str:
    """Its score, or why it has none."""
    if not _plays(policy, task.rules):
        return f"it does not play {task.rules}"
    if policy.needs_every_ask and not task.every_ask:
        return "it must be shown every ask"
    names = "rules", "observation", "history_length", "series", "every_ask"
    settings = {name: getattr(task, name) for name in names}
    try:
        against = load(task.scored_against)
        return TaskScore(task, score_episodes(policy, against, GAMES, SEED, True, **settings))
    except NotCarried:
        return f'it reads more than the observation "{task.observation}"'
