"""The learning curve of one run, as a picture."""

import io
import textwrap
from collections.abc import Sequence
from math import nan

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from gofish_env import Rules
from gofish_train.config import at_table
from gofish_train.run.log import RunLog
from gofish_train.run.result import rows_at

_MAX_PANELS = 24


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
