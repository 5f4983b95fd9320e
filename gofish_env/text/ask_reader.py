"""Reading an ask as people write it: "K 1", "1 k", "ten", "Otto, any 4s?"."""

from __future__ import annotations

import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from gofish_env.rules import RANK_NAMES, RANK_WORDS
from gofish_env.text.view_like import ViewLike, open_seats
from gofish_env.utils.checks import Refusal, suggestion

MAX_LENGTH = 300

_WORD = re.compile(r"[0-9]{1,9}(?:s(?![^\W\d_]))?|[^\W\d_]+")
_NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_NUMBERS = {word: number for number, word in enumerate((*_NUMBER_WORDS, "ten"))}
_RANKS = {
    spelling + ending: rank
    for rank, (name, word) in enumerate(zip(RANK_NAMES, RANK_WORDS, strict=True))
    for spelling in (name.lower(), word, *(w for w, n in _NUMBERS.items() if str(n) == name))
    for ending in ("", "es" if spelling == "six" else "s")
}
_SEAT_LABELS = {"seat", "player", "opponent", "target", "p"}
_BEFORE_SEAT = {"from", *_SEAT_LABELS}
_BEFORE_RANK = {"for", "any", "have", "has", "got", "me", "your", "want", "rank"}
#: With one of these the text is a sentence that asks, and its other words may be anything.
_ASKING = {
    "ask",
    "give",
    "fish",
    "please",
    "an",
    "asks",
    "asking",
    "choose",
    "pick",
    "request",
    *_BEFORE_SEAT,
    *_BEFORE_RANK,
}
_DOUBTING = {"no", "not", "dont", "never", "except", "or", "instead"}


class Ask(NamedTuple):
    """`target` is None with nobody to ask."""

    target: int | None
    rank: int


class _Mention(NamedTuple):
    """What one word may stand for. A bare number may be either."""

    rank: int | None = None
    seat: int | None = None


def read_ask(
    text: str, view: ViewLike, names: Sequence[str] = (), longest: int = MAX_LENGTH
) -> Ask:
    """The one ask that `text` can mean, legal or not, or a Refusal that says what is unclear.

    A seat goes by its number or its one-word name, and may be left out if there is no choice.
    The hand never settles a doubt: whoever misread their cards would make an ask unmeant.
    """
    if len(text) > longest:
        raise Refusal(f"an ask has at most {longest:,} characters, not {len(text):,}.")
    seats = {
        "".join(_words(name)) + ending: seat
        for seat, name in enumerate(names)
        for ending in ("", "s")
        if seat != view.seat
    }
    # A word may be needed twice, as in "2 2", but no more often.
    counts = Counter(_mentions(_words(text), seats))
    mentions = [mention for mention, count in counts.items() for _ in range(min(count, 2))]
    readings = sorted(ask for ask in _readings(mentions) if ask[0] < view.rules.players)
    if len(readings) > 1:
        choices = " or ".join(f'"{spell_ask(*ask)}"' for ask in readings)
        raise Refusal(f"that can be read in two ways: write {choices}.")
    ask = Ask(*readings[0]) if readings else _ask_without_seat(mentions, view)
    if ask.rank >= view.rules.ranks:
        raise Refusal(f"this deck has no {RANK_WORDS[ask.rank]}s.")
    return ask


def ask_of(view: ViewLike, action: int) -> Ask:
    target, rank = view.rules.target_and_rank(view.seat, action)
    return Ask(target if view.hand_sizes[target] else None, rank)


def _words(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", text).casefold()
    return _WORD.findall(re.sub("['\u2019]", "", plain))


def _mentions(words: list[str], seats: dict[str, int]) -> Iterator[_Mention]:
    is_sentence = not _ASKING.isdisjoint(words)
    words = [word for place, word in enumerate(words) if not _is_grammar(words, place, seats)]
    for before, word in itertools.pairwise(["", *words]):
        number = int(word) if word.isdecimal() else _NUMBERS.get(word)
        if word in _DOUBTING:
            raise Refusal(f'"{word}" leaves the ask in doubt: name only the one that you want.')
        if number is not None and before in _BEFORE_SEAT:
            yield _Mention(seat=number)
        elif word.isdecimal() and before in _BEFORE_RANK:
            if word not in _RANKS:
                raise Refusal(f"there is no rank {word}: the ranks are {' '.join(RANK_NAMES)}.")
            yield _Mention(rank=_RANKS[word])
        elif word.isdecimal() or (number is not None and before == "ask"):
            yield _Mention(_RANKS.get(word), number)
        elif word in _RANKS or word in seats:
            yield _Mention(_RANKS.get(word), seats.get(word))
        elif not is_sentence:
            known = [*seats, *(each for each in _RANKS if len(each) > 2)]
            raise Refusal(f'"{word}" is neither a rank nor a player.{suggestion(word, known)}')


def _is_grammar(words: list[str], place: int, seats: dict[str, int]) -> bool:
    """Whether this is the "a" of "a king" or the "as" of "as well", and not the ace."""
    if words[place] not in ("a", "as") or place + 1 == len(words):
        return False
    after = words[place + 1]
    if after.isdecimal():
        # "A 2" and "ask A 2" are a rank and a seat, and "Otto, a 2?" is not.
        return after in _RANKS and not {"ask", "please"}.issuperset(
            words[:place] + words[place + 2 :]
        )
    return after not in {*seats, *_BEFORE_SEAT, "please"}


def _readings(mentions: Sequence[_Mention]) -> set[tuple[int, int]]:
    """Each seat and rank that two of the words name, and that no other word goes against."""
    return {
        (whom.seat, what.rank)
        for whom, what in itertools.permutations(mentions, 2)
        if whom.seat is not None
        and what.rank is not None
        and all(each.seat == whom.seat or each.rank == what.rank for each in mentions)
    }


def _ask_without_seat(mentions: Sequence[_Mention], view: ViewLike) -> Ask:
    targets = open_seats(view)
    ranks = {mention.rank for mention in mentions}
    if ranks <= {None}:
        example = spell_ask(targets[0] if targets else None, int(view.hand.argmax()))
        raise Refusal(f'name a rank, such as "{example}".')
    if absent := _readings(mentions):
        raise Refusal(f"there is no seat {min(absent)[0]} at a table of {view.rules.players}.")
    rank = ranks.pop()
    if ranks or rank is None:
        raise Refusal("name just one rank and one seat.")
    if len(targets) > 1:
        raise Refusal(f'say whom to ask, such as "{spell_ask(targets[0], rank)}".')
    return Ask(targets[0] if targets else None, rank)


def spell_ask(seat: int | None, rank: int) -> str:
    """The ask in words that have one reading."""
    plural = f"{RANK_WORDS[rank]}s"
    return plural if seat is None else f"{plural} from seat {seat}"
