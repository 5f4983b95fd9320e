"""A tournament's pairings as a picture."""

import numpy as np
from matplotlib import colormaps
from matplotlib.colors import CenteredNorm
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from gofish_agents.evaluation.tournament import Tournament

_CELL_INCHES = 0.85
_LONGEST_LABEL = 28


def _label(name: str) -> str:
    """The end of a long name, which is where paths differ."""
    return name if len(name) <= _LONGEST_LABEL else f"...{name[3 - _LONGEST_LABEL :]}"


def draw_heat_map(tournament: Tournament) -> Figure:
    names, par = tournament.policies, tournament.rules.par
    labels = [_label(name) for name in names]
    side = max(len(names), 4) * _CELL_INCHES + 0.07 * max(map(len, labels))
    figure = Figure(figsize=(side + 2.6, side + 1.2), dpi=150, layout="compressed")
    axes = figure.subplots()

    shares = np.full((len(names), len(names)), np.nan)
    for (policy, against), result in tournament.results.items():
        shares[names.index(policy), names.index(against)] = result.win_share
    # At least five points, so that noise round par does not get the strongest colours.
    reach = max(float(np.nanmax(abs(shares - par))), 0.05)
    colours = colormaps["RdBu"].with_extremes(bad="0.85")
    image = axes.imshow(shares, cmap=colours, norm=CenteredNorm(par, reach))
    for (policy, against), result in tournament.results.items():
        x, y = names.index(against), names.index(policy)
        ink = "white" if abs(result.win_share - par) > 0.6 * reach else "black"
        star = "*" * bool(result.notes)
        margin = f"±{100 * (result.high - result.low) / 2:.1f}"
        axes.text(x, y, f"{100 * result.win_share:.1f}{star}", ha="center", va="bottom", color=ink)
        axes.text(x, y + 0.05, margin, ha="center", va="top", color=ink, fontsize=7)

    rated = [f"{_label(name)}  {rating:+.0f}" for name, rating in tournament.ratings.items()]
    places = range(len(names))
    axes.set_xticks(places, labels, rotation=30, ha="right", parse_math=False)
    axes.set_yticks(places, rated, parse_math=False)
    axes.set(xlabel="against a table of", ylabel="policy and rating")
    if tournament.notes:
        figure.supxlabel("* with stalls or stand-ins, which results.csv counts", fontsize=8)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.set_title(f"Win share in percent, with 95% margin\n{tournament.rules}", wrap=True)
    bar = figure.colorbar(image, format=PercentFormatter(1, 0), label=f"par is {par:.1%}")
    bar.ax.set_ylim(max(par - reach, 0), min(par + reach, 1))
    return figure
