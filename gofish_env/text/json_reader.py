"""An ask as a JSON object, or as a Python dict."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from gofish_env.text.ask_reader import SEAT_LABEL, Ask, read_ask, readings, settle
from gofish_env.utils.checks import Refusal

if TYPE_CHECKING:
    from gofish_env.views import View

#: An object as its pairs, since a key may be given twice.
Pairs = tuple[tuple[str, Any], ...]

_START = re.compile(r"""\{\s*+["']""")
_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?|[{}]|True|False|None""", re.S)
_CONSTANTS = {"True": "true", "False": "false", "None": "null"}
_MAX_DEPTH = 20

_RANK_KEY = re.compile(r"(ask(ed)?|card|target)?(rank|card|for)")
_SEAT_KEY = re.compile(r"(ask(ed)?|target)?(seat|player|opponent|target|from|to)(id|index|number)?")
_ANSWER_KEY = re.compile(
    r"(final|best|chosen)?(ask|answer|action|move|choice|decision)|final|arguments|parameters|input"
)
_WITHDRAWN = re.compile(
    r"rejected|discarded|draft|example|illegal|invalid|error|correction|instead"
)
_CONFIRMED = re.compile(r"(is)?(valid|legal|final|chosen|selected|play)")


def find_objects(text: str) -> Iterator[tuple[int, int, Pairs | None]]:
    """The start, end and pairs of each outermost object. One that does not parse has None."""
    end = 0
    while start := _START.search(text, end):
        depth = 0
        for token in _TOKEN.finditer(text, start.start()):
            depth += (token[0] == "{") - (token[0] == "}")
            if not 0 < depth <= _MAX_DEPTH:
                break
        if depth:
            raise Refusal("that holds a JSON object that is cut off, or nested too deep.")
        end = token.end()
        try:
            source = _TOKEN.sub(_as_json, text[start.start() : end])
            pairs = json.loads(source, object_pairs_hook=tuple, strict=False)
        except (ValueError, RecursionError):
            pairs = None
        yield start.start(), end, pairs


def _as_json(token: re.Match[str]) -> str:
    text = token[0]
    return json.dumps(text[1:-1]) if text[0] == "'" else _CONSTANTS.get(text, text)


def holds_ask(pairs: Pairs) -> bool:
    keys = (_RANK_KEY, _ANSWER_KEY)
    return any(key.fullmatch(_plain(name)) for name, _ in pairs for key in keys)


def read_object(pairs: Pairs, view: View) -> Ask:
    """The ask on which all the object's fields agree. Other keys are passed over."""
    parts = list(_parts(pairs, view))
    seats, ranks = ({part[at] for part in parts} - {None} for at in (0, 1))
    if len(seats) > 1 or len(ranks) != 1:
        raise Refusal('give just one "rank" and one "seat".')
    return settle({Ask(next(iter(seats), None), ranks.pop())}, view)


def _plain(name: str) -> str:
    return re.sub("[^a-z]", "", name.lower())


def _parts(pairs: Pairs, view: View) -> Iterator[tuple[Any, Any]]:
    """The seat and the rank that each field names. Either may be None."""
    for name, value in pairs:
        key = _plain(name)
        if _withdraws(key, value):
            raise Refusal(f'"{name}" leaves the ask in doubt: give only the one that you want.')
        if _RANK_KEY.fullmatch(key):
            yield _read_field(name, value, "rank {}", view)
        elif _SEAT_KEY.fullmatch(key) and value is not None:
            labelled = re.match(SEAT_LABEL, str(value), re.I)
            yield _read_field(name, value, "A {}" if labelled else "A seat {}", view).target, None
        elif _ANSWER_KEY.fullmatch(key):
            yield from _answer_parts(name, value, view)


def _withdraws(key: str, value: Any) -> bool:
    """Whether this field takes its own object's ask back. "rejected": {...} names another ask."""
    if key in ("error", "correction", "instead"):
        return bool(value)
    if isinstance(value, bool):
        return bool((_WITHDRAWN if value else _CONFIRMED).fullmatch(key))
    return isinstance(value, str) and bool(_WITHDRAWN.fullmatch(value.lower()))


def _answer_parts(name: str, value: Any, view: View) -> Iterator[tuple[Any, Any]]:
    if isinstance(value, tuple):
        yield from _parts(value, view)
    elif type(value) is int and _plain(name) not in ("ask", "answer", "move"):
        raise Refusal(f'{value} may be a rank or the number of an action: give "rank" and "seat".')
    elif value is not True and _plain(str(value)) not in ("ask", "askcard", "askforcard"):
        yield _read_field(name, value, "{}", view)


def _read_field(name: str, value: Any, form: str, view: View) -> Ask:
    if type(value) not in (str, int) or str(value).startswith("-"):
        raise Refusal(f'"{name}" must name one rank or seat, not {json.dumps(value)[:40]}.')
    found = readings(form.format(value))
    return found.pop() if len(found) == 1 else read_ask(form.format(value), view)
