"""What the stored formats share."""

import csv
import io
from pathlib import Path
from typing import Any

from gofish_env import Rules
from gofish_env.rules import RULE_FIELDS
from gofish_env.utils.checks import Refusal, suggestion, whole_number
from gofish_env.utils.files import write_atomically

# The rules that every stored file names.
_FIRST_RULES = (
    *("players", "ranks", "suits", "hand_size"),
    *("refill", "refill_at_once", "after_miss", "max_asks"),
)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


class TooNew(Refusal):
    """The file is of a later release, so it must not be called damaged."""


def check_format_version(what: str, version: Any, newest: int) -> None:
    if whole_number("format_version", version, 1) > newest:
        raise TooNew(
            f"{what} has format version {version}, and this release reads version {newest}: "
            "upgrade gofish-env."
        )


def rules_from_json(fields: Any) -> Rules:
    """A field that is younger than the file takes its default."""
    if not isinstance(fields, dict):
        raise Refusal(f"rules must give {', '.join(_FIRST_RULES)}.")
    if strange := [name for name in fields if name not in RULE_FIELDS]:
        hint = suggestion(strange[0], RULE_FIELDS) or " A newer release of gofish-env may know it."
        raise Refusal(f'rules has no field named "{strange[0]}".{hint}')
    if missing := [name for name in _FIRST_RULES if name not in fields]:
        raise Refusal(f'rules must give {", ".join(_FIRST_RULES)}: "{missing[0]}" is missing.')
    return Rules(**fields)


def csv_text(rows: list[dict[str, Any]]) -> str:
    """Rows with the same keys, under a heading."""
    text = io.StringIO()
    csv.writer(text).writerows([rows[0], *(map(_as_text, row.values()) for row in rows)])
    return text.getvalue()


def write_csv(path: Path, rows: list[dict[str, Any]]) -> None:
    """With no rows, nothing is written."""
    if rows:
        write_atomically(path, csv_text(rows))


def _as_text(cell: Any) -> Any:
    """A name that a spreadsheet would run as a formula gets a leading quote."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell
