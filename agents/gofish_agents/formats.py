"""What the stored formats share."""

from __future__ import annotations

import csv
import dataclasses
import io
from pathlib import Path
from typing import Any

from gofish_env import Rules
from gofish_env.checks import whole_number
from gofish_env.files import write_atomically

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def check_format_version(what: str, version: Any, newest: int) -> None:
    if whole_number("format_version", version, 1) > newest:
        raise ValueError(
            f"{what} has format version {version}, and this release reads version {newest}: "
            "upgrade gofish-env."
        )


def rules_from_json(fields: Any) -> Rules:
    """Stored rules name every field, so that no default decides what a file means."""
    names = [field.name for field in dataclasses.fields(Rules)]
    if not isinstance(fields, dict) or fields.keys() != set(names):
        stray = sorted(fields.keys() ^ set(names)) if isinstance(fields, dict) else []
        fault = (
            f': "{stray[0]}" is {"missing" if stray[0] in names else "not one"}' if stray else ""
        )
        raise ValueError(f"rules must give exactly {', '.join(names)}{fault}.")
    return Rules(**fields)


def write_csv(path: Path, rows: list[dict[str, Any]]) -> None:
    """Rows with the same keys, under a heading. With no rows, nothing is written."""
    if rows:
        text = io.StringIO()
        csv.writer(text).writerows([rows[0], *(map(_as_text, row.values()) for row in rows)])
        write_atomically(path, text.getvalue())


def _as_text(cell: Any) -> Any:
    """A name that a spreadsheet would run as a formula gets a leading quote."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
