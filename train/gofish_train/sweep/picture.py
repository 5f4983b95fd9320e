"""A comparison as a picture: learning curves with bands over seeds, and the final scores."""

import io
import textwrap
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, PercentFormatter

from gofish_train.sweep.results import Entry, Score, SweepResults, notes_on

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#333333")
_MARKERS = "os^DvP"
_GREY = "0.35"
# For a label to the right of the axes.
_RIGHT: Any = {"xycoords": ("axes fraction", "data"), "textcoords": "offset points", "va": "center"}
_STYLE: Any = {
    "text.parse_math": False,  # names are the user's text
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "0.6",
    "axes.axisbelow": True,
    "axes.titlelocation": "left",
    "axes.titlesize": 9,
    "axes.titlecolor": _GREY,
    "grid.color": "0.92",
}

Look = dict[str, Any]


def draw_comparison(results: SweepResults) -> bytes:
    """A PNG."""
    panels = results.panels()
    heights = [max(4.2, 1.4 + 0.4 * len(entries)) for entries in panels.values()]
    looks = {
        name: {"color": _COLOURS[i % len(_COLOURS)], "marker": _MARKERS[i % len(_MARKERS)]}
        for i, name in enumerate(dict.fromkeys(entry.name for entry in results.entries))
    }
    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(11, sum(heights)), dpi=130, layout="constrained")
        rows = figure.subfigures(len(panels), squeeze=False, height_ratios=heights)[:, 0]
        for row, ((rules, against), entries) in zip(rows, panels.items(), strict=True):
            row.suptitle(f"Against {against}: {rules}", x=0.005, ha="left", fontweight="bold")
            if notes := " ".join(notes_on(entries, against)):
                row.supxlabel(textwrap.fill(notes, 150), color=_GREY, fontsize=9)
            curves, finals = row.subplots(1, 2, width_ratios=(2.1, 1))
            for entry in entries:
                _draw_curve(curves, entry.curves[against], looks[entry.name])
            _label_curves(curves, rules.par, len(results.seeds))
            _draw_finals(finals, entries, against, looks)
        figure.savefig(png := io.BytesIO(), format="png")
    return png.getvalue()


def _draw_curve(axes: Axes, curve: list[Score], look: Look) -> None:
    steps, mean, worst, best = (
        [getattr(score, name) for score in curve] for name in ("steps", "mean", "worst", "best")
    )
    axes.fill_between(steps, worst, best, color=look["color"], alpha=0.16, linewidth=0)
    axes.plot(steps, mean, linewidth=1.8, markersize=4, markevery=-(-len(steps) // 16), **look)


def _label_curves(axes: Axes, par: float, seeds: int) -> None:
    axes.axhline(par, color=_GREY, linestyle=":", linewidth=1, zorder=1)
    axes.annotate("par", (1, par), (3, 0), color=_GREY, **_RIGHT)
    title = f"Mean of {seeds} seeds; a band runs from the worst seed to the best"
    axes.set(title=title if seeds > 1 else "One seed", xlabel="steps", ylabel="win share")
    axes.set_xlim(left=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y")


def _draw_finals(axes: Axes, entries: list[Entry], against: str, looks: dict[str, Look]) -> None:
    """Best first. Its names, in their colours, are the legend of the curves too."""
    ranked = sorted(entries, key=lambda entry: -entry.final[against].mean)
    for place, entry in enumerate(ranked):
        score, look = entry.final[against], looks[entry.name]
        if score.low is not None and score.high is not None:
            axes.hlines(place, score.low, score.high, color=look["color"], alpha=0.3, linewidth=5)
            beneath = [place + 0.2] * len(score.win_shares)
            axes.plot(score.win_shares, beneath, "|", color=look["color"], markersize=6)
        axes.plot(score.mean, place, markersize=7, **look)
        axes.annotate(f"{score.mean:.1%}", (1, place), (4, 0), **_RIGHT)
    axes.set_yticks(range(len(ranked)), [textwrap.fill(entry.name, 24) for entry in ranked])
    for label, entry in zip(axes.get_yticklabels(), ranked, strict=True):
        label.set(color=looks[entry.name]["color"], fontweight="bold")
    several = len(ranked[0].final[against].win_shares) > 1
    title = "At the end: mean, 95% interval, each seed" if several else "At the end"
    axes.set(title=title, xlabel="win share", ylim=(len(ranked) - 0.4, -0.6))
    axes.margins(x=0.1)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="x")
