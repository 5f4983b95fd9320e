"""Arena results as a grid for people and as JSON for programs."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

from gofish_agents.evaluation.results import Result

FORMAT_VERSION = 1
_COLUMNS = ("against", "games", "win_share", "low", "high", "mean_books", "truncated")


def results_json(results: Sequence[Result]) -> dict[str, Any]:
    """One policy's results, under one set of rules and one seed."""
    first = results[0]
    return {
        "format_version": FORMAT_VERSION,
        "version": first.version,
        "policy": first.policy,
        "rules": dataclasses.asdict(first.rules),
        "seed": first.seed,
        "results": [
            {name: getattr(result, name) for name in _COLUMNS} | details_json(result)
            for result in results
        ],
    }


def details_json(result: Result) -> dict[str, Any]:
    """The fields that are no plain figures, less those that the result lacks."""
    fields = dataclasses.asdict(result, dict_factory=_without_blanks)
    names = "adjusted", "table", "stand_ins", "resumed_games", "fingerprints"
    return {name: fields[name] for name in names if name in fields}


def _without_blanks(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: value for name, value in fields if value not in (None, ())}


def qualifiers(*results: Result) -> dict[str, Any]:
    """What qualifies a figure that comes from these results, as columns of a CSV file."""
    fingerprints = {name: each for r in results for name, each in r.fingerprints.items()}
    return {
        "truncated": sum(result.truncated for result in results),
        "text_asks": sum(each.asks for result in results for each in result.stand_ins),
        "stand_ins": sum(each.random for result in results for each in result.stand_ins),
        "fingerprints": " ".join(f"{name}={each}" for name, each in fingerprints.items()),
        "version": results[0].version,
    }
