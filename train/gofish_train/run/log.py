"""A run's logs, and their picture.

The checkpoint carries their rows, so after a crash they hold each step once.
"""

import io
import logging
import re
import textwrap
from collections.abc import Sequence
from dataclasses import replace
from math import nan
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter
from torch.utils.tensorboard import SummaryWriter

from gofish_agents import Result
from gofish_agents.evaluation.reports import qualifiers
from gofish_agents.formats import csv_text
from gofish_env import Rules
from gofish_env.utils.files import write_atomically
from gofish_train.config import at_table
from gofish_train.run.folder import RunFolder
from gofish_train.run.result import Row, rows_at

_RESULT_COLUMNS = ("against", "games", "win_share", "low", "high")
_MAX_PANELS = 24


def metrics_of(figures: dict[str, float], results: dict[str, Result]) -> dict[str, float]:
    """Named as in TensorBoard, in the few characters that MLflow allows."""
    named = [("train", name, value) for name, value in figures.items()]
    named += [("win_share", name, result.win_share) for name, result in results.items()]
    metrics: dict[str, float] = {}
    for group, name, value in named:
        key = f"{group}/{'_'.join(re.findall(r'[A-Za-z0-9_-]+', name))[-200:] or '_'}"
        while key in metrics:  # two names may differ only in what was taken out
            key += "_"
        metrics[key] = float(value)
    return metrics


class RunLog:
    def __init__(self, folder: RunFolder, checkpoint: dict[str, Any]) -> None:
        self._folder = folder
        self.progress: list[Row] = checkpoint.get("progress", [])
        self.evaluations: list[Row] = checkpoint.get("evaluations", [])
        kept = self.progress[-1]["steps"] if self.progress else 0
        self._board = SummaryWriter(str(folder.tensorboard), purge_step=kept + 1)
        self._warned_of: set[Path] = set()

    @property
    def seconds(self) -> float:
        """Time spent so far, resumptions included."""
        return float(self.progress[-1]["seconds"]) if self.progress else 0.0

    def add_progress(self, steps: int, seconds: float, figures: dict[str, float]) -> None:
        self.progress.append({"steps": steps, "seconds": round(seconds, 2), **figures})
        for name, value in figures.items():
            self._board.add_scalar(f"train/{name}", value, steps)

    def add_evaluation(self, steps: int, result: Result, tables: Sequence[Rules]) -> None:
        row: Row = {"steps": steps} | ({"rules": str(result.rules)} if len(tables) > 1 else {})
        row |= {name: getattr(result, name) for name in _RESULT_COLUMNS}
        # Not by the policy's name, which is the folder's, and changes when that is moved.
        known = {"policy" if k == result.policy else k: v for k, v in result.fingerprints.items()}
        row |= qualifiers(replace(result, fingerprints=known))
        # Rows that an earlier release wrote lack the last columns.
        self.evaluations = [*(dict.fromkeys(row, "") | each for each in self.evaluations), row]
        name = at_table(result.against, result.rules, tables)
        self._board.add_scalar(f"win_share/{name}", result.win_share, steps)

    def write(self) -> None:
        if self.progress:
            self.try_to_write(self._folder.progress, csv_text(self.progress))
        if self.evaluations:
            self.try_to_write(self._folder.evaluations, csv_text(self.evaluations))
        self._board.flush()

    def try_to_write(self, path: Path, content: bytes | str) -> None:
        """For a file that the checkpoint can give again, and is not worth the run.

        Windows cannot replace a file that a spreadsheet or a viewer holds open.
        """
        try:
            write_atomically(path, content)
        except OSError as error:
            if path not in self._warned_of:
                self._warned_of.add(path)
                logging.getLogger(__name__).warning(
                    "Cannot write %s (%s): is it open in another program? The run goes on, and "
                    "the next iteration or --resume writes it whole.",
                    path,
                    error.strerror,
                )

    def close(self) -> None:
        self._board.close()


def draw_curve(log: RunLog, tables: Sequence[Rules]) -> bytes:
    """A PNG, with a panel for each of the first tables."""
    shown = tables[:_MAX_PANELS]
    columns = 1 if len(shown) < 4 else 2
    rows = -(-len(shown) // columns)
    figure = Figure(figsize=(7 * columns, 4 * rows), dpi=120, layout="constrained")
    if len(shown) < len(tables):
        figure.suptitle(f"The first {len(shown)} of {len(tables)} tables")
    for place, rules in enumerate(shown, 1):
        axes = figure.add_subplot(rows, columns, place)
        _draw_table(axes, log, rules, at_table("win_share", rules, tables))
    figure.savefig(png := io.BytesIO(), format="png")
    return png.getvalue()


def _draw_table(axes: Axes, log: RunLog, rules: Rules, column: str) -> None:
    steps, shares = ([row.get(key, nan) for row in log.progress] for key in ("steps", column))
    axes.plot(
        steps,
        shares,
        color="0.7",
        linewidth=1,
        marker=".",
        markersize=3,
        label="in training, while exploring",
    )
    for against in dict.fromkeys(row["against"] for row in log.evaluations):
        rows = [row for row in rows_at(rules, log.evaluations) if row["against"] == against]
        steps, shares, low, high = (
            [row[key] for row in rows] for key in ("steps", "win_share", "low", "high")
        )
        (line,) = axes.plot(steps, shares, marker=".", label=f"against {against}, 95% interval")
        axes.fill_between(steps, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    axes.axhline(rules.par, color="black", linestyle=":", linewidth=1, label="par")
    axes.set(
        title=textwrap.fill(str(rules), 70), xlabel="steps", ylabel="win share", xlim=(0, None)
    )
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    for label in axes.legend(frameon=False).get_texts():
        label.set_parse_math(False)
