"""A tournament as grids for people, and as files."""

from __future__ import annotations

import dataclasses
import io
import itertools
import json
from pathlib import Path
from typing import Any

from rich import box
from rich.table import Table
from rich.text import Text

from gofish_agents.evaluation.comparison import Comparison, games_needed
from gofish_agents.evaluation.reports import colour_of, details_json
from gofish_agents.evaluation.tournament import Tournament
from gofish_agents.formats import csv_text
from gofish_env.utils.files import check_path, write_together

FORMAT_VERSION = 1
DEFAULT_PRECISION = 0.01
_CSV_PARTS = ("ratings", "results", "differences")
_RESULT_COLUMNS = ("games", "win_share", "low", "high", "mean_books", "truncated")
_DIFFERENCE_COLUMNS = ("games", "difference", "low", "high")


def tournament_json(tournament: Tournament, precision: float = DEFAULT_PRECISION) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "rules": dataclasses.asdict(tournament.rules),
        "seed": tournament.seed,
        "precision": precision,
        "ratings": [{"policy": name, "rating": elo} for name, elo in tournament.ratings.items()],
        "results": [
            {name: getattr(result, name) for name in ("policy", "against", *_RESULT_COLUMNS)}
            | {"games_needed": games_needed(result, precision)}
            | details_json(result)
            for result in tournament.results.values()
        ],
        "differences": [
            _difference_row(tournament.differences[pair], precision)
            for pair in itertools.combinations(tournament.policies, 2)
        ],
    }


def _difference_row(gap: Comparison, precision: float) -> dict[str, Any]:
    return {
        "first": gap.first.policy,
        "second": gap.second.policy,
        "first_against": gap.first.against,
        "second_against": gap.second.against,
        **{name: getattr(gap, name) for name in _DIFFERENCE_COLUMNS},
        "games_needed": games_needed(gap, precision),
        **({} if gap.adjusted is None else {"adjusted": dataclasses.asdict(gap.adjusted)}),
    }


def _flat(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """For a CSV file, whose rows all have the same columns of single values."""
    flat = []
    for row in rows:
        adjusted = {f"adjusted_{name}": value for name, value in row.get("adjusted", {}).items()}
        flat.append({k: v for k, v in row.items() if k not in ("adjusted", "stand_ins")} | adjusted)
    return flat


def save_tournament(
    tournament: Tournament, folder: str | Path, precision: float = DEFAULT_PRECISION
) -> None:
    """Write tournament.json, ratings.csv, results.csv, differences.csv and heat_map.png."""
    from gofish_agents.evaluation.heat_map import draw_heat_map  # slow to import

    folder, report = check_path(folder), tournament_json(tournament, precision)
    picture = io.BytesIO()
    draw_heat_map(tournament).savefig(picture, format="png", bbox_inches="tight")
    write_together(
        {
            folder / "tournament.json": json.dumps(report, indent=2) + "\n",
            **{folder / f"{part}.csv": csv_text(_flat(report[part])) for part in _CSV_PARTS},
            folder / "heat_map.png": picture.getvalue(),
        }
    )


def pairings_grid(tournament: Tournament, adjusted: bool = False) -> Table:
    names, par = tournament.policies, 1 / tournament.rules.players
    kind = "Adjusted win" if adjusted else "Win"
    counts = sorted({result.games for result in tournament.results.values()})
    games = f"{counts[0]:,}" if len(counts) == 1 else f"{counts[0]:,} to {counts[-1]:,}"
    grid = Table(
        title=f"{kind} share (%) against a table of each: {tournament.rules}",
        caption=f"± is the 95% margin. Par is {par:.1%}. "
        f"{games} games a pairing. Seed {tournament.seed}.",
        box=box.SIMPLE_HEAD,
        collapse_padding=True,
    )
    grid.add_column("policy", overflow="fold")
    for heading in ("rating", *names):
        grid.add_column(Text(heading), justify="right", overflow="fold")
    for policy, rating in tournament.ratings.items():
        cells = []
        for against in names:
            result = tournament.results.get((policy, against))
            if result is None:
                cells.append(Text("-"))
                continue
            share = result.adjusted if adjusted and result.adjusted else result
            margin = 50 * (share.high - share.low)
            cells.append(Text(f"{100 * share.win_share:.1f} ±{margin:.1f}", colour_of(share, par)))
        grid.add_row(Text(policy), f"{rating:+.0f}", *cells)
    return grid


def differences_grid(tournament: Tournament, precision: float = DEFAULT_PRECISION) -> Table:
    """Each policy against the next in the ratings."""
    gaps = [tournament.differences[pair] for pair in itertools.pairwise(tournament.policies)]
    first, second = gaps[0].first, gaps[0].second
    place = f"against {first.against}" if first.against == second.against else "head to head"
    grid = Table(title=Text(f"Paired differences in points, {place}"), box=box.SIMPLE_HEAD)
    for heading in ("policy", "minus"):
        grid.add_column(heading, overflow="fold")
    for heading in ("difference", "95% interval", f"games for ±{100 * precision:g}"):
        grid.add_column(heading, justify="right", no_wrap=True)
    if gaps[0].adjusted:
        grid.add_column("adjusted", justify="right", no_wrap=True)
    for gap in gaps:
        less = gap.adjusted
        grid.add_row(
            Text(gap.first.policy),
            Text(gap.second.policy),
            f"{100 * gap.difference:+.1f}",
            f"{100 * gap.low:+.1f} to {100 * gap.high:+.1f}",
            f"{games_needed(gap, precision):,}",
            *([f"{100 * less.difference:+.1f} ±{50 * (less.high - less.low):.1f}"] if less else []),
        )
    return grid
