"""Finished runs, gathered over their seeds: as values, JSON, CSV and text."""

from __future__ import annotations

import csv
import dataclasses
import json
import statistics
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Group
from rich.table import Table
from rich.text import Text

from gofish_agents.evaluation import reports
from gofish_agents.evaluation.statistics import student_margin
from gofish_agents.formats import check_format_version, write_csv
from gofish_env import Rules
from gofish_env.utils.checks import Refusal, whole_number
from gofish_env.utils.files import write_atomically
from gofish_train.run.folder import RunFolder
from gofish_train.run.log import Row
from gofish_train.sweep.plan import Job

FORMAT_VERSION = 1
_SUMMARY = ("games", "mean", "low", "high", "worst", "best")


@dataclass(frozen=True)
class Score:
    """Win shares after `steps`, one for each seed, each over `games` games.

    Where a callback stopped the seeds at different points, `steps` is their mean.
    """

    against: str
    steps: int
    games: int
    win_shares: tuple[float, ...]

    @property
    def mean(self) -> float:
        return statistics.fmean(self.win_shares)

    @property
    def worst(self) -> float:
        return min(self.win_shares)

    @property
    def best(self) -> float:
        return max(self.win_shares)

    @property
    def low(self) -> float | None:
        """With `high`, Student's 95% interval for the mean over seeds. One seed gives none."""
        return max(self.mean - self._margin(), 0.0) if len(self.win_shares) > 1 else None

    @property
    def high(self) -> float | None:
        return min(self.mean + self._margin(), 1.0) if len(self.win_shares) > 1 else None

    def _margin(self) -> float:
        return student_margin(statistics.stdev(self.win_shares), len(self.win_shares))

    def summary(self) -> Row:
        return {name: getattr(self, name) for name in ("against", "steps", *_SUMMARY)}


@dataclass(frozen=True)
class Entry:
    """One config. `curves` and `final` are by opponent; `seconds` is a run's mean training time."""

    name: str
    rules: Rules
    seconds: float
    curves: dict[str, list[Score]]
    final: dict[str, Score]


@dataclass(frozen=True)
class SweepResults:
    seeds: tuple[int, ...]
    entries: tuple[Entry, ...]

    def panels(self) -> dict[tuple[Rules, str], list[Entry]]:
        """The entries that can be compared: those with the same rules and the same opponent."""
        panels: dict[tuple[Rules, str], list[Entry]] = {}
        for entry in self.entries:
            for against in entry.curves:
                panels.setdefault((entry.rules, against), []).append(entry)
        return panels

    def to_json(self) -> dict[str, Any]:
        def described(score: Score) -> Row:
            return score.summary() | {"win_shares": list(score.win_shares)}

        configs = [
            {
                "name": entry.name,
                "rules": dataclasses.asdict(entry.rules),
                "seconds": entry.seconds,
                "final": [described(score) for score in entry.final.values()],
                "curve": [described(score) for curve in entry.curves.values() for score in curve],
            }
            for entry in self.entries
        ]
        return {"format_version": FORMAT_VERSION, "seeds": list(self.seeds), "configs": configs}

    def write(self, root: Path) -> None:
        write_atomically(root / "comparison.json", json.dumps(self.to_json(), indent=2) + "\n")
        final, curves = [], []
        for entry in self.entries:
            about = {"config": entry.name, "rules": str(entry.rules), "seeds": len(self.seeds)}
            final += [about | score.summary() for score in entry.final.values()]
            curves += [about | s.summary() for curve in entry.curves.values() for s in curve]
        write_csv(root / "comparison.csv", final)
        write_csv(root / "curves.csv", curves)

    def tables(self) -> Group:
        """For Rich to print: a grid of scores for each panel."""
        return Group(*(self._grid(*key, entries) for key, entries in self.panels().items()))

    def _grid(self, rules: Rules, against: str, entries: list[Entry]) -> Table:
        seeds = f"{len(self.seeds)} seeds" if len(self.seeds) > 1 else "1 seed"
        grid = Table(
            title=Text(f"Win share against {against}: {rules}"),
            caption=f"Over {seeds}. Par is {1 / rules.players:.1%}.",
            box=box.SIMPLE_HEAD,
            padding=(0, 1, 0, 0),
        )
        grid.add_column("config", overflow="fold")
        for heading in ("mean", "95% interval", "worst - best", "games", "steps", "time"):
            grid.add_column(heading, justify="right", no_wrap=True)
        for entry in entries:
            score = entry.final[against]
            grid.add_row(
                Text(entry.name),
                f"{score.mean:.1%}",
                "-" if score.low is None else f"{score.low:.1%} - {score.high:.1%}",
                f"{score.worst:.1%} - {score.best:.1%}",
                f"{score.games:,}",
                f"{score.steps:,}",
                f"{entry.seconds:.0f} s",
            )
        return grid


