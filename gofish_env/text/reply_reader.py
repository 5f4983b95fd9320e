"""Finding the ask in what a program or a language model wrote: prose, JSON, or both."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from gofish_env.text.ask_reader import Ask, read_ask, spell_ask
from gofish_env.text.view_like import ViewLike
from gofish_env.utils.checks import Refusal

MAX_REPLY_LENGTH = 100_000
_LONGEST_PASSAGE = 2000

_ANSWER_WORDS = "ask|answer|action|move"
_ANSWER_LINE = re.compile(
    rf"^[^\w\n]{{0,9}}(?:(?:my|final) )?(?:{_ANSWER_WORDS})[*_ ]{{0,9}}:(.*\w.*)$", re.I | re.M
)
_OBJECT_START = re.compile(r"""\{\s*["']""")
_MOST_OBJECTS = 50
_ANSWER_KEY = re.compile(_ANSWER_WORDS)
_RANK_KEY = re.compile(r"(ask(ed)?|card|target)?(rank|card|for)")
_SEAT_KEY = re.compile(r"(ask(ed)?|target)?(seat|player|opponent|target|from)(id|index|number)?")


def read_reply(text: str, view: ViewLike) -> Ask:
    """The one ask in `text`. Where it has JSON or a line "Ask: ...", the rest is reasoning."""
    if not isinstance(text, str):
        raise Refusal(f"an ask is read from text, not from {type(text).__name__}.")
    if len(text) > MAX_REPLY_LENGTH:
        raise Refusal(f"a reply has at most {MAX_REPLY_LENGTH:,} characters, not {len(text):,}.")
    text = text.rpartition("</think>")[2]
    passages = [passage for found in _json_objects(text) for passage in _passages(found)]
    passages += [line for line in _ANSWER_LINE.findall(text) if not _OBJECT_START.search(line)]
    asks = list({read_ask(each, view, longest=_LONGEST_PASSAGE): 0 for each in passages or [text]})
    if len(asks) > 1:
        first, second = (spell_ask(*ask) for ask in asks[:2])
        raise Refusal(f'that names both "{first}" and "{second}": give just one ask.')
    return asks[0]


def _json_objects(text: str) -> Iterator[Any]:
    """Each outermost object, as its pairs, since a key may be given twice."""
    decoder, end = json.JSONDecoder(object_pairs_hook=tuple), 0
    for _ in range(_MOST_OBJECTS):
        if (start := _OBJECT_START.search(text, end)) is None:
            return
        try:
            found, end = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            end = start.end()
        else:
            yield found
    raise Refusal("that holds too many JSON objects: give just one ask.")


def _passages(pairs: tuple[tuple[str, Any], ...], depth: int = 3) -> Iterator[str]:
    """An object's ask in words. Other keys, such as a reason, are passed over."""
    parts, sentences = [], []
    for name, value in pairs:
        key = re.sub(r"[^a-z]", "", name.lower())
        if isinstance(value, tuple):
            yield from _passages(value, depth - 1) if depth else ()
        elif _RANK_KEY.fullmatch(key):
            parts.append(f"rank {_plain(name, value)}")
        elif _SEAT_KEY.fullmatch(key) and value is not None:
            parts.append(f"seat {_plain(name, value)}")
        elif key == "action" and isinstance(value, int):
            raise Refusal(
                f'{value} may be a rank or the number of an action: give "rank" and "seat".'
            )
        elif _ANSWER_KEY.fullmatch(key):
            sentences.append(_plain(name, value))
    if words := parts + [each for each in sentences if each.casefold() != "ask"]:
        yield " ".join(words)


def _plain(key: str, value: Any) -> str:
    if type(value) not in (str, int) or str(value).startswith("-"):
        raise Refusal(f'"{key}" must name one rank or seat, not {json.dumps(value)[:40]}.')
    return str(value)
