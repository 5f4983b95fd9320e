"""The grammar of one ask: "K 1", "ten", "Otto, any 4s?". A text fits it whole, or is refused."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from gofish_env.rules import RANK_NAMES, RANK_WORDS
from gofish_env.utils.checks import Refusal, suggestion

if TYPE_CHECKING:
    from gofish_env.views import View

MAX_LENGTH = 300

_NUMBER_WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
NUMBERS = {word: number for number, word in enumerate((*_NUMBER_WORDS, "ten"))}
RANKS = {
    spelling + ending: rank
    for rank, (name, word) in enumerate(zip(RANK_NAMES, RANK_WORDS, strict=True))
    for spelling in (name.lower(), word, *(w for w, n in NUMBERS.items() if str(n) == name))
    for ending in ("", "es" if spelling == "six" else "s")
}

# What is not listed as punctuation stays a word that fits nowhere: "-1", "1.5", "K/Q", and the
# "(2)" that is as likely a count as a seat.
_WORD = re.compile(
    r"""(?<=\s)\(\d+\)|[-\u2010-\u2015\u2212]\d+|\d+(?:\.\d+|s(?![^\W\d_]))?|[^\W\d_]+"""
    r"""|[^-\s,:;*_`"\u201c\u201d()\[\]{}#>=$\u2013\u2014\u2192\u2022\u2660-\u2667\ufe0f]"""
)
# A model may keep the brackets of the form that it was given: "<K> from seat <2>".
_FILLED_IN = re.compile(rf"<((?:seat )?\d|{'|'.join(RANKS)})>")
_ENDINGS = {*".!?\U0001f3a3\U0001f41f\U0001f0cf\U0001f60a\U0001f642\u2705"}
_DOUBTING = {"no", "not", "dont", "wont", "never", "except", "but", "or", "instead"}

# The grammar is over lower-case words, each followed by one space.
SEAT_LABEL = "seat|player|opponent|target|p"
#: What a reply calls its answer: "Ask", "my final move", "here is the answer".
ANSWER_LABEL = (
    "(?:here is |here'?s )?(?:my |the )?(?:final |best |chosen )?"
    "(?:ask|answer|action|move|choice|decision)"
)
_OPENING = (
    "(?:(?:ok|okay|alright|sure|so|now|therefore|thus|hey|please) )*"
    f"(?:{ANSWER_LABEL} (?:(?:is|will be) (?:to )?)?)*"
)
_INTENT = (
    "(?:(?:i think )?(?:i|id|ill|i will|i shall|i should|im|i am|lets|let me"
    "|(?:id like|i would like|im going|i am going|i want|i choose|i decide|ive decided) to) )?"
)
_ASK = f"{_INTENT}(?:now )?(?:ask|asking) "
_VERB = f"(?:{_ASK}|{_INTENT}(?:choose|pick|request|want|go with|go fish|fish) )"
_QUESTION = (
    "(?:(?:do you have|have you got|(?:please )?give me|(?:can|may) i have"
    "|(?:if|whether) (?:he|she|it|they) (?:has|have)) |(?:got|have) (?=any ))"
)
_NUMBER = r"(?P<seat>[0-9]{1,9}) "
_LABELLED = rf"(?:(?:{SEAT_LABEL}) ){{1,2}}(?:number )?(?P<seat>[0-9]{{1,9}}|{'|'.join(NUMBERS)}) "
_SEAT = rf"(?:(?:{SEAT_LABEL}) ){{0,2}}(?P<seat>[0-9]{{1,9}}|{'|'.join(NUMBERS)}) "
_BARE_RANK = f"(?P<rank>{'|'.join(RANKS)}) "
_RANK = (
    "(?:all |all of |any of )?(?:(?:a|an|any|some|the|your|their|his|her|its) )?"
    f"(?:rank (?:of )?|card )?{_BARE_RANK}(?:cards? )?"
)
_FOR = f"(?:for |{_QUESTION})"
_CLOSING = "(?:(?:please|as well|too|now|this turn) )?"
_FORMS = [
    re.compile(_OPENING + form + _CLOSING)
    for form in (
        f"{_VERB}?{_FOR}?{_RANK}from {_SEAT}",
        f"{_VERB}?{_FOR}?{_RANK}(?:to |ask )?{_LABELLED}",
        f"{_VERB}?(?:from )?{_SEAT}{_FOR}{_RANK}",
        f"{_VERB}?(?:from )?{_LABELLED}(?:ask (?:for )?)?{_RANK}",
        f"(?:{_ASK})?{_NUMBER}{_RANK}",
        f"(?:{_ASK})?{_BARE_RANK}{_NUMBER}",
        f"{_VERB}?{_FOR}?{_RANK}",
    )
]
# "I ask seat 1 for a" was cut off, and names no ace.
_LOOSE_ARTICLE = re.compile(r"\b(?:for|have|has|got|me) a\W*$")


class Ask(NamedTuple):
    """`target` is None with nobody to ask, or where a text names no seat."""

    target: int | None
    rank: int


def read_ask(text: str, view: View, names: Sequence[str] = ()) -> Ask:
    """The one ask that `text` can mean, legal or not, or a Refusal that says what is unclear.

    A seat goes by its number or its one-word name, and may be left out if there is no choice.
    The hand never settles a doubt: whoever misread their cards would make an ask unmeant.
    """
    seats = {
        "".join(_words(name)) + ending: seat
        for seat, name in enumerate(names)
        for ending in ("", "s")
        if seat != view.seat
    }
    if found := readings(text, seats):
        return settle(found, view)
    raise Refusal(_why_unread(text, view, seats))


def readings(text: str, seats: dict[str, int] | None = None) -> set[Ask]:
    """Each way in which all of `text` fits the grammar. `seats` has the seats' names."""
    if len(text) > MAX_LENGTH or _LOOSE_ARTICLE.search(text):
        return set()
    names = seats or {}
    words = "".join(f"seat {names[w]} " if w in names else f"{w} " for w in _words(text))
    fits = [fit.groupdict() for form in _FORMS if (fit := form.fullmatch(words))]
    found = {Ask(seat_number(fit.get("seat")), RANKS[fit["rank"]]) for fit in fits}
    # "A 2" is a rank and a seat before it is "a 2".
    return {ask for ask in found if ask.target is not None} or found


def seat_number(word: str | None) -> int | None:
    return None if word is None else NUMBERS[word] if word in NUMBERS else int(word)


def settle(found: set[Ask], view: View) -> Ask:
    """The one of these readings that the table has room for, with its seat filled in."""
    players, targets = view.rules.players, open_seats(view)
    possible = sorted(ask for ask in found if (ask.target or 0) < players)
    if not possible:
        raise Refusal(f"there is no seat {min(found).target} at a table of {players}.")
    if len(possible) > 1:
        choices = " or ".join(f'"{spell_ask(*ask)}"' for ask in possible)
        raise Refusal(f"that can be read in two ways: write {choices}.")
    target, rank = possible[0]
    if rank >= view.rules.ranks:
        raise Refusal(f"this deck has no {RANK_WORDS[rank]}s.")
    if target is None and len(targets) > 1:
        raise Refusal(f'say whom to ask, such as "{spell_ask(targets[0], rank)}".')
    return Ask(targets[0] if target is None and targets else target, rank)


def _words(text: str) -> list[str]:
    plain = unicodedata.normalize("NFKC", text).casefold()
    words = _WORD.findall(re.sub("['\u2018\u2019]", "", _FILLED_IN.sub(r" \1 ", plain)))
    while words and words[-1] in _ENDINGS:
        words.pop()
    return words


def _why_unread(text: str, view: View, seats: dict[str, int]) -> str:
    if len(text) > MAX_LENGTH:
        return f"an ask has at most {MAX_LENGTH:,} characters, not {len(text):,}."
    words = _words(text)
    example = spell_ask(next(iter(open_seats(view)), None), int(view.hand.argmax()))
    if doubting := next((word for word in words if word in _DOUBTING), None):
        return f'"{doubting}" leaves the ask in doubt: name only the one that you want.'
    if (number := re.search(r"\b(?:for|rank) (\d+)\b", " ".join(words))) and number[1] not in RANKS:
        return f"there is no rank {number[1]}: the ranks are {' '.join(RANK_NAMES)}."
    known = {*seats, *re.findall("[a-z]+", "".join(form.pattern for form in _FORMS))}
    if len(words) <= 2 and (odd := [w for w in words if w.isalpha() and w not in known]):
        close = suggestion(odd[0], [*seats, *(each for each in RANKS if len(each) > 2)])
        return f'"{odd[0]}" is neither a rank nor a player.{close}'
    if RANKS.keys().isdisjoint({*words} - {"a"}):
        return f'name a rank, such as "{example}".'
    return f'name just one rank and one seat, and nothing else, such as "{example}".'


def open_seats(view: View) -> list[int]:
    """The other seats that hold cards."""
    return [seat for seat, size in enumerate(view.hand_sizes) if size and seat != view.seat]


def ask_of(view: View, action: int) -> Ask:
    target, rank = view.rules.target_and_rank(view.seat, action)
    return Ask(target if view.hand_sizes[target] else None, rank)


def spell_ask(seat: int | None, rank: int) -> str:
    """The ask in words that have one reading."""
    plural = f"{RANK_WORDS[rank]}s"
    return plural if seat is None else f"{plural} from seat {seat}"