#: One run's steps, games and win share.
_Point = tuple[int, int, float]


def gather_results(jobs: list[Job], root: Path) -> SweepResults:
    entries = []
    for name in dict.fromkeys(job.name for job in jobs):
        own = [job for job in jobs if job.name == name]
        seconds, evaluated, reported = zip(*(_read_run(job, root) for job in own), strict=True)
        curves: dict[str, list[Score]] = {against: [] for against, _ in evaluated[0]}
        for against, steps in evaluated[0]:
            points = [run.get((against, steps)) for run in evaluated]
            if all(points):
                curves[against].append(_over_seeds(against, points))
        final = {
            against: _over_seeds(against, [run[against] for run in reported])
            for against in reported[0]
            if all(against in run for run in reported)
        }
        # Seeds that a callback stopped early may share no evaluation.
        curves = {against: curve or [final[against]] for against, curve in curves.items()}
        entries.append(Entry(name, own[0].config.rules, statistics.fmean(seconds), curves, final))
    return SweepResults(tuple(dict.fromkeys(job.config.seed for job in jobs)), tuple(entries))


def _over_seeds(against: str, points: list[Any]) -> Score:
    steps, games, win_shares = zip(*points, strict=True)
    return Score(against, sum(steps) // len(steps), games[0], win_shares)


def _read_run(
    job: Job, root: Path
) -> tuple[float, dict[tuple[str, int], _Point], dict[str, _Point]]:
    """A run's training time, its learning curve by (opponent, steps), and its final scores."""

    def points(rows: list[Row]) -> dict[tuple[str, int], _Point]:
        return {
            (row["against"], steps): (steps, int(row["games"]), float(row["win_share"]))
            for row in rows
            for steps in [int(row["steps"])]
        }

    folder = job.folder(root)
    with _reading_results(folder):
        report = json.loads(folder.report.read_bytes())
        version = whole_number("format_version", report["format_version"], 1)
    check_format_version(str(folder.report), version, reports.FORMAT_VERSION)
    with _reading_results(folder):
        with folder.evaluations.open(encoding="utf-8-sig", newline="") as file:
            curve = points(list(csv.DictReader(file)))
        if max(steps for _, steps in curve) != report["steps"]:
            raise Refusal("the curve is cut short")
        reported = points([row | {"steps": report["steps"]} for row in report["results"]])
        final = {against: point for (against, _), point in reported.items()}
        # The report covers the bots. For any other opponent the last evaluation stands.
        final |= {against: point for (against, _), point in curve.items() if against not in final}
        return float(report["seconds"]), curve, final


@contextmanager
def _reading_results(folder: RunFolder) -> Iterator[None]:
    try:
        yield
    except (KeyError, TypeError, ValueError, csv.Error):
        raise Refusal(
            f"the results in {folder.path} are damaged: delete its {folder.report.name}, "
            "and the sweep will write them again from the checkpoint."
        ) from None
