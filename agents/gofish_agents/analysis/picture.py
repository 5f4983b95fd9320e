"""An analysis as a picture: a row for each figure, and a dot with its interval for each player."""

from collections.abc import Sequence
from typing import Any

from matplotlib import figure
from matplotlib.ticker import FuncFormatter, PercentFormatter

from gofish_agents.analysis.figures import Figure
from gofish_agents.analysis.reports import Analysis, figure_rows, figures_grid

_MARKERS = "osD^vP"
# Each panel's title, and how the names of its figures start.
_PANELS = {
    "Wins": ("win_share", "adjusted"),
    "Hits": ("hit_rate",),
    "Choices": ("sure_", "needless_", "ranks_", "bluffs"),
    "Cards lost a game, of ranks that it had named": ("cards_",),
    "Loss per ask, in points of the chance of winning": ("loss_",),
}


def draw_analyses(analyses: Sequence[Analysis]) -> figure.Figure:
    picture = figure.Figure(figsize=(8 * len(analyses), 9), dpi=130, layout="constrained")
    sides = picture.subfigures(1, len(analyses), squeeze=False)[0]
    for side, analysis in zip(sides, analyses, strict=True):
        _draw_analysis(side, analysis)
    return picture


def _draw_analysis(side: Any, analysis: Analysis) -> None:
    panels: dict[str, dict[str, list[Figure | None]]] = {}
    for name, (label, figures) in figure_rows(analysis).items():
        title = next(title for title, starts in _PANELS.items() if name.startswith(starts))
        panels.setdefault(title, {})[label.strip()] = figures
    heights = [len(rows) + 0.5 for rows in panels.values()]
    dots = {}
    column = side.subplots(len(panels), height_ratios=heights, squeeze=False)[:, 0]
    for axes, (title, rows) in zip(column, panels.items(), strict=True):
        for row, figures in enumerate(rows.values()):
            for player, shown in enumerate(figures):
                if shown is not None:
                    height = row + 0.6 * ((player + 0.5) / len(figures) - 0.5)
                    dots[player] = _draw_dot(axes, shown, height, player)
        is_single = title.startswith(("Cards", "Loss"))
        axes.set_yticks(range(len(rows)), [""] if is_single else list(rows))
        axes.set_ylim(len(rows) - 0.5, -0.5)
        axes.set_title(title, loc="left", fontsize=10, fontweight="bold")
        axes.grid(axis="x", color="0.9")
        axes.spines[["top", "right"]].set_visible(False)
        if not is_single:
            axes.xaxis.set_major_formatter(PercentFormatter(1))
        elif title.startswith("Loss"):
            axes.xaxis.set_major_formatter(FuncFormatter(lambda loss, _: f"{100 * loss:.3g}"))
        if title == "Wins":
            axes.axvline(analysis.rules.par, color="0.4", linestyle=":")
    title = f"{analysis.games:,} games: {analysis.rules}. Bars are 95% intervals."
    notes = figures_grid(analysis).notes[1:]
    side.suptitle("\n".join([title, *notes]), wrap=True, parse_math=False)
    legend = side.legend(dots.values(), ["name"] * len(dots), loc="outside lower center", ncols=3)
    # Given as labels, a name that starts with "_" would be left out, and one with "$" parsed.
    for text, player in zip(legend.get_texts(), dots, strict=True):
        text.set(text=analysis.players[player].player, parse_math=False)


def _draw_dot(axes: Any, shown: Figure, height: float, player: int) -> Any:
    colour = f"C{player}"
    if shown.low is not None and shown.high is not None:
        axes.hlines(height, shown.low, shown.high, color=colour)
    marker = _MARKERS[player % len(_MARKERS)]
    return axes.plot(shown.value, height, marker, color=colour, markersize=4)[0]
