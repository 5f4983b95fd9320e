"""Users' names for players and policies, made fit to show."""

import os
import unicodedata
from collections.abc import Sequence

MAX_NAME_LENGTH = 40
_CONTROL_CATEGORIES = ("Cc", "Cs", "Zl", "Zp")
_DIRECTION_CONTROLS = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")


def printable(text: str) -> str:
    """With a space for all that a terminal or a page would obey. Joiners stay: they spell."""
    return "".join(
        " "
        if unicodedata.category(character) in _CONTROL_CATEGORIES
        or unicodedata.bidirectional(character) in _DIRECTION_CONTROLS
        else character
        for character in text
    )


def display_name(name: str) -> str:
    return _ending(printable(name).strip(), MAX_NAME_LENGTH)


def display_names(names: Sequence[str], stand_in: str = "seat") -> list[str]:
    """No two alike. Long names keep the part where they differ, and equal ones are numbered."""
    names = [unicodedata.normalize("NFC", printable(name)).strip() for name in names]
    shown = [_beside(name, names) for name in names]
    return [
        name if name and shown.count(name) == 1 else f"{name or stand_in} #{place}"
        for place, name in enumerate(shown)
    ]


def _beside(name: str, names: Sequence[str]) -> str:
    alike = {other for other in names if display_name(other) == display_name(name)}
    if len(alike) == 1:
        return display_name(name)
    shared_end = len(os.path.commonprefix([other[::-1] for other in alike]))  # noqa: RUF071
    half = MAX_NAME_LENGTH // 2
    return _ending(name[:-shared_end], half) + _ending(name, half)


def _ending(text: str, length: int) -> str:
    """The end of a path says more than its start."""
    return text if len(text) <= length else f"…{text[1 - length :]}"
