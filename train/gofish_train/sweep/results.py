"""Finished runs, gathered over their seeds: as values, JSON, CSV and text."""

from __future__ import annotations

import csv
import dataclasses
import json
import statistics
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Group

from gofish_agents.evaluation import reports
from gofish_agents.evaluation.statistics import student_margin
from gofish_agents.formats import TooNew, check_format_version, write_csv
from gofish_agents.grids import Grid
from gofish_env import Refusal, Rules
from gofish_env.utils.files import write_atomically
from gofish_train.run.display import caveats, html_picture
from gofish_train.run.folder import RunFolder
from gofish_train.run.result import Row, rows_at

if TYPE_CHECKING:
    from gofish_train.sweep.plan import Job

FORMAT_VERSION = 1
OUTPUTS = ("comparison.json", "comparison.csv", "comparison.png", "curves.csv")
_HEADINGS = ("config", "mean", "95% interval", "worst - best", "games", "steps", "time")
_SUMMARY = ("games", "mean", "low", "high", "worst", "best", "truncated", "stand_ins")


@dataclass(frozen=True)
class Score:
    """One config's win shares against one opponent, over the seeds of a sweep.

    Attributes:
        against: The opponent's name.
        steps: The steps trained. If a callback stopped seeds at different points, their mean.
        games: The games behind each seed's win share.
        win_shares: One for each seed, in the order of the sweep's seeds.
        truncated: The games, of all seeds together, that `max_asks` cut off. None for a point of a
            curve that did not record it.
        stand_ins: The asks, of all seeds together, that were random because a text player gave no
            playable answer. None likewise.
    """

    against: str
    steps: int
    games: int
    win_shares: tuple[float, ...]
    truncated: int | None = 0
    stand_ins: int | None = 0

    @property
    def mean(self) -> float:
        """The mean win share over the seeds."""
        return statistics.fmean(self.win_shares)

    @property
    def worst(self) -> float:
        """The lowest seed's win share."""
        return min(self.win_shares)

    @property
    def best(self) -> float:
        """The highest seed's win share."""
        return max(self.win_shares)

    @property
    def low(self) -> float | None:
        """The low end of Student's 95% interval for the mean. None unless the seeds differ."""
        return max(self.mean - self._margin(), 0.0) if self.worst < self.best else None

    @property
    def high(self) -> float | None:
        """The high end of that interval. None unless the seeds differ."""
        return min(self.mean + self._margin(), 1.0) if self.worst < self.best else None

    def _margin(self) -> float:
        return student_margin(statistics.stdev(self.win_shares), len(self.win_shares))

    def summary(self) -> Row:
        """Sum up the seeds.

        Returns:
            This score's columns of `comparison.csv`, by name.
        """
        return {name: getattr(self, name) for name in ("against", "steps", *_SUMMARY)}


@dataclass(frozen=True)
class Entry:
    """One config's results at one table.

    Attributes:
        name: The config's name.
        rules: The table's rules.
        seconds: The mean training time of its runs.
        curves: By name of each opponent in `evaluate_against`, the scores during training.
        final: By name of each bot and each of those opponents, the score at the end.
        changed: The settings whose code or policies differ in or between its runs, as
            `allow_changes` permits.
        versions: For each seed, the version of this package that scored it, if that is recorded.
        fingerprints: For each seed, the fingerprint of its policy, if that is recorded.
    """

    name: str
    rules: Rules
    seconds: float
    curves: dict[str, list[Score]]
    final: dict[str, Score]
    changed: tuple[str, ...] = ()
    versions: tuple[str | None, ...] = ()
    fingerprints: tuple[str | None, ...] = ()


