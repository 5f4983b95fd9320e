"""What the stored formats share."""

from __future__ import annotations

import dataclasses
from typing import Any

from gofish_env import Rules
from gofish_env.checks import whole_number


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
