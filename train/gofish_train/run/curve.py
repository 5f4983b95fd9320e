"""The learning curve of one run, as a picture."""

from __future__ import annotations

import io

from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from gofish_env import Rules
from gofish_train.run.log import RunLog


def draw_curve(log: RunLog, rules: Rules) -> bytes:
    """A PNG."""
    figure = Figure(figsize=(7, 4), dpi=120, layout="constrained")
    axes = figure.subplots()
    steps, shares = ([row[key] for row in log.progress] for key in ("steps", "win_share"))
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
        rows = [row for row in log.evaluations if row["against"] == against]
        steps, shares, low, high = (
            [row[key] for row in rows] for key in ("steps", "win_share", "low", "high")
        )
        (line,) = axes.plot(steps, shares, marker=".", label=f"against {against}, 95% interval")
        axes.fill_between(steps, low, high, color=line.get_color(), alpha=0.2, linewidth=0)
    axes.axhline(1 / rules.players, color="black", linestyle=":", linewidth=1, label="par")
    axes.set(title=str(rules), xlabel="steps", ylabel="win share", xlim=(0, None))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    for label in axes.legend(frameon=False).get_texts():
        label.set_parse_math(False)
    figure.savefig(png := io.BytesIO(), format="png")
    return png.getvalue()