@dataclass(frozen=True, repr=False)
class SweepResults:
    """The comparison of a sweep's configs. A notebook shows its tables and learning curves.

    Attributes:
        seeds: The seeds, in the order given.
        entries: An `Entry` for each config and each of its `tables`, in the order given.
        picture: The contents of `comparison.png`.
    """

    seeds: tuple[int, ...]
    entries: tuple[Entry, ...]
    picture: bytes = dataclasses.field(default=b"", compare=False)

    def panels(self) -> dict[tuple[Rules, str], list[Entry]]:
        """Group the entries that can be compared.

        Returns:
            The entries by their rules and by each opponent in their `evaluate_against`.
        """
        panels: dict[tuple[Rules, str], list[Entry]] = {}
        for entry in self.entries:
            for against in entry.curves:
                panels.setdefault((entry.rules, against), []).append(entry)
        return panels

    def to_json(self) -> dict[str, Any]:
        """Give the comparison as plain values.

        Returns:
            The contents of `comparison.json`.
        """

        def described(score: Score) -> Row:
            return score.summary() | {"win_shares": list(score.win_shares)}

        configs = [
            {
                "name": entry.name,
                "rules": dataclasses.asdict(entry.rules),
                "seconds": entry.seconds,
                "changed": list(entry.changed),
                "versions": list(entry.versions),
                "fingerprints": list(entry.fingerprints),
                "final": [described(score) for score in entry.final.values()],
                "curve": [described(score) for curve in entry.curves.values() for score in curve],
            }
            for entry in self.entries
        ]
        return {"format_version": FORMAT_VERSION, "seeds": list(self.seeds), "configs": configs}

    def write(self, root: Path) -> None:
        """Write `comparison.json`, `comparison.csv`, `curves.csv` and `comparison.png`.

        Args:
            root: Their folder.

        Raises:
            Refusal: If that would replace a file that no sweep wrote.
        """
        check_outputs(root)
        write_atomically(root / "comparison.json", json.dumps(self.to_json(), indent=2) + "\n")
        final, curves = [], []
        for entry in self.entries:
            about = {"config": entry.name, "rules": str(entry.rules), "seeds": len(self.seeds)}
            origin = {
                "changed": " ".join(entry.changed),
                "versions": " ".join(sorted({each or "unknown" for each in entry.versions})),
            }
            final += [about | score.summary() | origin for score in entry.final.values()]
            curves += [about | s.summary() | origin for c in entry.curves.values() for s in c]
        write_csv(root / "comparison.csv", final)
        write_csv(root / "curves.csv", curves)
        write_atomically(root / "comparison.png", self.picture)

    def tables(self) -> Group:
        """Lay out the final scores for a terminal.

        Returns:
            A table for each panel, for `rich.print`.
        """
        return Group(*(grid.table() for grid in self._grids()))

    def __repr__(self) -> str:
        return "\n\n".join(map(str, self._grids()))

    def _repr_html_(self) -> str:
        tables = "".join(grid.html() for grid in self._grids())
        return tables + html_picture(self.picture, "The learning curves", 900)

    def _grids(self) -> Iterator[Grid]:
        seeds = f"{len(self.seeds)} seeds" if len(self.seeds) > 1 else "1 seed"
        for (rules, against), entries in self.panels().items():
            rows = [_cells(entry, entry.final[against]) for entry in entries]
            notes = [f"Over {seeds}. Par is {rules.par:.1%}.", *notes_on(entries, against)]
            yield Grid(f"Win share against {against}: {rules}", _HEADINGS, rows, notes)


def _cells(entry: Entry, score: Score) -> list[str]:
    return [
        entry.name,
        f"{score.mean:.1%}",
        "-" if score.low is None else f"{score.low:.1%} - {score.high:.1%}",
        f"{score.worst:.1%} - {score.best:.1%}",
        f"{score.games:,}",
        f"{score.steps:,}",
        f"{entry.seconds:.0f} s",
    ]


def notes_on(entries: list[Entry], against: str) -> Iterator[str]:
    """What must be said beside their final scores against that opponent."""
    for entry in entries:
        score = entry.final[against]
        notes = caveats(score.games * len(score.win_shares), score.truncated, score.stand_ins)
        if entry.changed:
            notes.append(f"changed in or between its runs: {', '.join(entry.changed)}")
        if notes:
            yield f"{entry.name}: {'; '.join(notes)}."


def check_outputs(root: Path) -> None:
    """Raise if the comparison would replace a file that no sweep wrote. Its JSON comes first."""
    with suppress(OSError, ValueError, TypeError):
        earlier = json.loads((root / OUTPUTS[0]).read_bytes())
        if {"format_version", "seeds", "configs"} <= set(earlier):
            return
    if taken := [root / name for name in OUTPUTS if (root / name).exists()]:
        raise Refusal(
            f"the sweep would replace {taken[0]}, and no sweep's {OUTPUTS[0]} is beside it: move "
            "it, or choose another folder."
        )


