"""An analysis as grids for people and as JSON for programs."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

from rich import box
from rich.table import Table
from rich.text import Text

from gofish_agents.analysis.figures import Figure
from gofish_agents.analysis.players import Analysis, Profile

FORMAT_VERSION = 1
_LABELS = {
    "win_share": "win share",
    "hit_rate": "hit rate",
    "hit_rate_early": "  first third of the pond",
    "hit_rate_middle": "  second third",
    "hit_rate_late": "  last third",
    "hit_rate_empty": "  empty pond",
    "sure_hits_passed_over": "sure hits passed over",
    "sure_misses": "sure misses",
    "needless_sure_misses": "  when another ask could hit",
    "ranks_given_away": "asks that give a rank away",
    "bluffs": "bluffs",
    "cards_lost_once_named": "cards lost a game, once named",
    "loss_per_ask": "loss per ask, in points",
}
#: The factor, decimals and unit of the figures that are not percentages.
_UNITS = {"cards_lost_once_named": (1, 2, ""), "loss_per_ask": (100, 2, "")}


def labels(analysis: Analysis) -> dict[str, str]:
    """Of the figures that any of its players has, in order."""
    seats = {f"win_share_seat_{n}": f"  from seat {n}" for n in range(analysis.rules.players)}
    ordered = {"win_share": ""} | seats | _LABELS
    return {
        name: label
        for name, label in ordered.items()
        if any(name in profile.figures for profile in analysis.players)
    }


def analyses_json(analyses: Sequence[Analysis]) -> dict[str, Any]:
    return {"format_version": FORMAT_VERSION, "analyses": list(map(dataclasses.asdict, analyses))}


def figures_grid(analysis: Analysis, names: Sequence[str]) -> Table:
    """`names` are the players', made fit to show."""
    left_out = f" {analysis.unfinished:,} unfinished games have no result." * bool(
        analysis.unfinished
    )
    grid = Table(
        title=f"{analysis.games:,} game{'s' * (analysis.games > 1)}: {analysis.rules}",
        caption="± is the wider side of the 95% interval. "
        f"Par is {1 / analysis.rules.players:.1%}.{left_out}",
        box=box.SIMPLE_HEAD,
        collapse_padding=True,
    )
    grid.add_column("")
    for name in names:
        grid.add_column(Text(name), justify="right", overflow="fold")

    def add_row(label: str, cell: Callable[[Profile], str]) -> None:
        grid.add_row(label, *map(cell, analysis.players))

    add_row("games", lambda profile: f"{profile.games:,}")
    for name, label in labels(analysis).items():
        grid.add_row(label, *(_cell(each.figures.get(name), name) for each in analysis.players))
        if name == "win_share" and any(profile.adjusted for profile in analysis.players):
            add_row("  adjusted for luck", lambda profile: _cell(adjusted_figure(profile), ""))
    return grid


def adjusted_figure(profile: Profile) -> Figure | None:
    less = profile.adjusted
    return None if less is None else Figure(less.win_share, less.low, less.high, profile.games)


def _cell(figure: Figure | None, name: str) -> str:
    if figure is None:
        return "-"
    factor, decimals, unit = _UNITS.get(name, (100, 1, "%"))
    text = f"{factor * figure.value:.{decimals}f}{unit}"
    if figure.low is None or figure.high is None:
        return text
    margin = max(figure.high - figure.value, figure.value - figure.low)
    return f"{text} ±{factor * margin:.{decimals}f}"


def decisions_grid(profile: Profile, name: str) -> Table:
    rated = profile.figures["loss_per_ask"].count
    grid = Table(
        title=Text(f"The costliest of {rated:,} rated asks by {name}"),
        caption="The cost is in points of the chance of winning.",
        box=box.SIMPLE_HEAD,
    )
    for heading in ("game", "ask", "cost"):
        grid.add_column(heading, justify="right")
    for heading in ("asked for", "better"):
        grid.add_column(heading)
    for each in profile.costliest:
        grid.add_row(
            str(each.game), str(each.ask), f"{100 * each.cost:.1f}", each.played, each.best
        )
    return grid
