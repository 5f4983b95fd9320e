"""Arena results as a grid for people and as JSON for programs."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

from rich import box
from rich.table import Table
from rich.text import Text

from gofish_agents.evaluation.arena import Result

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
        "results": [{name: getattr(result, name) for name in _COLUMNS} for result in results],
    }


def results_table(results: Sequence[Result]) -> Table:
    first = results[0]
    grid = Table(
        title=Text(f"{first.policy}: {first.rules}"),
        caption=f"Par is {first.par:.1%}. Seed {first.seed}.",
        box=box.SIMPLE_HEAD,
    )
    grid.add_column("against", overflow="fold")
    for heading in ("win share", "95% interval", "games", "books", "truncated"):
        grid.add_column(heading, justify="right", no_wrap=True)
    for result in results:
        colour = "green" if result.low > result.par else "red" if result.high < result.par else ""
        grid.add_row(
            Text(result.against),
            Text(f"{result.win_share:.1%}", colour),
            f"{result.low:.1%} - {result.high:.1%}",
            f"{result.games:,}",
            f"{result.mean_books:.2f}",
            f"{result.truncated:,}",
        )
    return grid
