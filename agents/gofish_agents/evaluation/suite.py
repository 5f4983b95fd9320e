"""The benchmark: policies on the fixed deals of each task, and their scores over several runs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gofish_agents.evaluation.departures import departures
from gofish_agents.evaluation.reports import details_json
from gofish_agents.evaluation.results import Result
from gofish_agents.evaluation.schedule import describe
from gofish_agents.evaluation.series import score_episodes
from gofish_agents.evaluation.statistics import Estimate, mean_over_tasks
from gofish_agents.fingerprints import fingerprint
from gofish_agents.function_policy import FunctionPolicy, from_function
from gofish_agents.grids import Grid
from gofish_agents.loading import PolicyLike, load
from gofish_agents.mixture import read_lineup
from gofish_agents.records.names import Labels
from gofish_env import TASKS, Policy, Refusal, Task, __version__
from gofish_env.envs.task_encodings import spell_encoding, task_encoding
from gofish_env.policy import require_rules
from gofish_env.signatures import same_signature
from gofish_env.tasks import FAMILIES, SUITE, SUITE_VERSION, find_task
from gofish_env.utils.user_code import import_named, is_import_path
from gofish_env.views import NotCarried

FORMAT_VERSION = 2
#: Frozen with the tasks.
GAMES, SEED = 20_000, 2028


@dataclass(frozen=True)
class TaskScore:
    """One policy's score on one task.

    Attributes:
        task: The `Task`.
        result: The win share with its 95% interval, and whatever qualifies it.
        departures: Each way in which its run left the protocol, as far as its config tells. A
            policy with no config has one, which says that nothing is known.
    """

    task: Task
    result: Result
    departures: tuple[str, ...] = ()

    @property
    def score(self) -> float:
        """The win share on a scale from the task's floor, 0, to its ceiling, 1, or past them."""
        return (self.result.win_share - self.task.floor) / (self.task.ceiling - self.task.floor)

    @property
    def illegal_asks(self) -> int:
        """How many of its asks the task's environment replaced with a random one."""
        return sum(each.random for each in self.result.stand_ins)


@dataclass(frozen=True, repr=False)
class BenchmarkResults:
    """What `benchmark` found. It prints as a table, in a notebook too.

    Attributes:
        scores: A `TaskScore` for each task and each policy that can play it.
        skipped: The policy's name, the task's id and the reason, for each that cannot.
    """

    scores: tuple[TaskScore, ...]
    skipped: tuple[tuple[str, str, str], ...] = ()

    def mean(self, name: str) -> Estimate:
        """Give the mean score on a task, or over the tasks of a family. Each policy is one run.

        Args:
            name: The id of a task, or a family: `"play"` or `"memory"`.

        Returns:
            The mean. With two or more runs on each task it has a 95% interval over the runs.

        Raises:
            Refusal: A task was not played, or a run played only some of another run's tasks.
        """
        ids = [task.id for task in FAMILIES.get(name) or [find_task(name)]]
        runs = defaultdict[tuple[str, int], dict[str, float]](dict)
        for task in ids:
            if not (scores := [each for each in self.scores if each.task.id == task]):
                raise Refusal(f"no policy has played {task}.")
            names = [each.result.policy for each in scores]
            for place, each in enumerate(scores):
                runs[names[place], names[:place].count(names[place])][task] = each.score
        groups = defaultdict[tuple[str, ...], list[list[float]]](list)
        for run in runs.values():
            groups[tuple(run)].append(list(run.values()))
        if sum(map(len, groups)) > len(ids):
            raise Refusal("a run has played only some of the tasks that another has.")
        return mean_over_tasks(list(map(np.array, groups.values())))

    @property
    def families(self) -> dict[str, Estimate]:
        """The `mean` of each family that has one."""
        means = {}
        for name in FAMILIES:
            with suppress(Refusal):
                means[name] = self.mean(name)
        return means

    def to_json(self) -> dict[str, Any]:
        """Give the results as plain values.

        Returns:
            What `gofish benchmark --json` prints.
        """
        figures = "policy", "games", "win_share", "low", "high", "truncated"
        return {
            "format_version": FORMAT_VERSION,
            "suite_version": suite_of(*(each.task for each in self.scores)),
            "version": __version__,
            "results": [
                {"task": each.task.id, "suite_version": suite_of(each.task)}
                | {"floor": each.task.floor, "ceiling": each.task.ceiling}
                | {name: getattr(each.result, name) for name in figures}
                | {"score": each.score, "illegal_asks": each.illegal_asks}
                | {"departures": list(each.departures), **details_json(each.result)}
                for each in self.scores
            ],
            "skipped": [
                {"policy": policy, "task": task, "reason": reason}
                for policy, task, reason in self.skipped
            ],
            "tasks": {each.task.id: self.mean(each.task.id)._asdict() for each in self.scores},
            "families": {name: each._asdict() for name, each in self.families.items()},
        }

    def _grid(self) -> Grid:
        rows, notes = [], [f"{GAMES:,} games each. A task's floor scores 0, and its ceiling 1."]
        remarks = defaultdict[str, dict[str, None]](dict)
        for each in self.scores:
            result, interval = each.result, f"{each.result.low:.1%} - {each.result.high:.1%}"
            figures = f"{result.win_share:.1%}", interval, f"{each.score:.2f}"
            counts = f"{each.illegal_asks:,}", str(len(each.departures))
            rows.append([each.task.id, result.policy, *figures, *counts])
            notes += [f"{result.policy} on {each.task.id}: {note}." for note in result.notes]
            for departure in each.departures:
                remarks[f"Departure: {departure}"][result.policy] = None
        for policy, task, reason in self.skipped:
            remarks[f"Not {task}: {reason}"][policy] = None
        notes += [f"{remark}. For {', '.join(names)}." for remark, names in remarks.items()]
        ids = [row[0] for row in rows]
        for name in (*dict.fromkeys(each for each in ids if ids.count(each) > 1), *FAMILIES):
            try:
                notes.append(f"Mean score on {name}: {self.mean(name)}.")
            except Refusal as reason:
                notes.append(f"No score on {name}: {reason}")
        headings = "task", "policy", "win share", "95% interval", "score", "illegal", "departures"
        version = suite_of(*(each.task for each in self.scores))
        return Grid(f"Go Fish benchmark, suite {version}", headings, rows, notes)

    def __repr__(self) -> str:
        return str(self._grid())

    def _repr_html_(self) -> str:
        return self._grid().html()


