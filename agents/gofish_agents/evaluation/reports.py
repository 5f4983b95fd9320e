"""Arena results as a grid for people and as JSON for programs."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

from rich import box
from rich.table import Table
from rich.text import Text

from gofish_agents.evaluation.arena import Result
from gofish_agents.evaluation.results import Adjusted, Share

FORMAT_VERSION = 1
_COLUMNS = ("against", "games", "win_share", "low", "high", "mean_books", "truncated")


def results_json(results: Sequence[Result]) -> dict[str, Any]:
    """One policy's results, under one set of rules and one seed."""
    first = results[0]
    return {
        "format_version": FORMAT_VERSION,
        "policy": first.policy,
        "rules": dataclasses.asdict(first.rules),
        "seed": first.seed,
        "results": [
            {name: getattr(result, name) for name in _COLUMNS} | details_json(result)
            for result in results
        ],
    }


def details_json(result: Result) -> dict[str, Any]:
    """Whichever of `adjusted`, `table` and `stand_ins` the result has."""
    fields = dataclasses.asdict(result, dict_factory=_without_blanks)
    return {name: fields[name] for name in ("adjusted", "table", "stand_ins") if name in fields}


def _without_blanks(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: value for name, value in fields if value not in (None, ())}


def results_table(results: Sequence[Result]) -> Table:
    first = results[0]
    notes = [f"{str(each)[0].upper()}{str(each)[1:]}." for r in results for each in r.stand_ins]
    if first.table:
        notes.insert(0, f"{first.games:,} games, {first.truncated:,} of them truncated.")
    grid = Table(
        title=Text(f"{first.policy}: {first.rules}"),
        caption=Text(
            " ".join([f"Par is {first.par:.1%}. Seed {first.seed}.", *notes]), "italic dim"
        ),
        box=box.SIMPLE_HEAD,
        collapse_padding=first.adjusted is not None,
    )
    grid.add_column("player" if first.table else "against", overflow="fold")
    headings = ["win share", "95% interval", *(["adjusted"] if first.adjusted else [])]
    for heading in headings + ([] if first.table else ["games", "books", "truncated"]):
        grid.add_column(heading, justify="right", no_wrap=True)
    for share in first.table:
        grid.add_row(Text(share.policy), *_share_cells(share, first.par))
    for result in () if first.table else results:
        counts = f"{result.games:,}", f"{result.mean_books:.2f}", f"{result.truncated:,}"
        grid.add_row(Text(result.against), *_share_cells(result, result.par), *counts)
    return grid


def _share_cells(share: Result | Share, par: float) -> list[Text]:
    cells = [
        Text(f"{share.win_share:.1%}", colour_of(share, par)),
        Text(f"{share.low:.1%} - {share.high:.1%}"),
    ]
    if adjusted := share.adjusted:
        margin = 50 * (adjusted.high - adjusted.low)
        cells.append(Text(f"{adjusted.win_share:.1%} ±{margin:.1f}", colour_of(adjusted, par)))
    return cells


def colour_of(share: Result | Share | Adjusted, par: float) -> str:
    return "green" if share.low > par else "red" if share.high < par else ""
