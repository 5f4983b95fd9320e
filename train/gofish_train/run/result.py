"""What `train` gives: figures for a callback, and at the end a `Run` that shows itself."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from gofish_agents import BOTS, Policy, Result
from gofish_agents.evaluation.reports import qualifiers
from gofish_agents.grids import Grid
from gofish_env import Refusal, Rules
from gofish_train.config import at_table
from gofish_train.run.display import caveats, html_picture
from gofish_train.run.folder import RunFolder

Row = dict[str, Any]
#: Takes an iteration's figures, and returns False to stop the run.
Callback = Callable[[Row], Any]


def check_callback(callback: Any) -> None:
    if callback is not None and (not callable(callback) or isinstance(callback, type)):
        raise Refusal(f"callback must be a function of an iteration's figures, not {callback!r}.")


def goes_on(callback: Callback | None, figures: Row) -> bool:
    """Only False stops a run: a callback that returns nothing just watches."""
    answer = None if callback is None else callback(figures)
    return bool(answer) if isinstance(answer, bool | np.bool_) else True


def rows_at(rules: Rules, evaluations: Iterable[Row]) -> list[Row]:
    """A run at one table does not name it."""
    table = str(rules)
    return [row for row in evaluations if row.get("rules", table) == table]


def by_table(results: Sequence[Result]) -> dict[Rules, list[Result]]:
    return {rules: list(some) for rules, some in groupby(results, lambda each: each.rules)}


class Results(tuple[Result, ...]):
    """A tuple that an opponent's name indexes too."""

    def _by_name(self) -> dict[str, Result]:
        tables = list(by_table(self))
        return {at_table(each.against, each.rules, tables): each for each in self}

    def __getitem__(self, key: Any) -> Any:
        if not isinstance(key, str):
            return super().__getitem__(key)
        if key not in (named := self._by_name()):
            raise KeyError(f'no result against "{key}". There are: {"; ".join(named)}.')
        return named[key]

    def __contains__(self, key: object) -> bool:
        return key in self._by_name() if isinstance(key, str) else super().__contains__(key)


@dataclass(frozen=True, repr=False)
class Run:
    """A run that has ended. A notebook shows it as a table of scores and the learning curve.

    Attributes:
        folder: The run folder. Every function and command that takes a policy takes it too.
        policy: The trained policy, ready to play.
        results: Its scores against `random`, `easy`, `medium`, `hard` and `tips`, in that order,
            on deals that neither training nor the learning curve used. With several tables, those
            five for each table in turn. A name indexes them too: `results["hard"]`, or with several
            tables `results["hard at classic, 3 players"]`.
        steps: The asks that it was trained on.
        seconds: The time spent training and evaluating the curve, without that spent compiling.
        changed: The settings whose code or policies changed during the run, by `allow_changes`.
        evaluations: The rows of `evaluations.csv`, oldest first, each as a dict.
        curve: The picture of the learning curve, as the bytes of a PNG file.
        network: Your own torch module as it was trained, or `None` if `network` was a built-in.
    """

    folder: Path
    policy: Policy
    results: tuple[Result, ...]
    steps: int
    seconds: float
    changed: tuple[str, ...] = ()
    evaluations: tuple[dict[str, Any], ...] = ()
    curve: bytes = b""
    network: Any = None

    @property
    def kept(self) -> list[Path]:
        """The policy files that `keep_every` has kept, oldest first."""
        return RunFolder(self.folder).kept()

    def __repr__(self) -> str:
        return "\n\n".join(map(str, self._grids()))

    def _repr_html_(self) -> str:
        tables = "".join(grid.html() for grid in self._grids())
        return tables + html_picture(self.curve, "The learning curve")

    def _grids(self) -> list[Grid]:
        return [self._grid(*each) for each in by_table(self.results).items()]

    def _grid(self, rules: Rules, results: list[Result]) -> Grid:
        """A row for each bot, and for the last evaluation against any other opponent."""
        evaluations = rows_at(rules, self.evaluations)
        others = {row["against"]: row for row in evaluations if row["against"] not in BOTS}
        rows, notes = [], [f"Par is {results[0].par:.1%}."]
        for score in (*(vars(each) | qualifiers(each) for each in results), *others.values()):
            interval = f"{score['low']:.1%} - {score['high']:.1%}"
            name, games = score["against"], score["games"]
            rows.append([name, f"{score['win_share']:.1%}", interval, f"{games:,}"])
            said = caveats(games, score.get("truncated"), score.get("stand_ins"))
            notes += [f"Against {name}, {each}." for each in said]
        if self.changed:
            notes.append(f"Allowed to have changed during the run: {', '.join(self.changed)}.")
        trained = f"{self.steps:,} steps in {self.seconds:.0f} s"
        title = f"{self.folder} ({rules}): {trained}"
        return Grid(title, ("against", "win share", "95% interval", "games"), rows, notes)