def gather_results(jobs: list[Job], root: Path, allowed: dict[str, list[str]]) -> SweepResults:
    """`allowed` has, by each job's path, the settings that differ from its stored run."""
    runs = defaultdict[tuple[str, Rules], list[Entry]](list)
    for job in jobs:
        folder = job.folder(root)
        try:
            for entry in _read_run(job, folder, allowed[job.path]):
                runs[entry.name, entry.rules].append(entry)
        except TooNew:
            raise
        except (LookupError, TypeError, ValueError, csv.Error):
            raise Refusal(
                f"the results in {folder.path} are damaged: delete its {folder.report.name}, "
                "and the sweep will write them again from the checkpoint."
            ) from None
    seeds = dict.fromkeys(job.config.seed for job in jobs)
    return SweepResults(tuple(seeds), tuple(map(_over_seeds, runs.values())))


def _read_run(job: Job, folder: RunFolder, allowed: list[str]) -> Iterator[Entry]:
    """An entry of one seed for each table."""
    report = json.loads(folder.report.read_bytes())
    check_format_version(str(folder.report), report["format_version"], reports.FORMAT_VERSION)
    with folder.evaluations.open(encoding="utf-8-sig", newline="") as file:
        evaluations = list(csv.DictReader(file))
    ending = {"steps": report["steps"], "stand_ins": 0}  # no bot answers in text
    for rules, table in zip(job.config.table_rules, report.get("tables", [report]), strict=True):
        points = list(map(_score_in, rows_at(rules, evaluations)))
        if max(point.steps for point in points) != report["steps"]:
            raise Refusal("the curve is cut short")
        last = {point.against: point for point in points}
        # The report covers the bots. For any other opponent the last evaluation stands.
        final = {row["against"]: _score_in(row | ending) for row in table["results"]}
        yield Entry(
            name=job.name,
            rules=rules,
            seconds=float(report["seconds"]),
            curves={name: [each for each in points if each.against == name] for name in last},
            final=final | {name: score for name, score in last.items() if name not in final},
            changed=(*report.get("changed", ()), *allowed),
            versions=(report.get("version"),),
            fingerprints=(report["results"][0].get("fingerprints", {}).get(report.get("policy")),),
        )


def _score_in(row: Row) -> Score:
    """The curves of an earlier release count neither truncated games nor stand-ins."""
    counts = (None if row.get(n, "") == "" else int(row[n]) for n in ("truncated", "stand_ins"))
    shares = (float(row["win_share"]),)
    return Score(row["against"], int(row["steps"]), int(row["games"]), shares, *counts)


def _over_seeds(runs: list[Entry]) -> Entry:
    final, curves = _pooled([run.final for run in runs]), {}
    for against in runs[0].curves:
        by_steps = [{each.steps: each for each in run.curves.get(against, ())} for run in runs]
        # Seeds that a callback stopped early may share no evaluation.
        curves[against] = list(_pooled(by_steps).values()) or [final[against]]
    return dataclasses.replace(
        runs[0],
        seconds=statistics.fmean(run.seconds for run in runs),
        curves=curves,
        final=final,
        changed=tuple(sorted({setting for run in runs for setting in run.changed})),
        versions=tuple(run.versions[0] for run in runs),
        fingerprints=tuple(run.fingerprints[0] for run in runs),
    )


def _pooled(seeds: list[dict[Any, Score]]) -> dict[Any, Score]:
    """One score for each key that every seed has."""

    def total(counts: list[Any]) -> int | None:
        return None if None in counts else sum(counts)

    return {
        key: dataclasses.replace(
            first,
            steps=sum(seed[key].steps for seed in seeds) // len(seeds),
            win_shares=tuple(seed[key].mean for seed in seeds),
            truncated=total([seed[key].truncated for seed in seeds]),
            stand_ins=total([seed[key].stand_ins for seed in seeds]),
        )
        for key, first in seeds[0].items()
        if all(key in seed for seed in seeds)
    }