def suite_of(*tasks: Task) -> int:
    """1 if some are of suite 1 alone, and all are of it. The play tasks are of both suites."""
    is_first = all(task.id.endswith("-v0") for task in tasks) and not set(tasks) <= set(SUITE)
    return 1 if is_first else SUITE_VERSION


def benchmark(
    policies: PolicyLike | Sequence[PolicyLike], tasks: str | Iterable[str] | None = None
) -> BenchmarkResults:
    """Score policies on the fixed deals of every task that they can play.

    A policy's views hold only what the task's observation tells. One that reads more, or was made
    for other rules, skips that task. A recurrent policy keeps its state through a series.

    Args:
        policies: Anything that `load` takes, or a list of several runs of one method. With `tasks`,
            a `"module:function"` is given each task's observation.
        tasks: The id of a task, or several. None tries those of the suite, and for a policy that
            can play none of them, the others.

    Returns:
        The scores, and the tasks that were skipped.

    Raises:
        Refusal: If a task is unknown, a policy can play none of the tasks, or two play alike.
        IllegalAction: If a policy breaks the rules, unless it is a function that was given the task
            or a model that trained without masks.

    Examples:
        >>> from gofish_agents import benchmark
        >>> [score] = benchmark("medium", "GoFishPlay2-v0").scores
        >>> score.result.games, score.score < 0
        (20000, True)
    """
    given: Any = read_lineup(policies) if isinstance(policies, list | tuple) else [policies]
    names = [tasks] if isinstance(tasks, str) else tasks
    players, chosen = list(map(load, given)), SUITE if names is None else map(find_task, names)
    if not (players and (chosen := tuple(dict.fromkeys(chosen)))):
        raise Refusal("name at least one policy and one task.")
    scores, skipped, labels = list[TaskScore](), [], Labels()
    rivals = defaultdict[Task, list[tuple[Policy, str]]](list)
    for number, (source, player) in enumerate(zip(given, players, strict=True)):
        seated = {task: _for_task(source, player, task) if names else player for task in chosen}
        outcomes = {task: _try(policy, task) for task, policy in seated.items()}
        if not names and all(isinstance(each, str) for each in outcomes.values()):
            outcomes |= {task: _try(player, task) for task in TASKS.values() if task not in SUITE}
        label = labels[describe(player), str(number)]
        if all(isinstance(each, str) for each in outcomes.values()):
            why = "; ".join(f"{task.id}: {outcomes[task]}" for task in chosen)
            raise Refusal(f"{player.name} can play no task. {why}.")
        for task, outcome in outcomes.items():
            if isinstance(outcome, str):
                skipped.append((label, task.id, outcome))
                continue
            if len(players) > 1:
                _add_distinct(seated.get(task, player), task, rivals[task])
            scores.append(TaskScore(task, replace(outcome, policy=label), departures(player, task)))
    scores.sort(key=lambda each: list(TASKS).index(each.task.id))
    return BenchmarkResults(tuple(scores), tuple(skipped))


def _for_task(source: PolicyLike, player: Policy, task: Task) -> Policy:
    """A function that is named has not said what it observes."""
    is_named = isinstance(player, FunctionPolicy) and is_import_path(source)
    if is_named and (function := import_named(str(source))) is not player:
        return from_function(function, task=task.id, name=player.name)
    return player


def _add_distinct(policy: Policy, task: Task, rivals: list[tuple[Policy, str]]) -> None:
    """By their play, since the files of one network may differ in a setting that it never uses."""
    own = fingerprint(policy, task.rules, by_play=True)
    for rival, theirs in rivals:
        if rival is policy or same_signature(theirs, own):
            raise Refusal(
                f"two of these policies are the same, and would count as two runs: {rival.name} "
                f"and {policy.name} play alike ({task.rules})."
            )
    rivals.append((policy, own))


def _try(policy: Policy, task: Task) -> Result | str:
    """Its result, or why it has none."""
    try:
        require_rules(policy, task.rules, every_ask=True)
    except Refusal:
        return f"it does not play {task.rules}"
    if policy.needs_every_ask and not task.every_ask:
        return "it must be shown every ask"
    names = "rules", "observation", "history_length", "series", "every_ask"
    settings = {name: getattr(task, name) for name in names}
    try:
        return score_episodes(policy, load(task.scored_against), GAMES, SEED, True, **settings)
    except Exception as error:
        # The error of a user's own observation is wrapped.
        if not isinstance(error.__cause__ or error, NotCarried):
            raise
        return f"it reads more than the observation {spell_encoding(task_encoding(task))}"
