"""Finding the answer in a program's or a language model's reply.

Only the grammar makes an ask. The words round an answer can get it refused, and never change it.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from gofish_env.text.ask_reader import (
    ANSWER_LABEL,
    MAX_LENGTH,
    NUMBERS,
    RANKS,
    Ask,
    read_ask,
    readings,
    seat_number,
    settle,
    spell_ask,
)
from gofish_env.text.json_reader import find_objects, holds_ask, read_object
from gofish_env.utils.checks import Refusal

if TYPE_CHECKING:
    from gofish_env.views import View

MAX_REPLY_LENGTH = 100_000
MAX_ANSWERS = 50

_THINKING = re.compile(
    r"[<\u25c1]\|?(?P<end>/|end_(?:of_)?)?(?:begin_of_|start_|\w{1,9}:)?"
    r"(?P<name>think|thought|reason|reflection|scratchpad|analysis)(?:ing|s)?"
    r"(?: | \w+=[^<>]{0,99})?\|?[>\u25b7]"
    r"|\[(?P<slash>/)?(?:think|thinking|thought)\]"
    r"|<\|channel\|>(?:analysis|(?P<final>final))",
    re.I,
)
_CONTROL_TOKEN = re.compile(r"<\|\w{1,30}\|>|</s>|<end_of_turn>|```[a-z]{0,10}(?=\n)|```")
_LATEX = re.compile(r"\\(?:text\w{0,2}|math\w{2})(?=\{)|\\[ ,;()\[\]]")
_TAG = re.compile(r"<(?P<end>/)?(?:final_)?(?:answer|ask|action|move)>", re.I)
_BOX = re.compile(r"\\boxed(?P<body>\{(?:[^{}]|\{[^{}]{0,99}\}){0,300}\}[^\n.!?]{0,300})?")
_LABEL = re.compile(
    r"(?:^|(?<=[.!?,;:\u2014\u2192-]\s))[-+*_#>`\"\[\d.) \t\u2022]{0,12}(?:(?:so|therefore|thus) )?"
    rf"(?P<label>{ANSWER_LABEL}|i(?: will|'ll)? ask)(?: is)?[*_ ]{{0,9}}:[*_\s]*+",
    re.I | re.M,
)
_SENTENCE = re.compile(r"(?:[^\n.!?]|\.(?=\d))++[.!?]*+")
_ASIDE = re.compile(
    r",? (?=because\b|since\b|as \w|to (?:complete|make)\b|\(|[-\u2013\u2014] )|\u2014"
)
_CONCLUSION = re.compile(
    r"(?:.*[,;] (?:so|therefore)\b|\W*+(?:since|because|given|based on)\b.*,(?= I\b))", re.I
)
_ASKING = re.compile(r"\b(?:ask|asking|do you have|got any)\b|, any\b", re.I)

# Words just before an answer that make it something else, and words after it that take it back.
_NOT_MEANT = re.compile(
    r"\b(?:not|never|\w+n't|cannot|refuse|avoid|except|but|instead of|rather than|example|if|maybe"
    r"|perhaps|could|might|options?|alternative\w*|draft|considered|rejected|bad|wrong|illegal"
    r"|invalid|error|previous\w*|earlier|last (?:turn|time|move|ask)|next (?:turn|time)|said|asked"
    r"|replied|played|gave|got)\b|~~",
    re.I,
)
_RUN_ON = re.compile(r"(?<=\w)\n")
_GROUNDS = re.compile(r"\b(?:since|because|given|based on|considering)\b[^.,:;\n]*", re.I)
_OF_A_SEAT = re.compile(r"\b(?:seat|player)[ \d:$*_]*\Z", re.I)
_TAKEN_BACK = re.compile(
    r"^(?:no(?! \w)|nope|not|but|however|or|hmm+|alternatively|unless|sorry)\b"
    r"|^(?:th(?:at|is) )?(?:won't|would be|was|isn't|is not|is what|doesn't|can't)\b"
    r"(?! (?:an? |the |my )?(?:good|great|best))"
    r"|\b(?:wait(?! for| to)|actually|scratch that|never ?mind"
    r"|ignore|disregard|forget|correction|oops|mistake"
    r"|wrong|illegal|invalid|rejected|kidding|reconsider|rethink|second thought|take that back"
    r"|change my|cancel|bad|missed|(?:not|n't|cannot) (?:ask|do|play|work|be played|legal|allowed)"
    r")\b",
    re.I,
)
_REASON = re.compile(
    r"(?:(?:reason\w*|explanation|rationale|why|confidence)[*_]*:|because|since)", re.I
)
_FACT = re.compile(
    r"\b(?:as )?(?:(?:seat|player) \d|i|they|it|nobody) (?:already |also |just |only )?"
    r"(?:ha(?:s|ve|d)(?! to| decided| chosen)|holds?|asked|took|got|drew|gave|showed|lacks?)\b"
    r"(?:(?! so\b)[^,;:])*+",
    re.I,
)
_PROPOSAL = re.compile(
    r"\b(?:ask|choose|pick|request|prefer|switch|try|go(?:ing)? (?:with|for))\b.{0,30}", re.I
)
_RANK_FROM_SEAT = re.compile(r"\b\w{1,6}\W{1,5}from (?:seat|player)\W{1,3}\d+", re.I)
_LIST_NUMBER = re.compile(r"^ {0,4}\d+[.)] ", re.M)
_NAMED = re.compile(
    rf"\b(?:seat|player)[\W_]{{0,3}}(?P<seat>[0-9]{{1,9}}|{'|'.join(NUMBERS)})\b"
    r"|\b(?:(?:\d|two|three|four) (?!from|for|is|instead)(?=[a-z])|(?-i:a|[Aa]s|A(?= [a-z]{5}))\b)"
    rf"|(?<![a-z0-9'])(?P<rank>{'|'.join(RANKS)})(?![a-z0-9])",
    re.I | re.A,
)
_MASK = "\0"


class _Answer(NamedTuple):
    """A part of a reply that stands as an answer. A `final` one makes all before it a draft."""

    start: int
    end: int
    read: Callable[[], Ask]
    final: bool = False


def read_reply(text: str, view: View) -> Ask:
    """The one ask that `text` makes, legal or not, or a Refusal that says what is unclear."""
    if not isinstance(text, str):
        raise Refusal(f"an ask is read from text, not from {type(text).__name__}.")
    if len(text) > MAX_REPLY_LENGTH:
        raise Refusal(f"a reply has at most {MAX_REPLY_LENGTH:,} characters, not {len(text):,}.")
    text = _CONTROL_TOKEN.sub("\n", _after_thinking(text))
    return _read(_LATEX.sub(" ", text).replace("\u2019", "'"), view)


def _after_thinking(text: str) -> str:
    """What follows the last block of reasoning. A chat template may hold the block's start."""
    unclosed, start = set(), 0
    for tag in _THINKING.finditer(text):
        name = (tag["name"] or "think").lower()
        if tag["end"] or tag["slash"] or tag["final"]:
            unclosed.discard(name)
            start = tag.end()
        else:
            unclosed.add(name)
    if unclosed:
        raise Refusal(
            "the reasoning was cut off before an answer: think less, or allow more tokens."
        )
    if start and not text[start:].strip():
        raise Refusal("the reply ends with its reasoning: give the ask after it.")
    return text[start:]


def _read(text: str, view: View) -> Ask:
    text = text.strip()
    if not any(find_objects(text)) and (whole := readings(text)):
        return settle(whole, view)
    marked = sorted(_marked_answers(text, view), key=lambda answer: answer.start)
    answers = marked or list(_asking_sentences(text, view))
    if not answers:
        if len(text) <= MAX_LENGTH and len(_SENTENCE.findall(text)) < 2:
            return read_ask(text, view)
        raise Refusal('that makes no ask: end with a line "Ask: <rank> from seat <number>".')
    if len(answers) > MAX_ANSWERS:
        raise Refusal("that holds too many answers: give just one ask.")
    first_final = next((at for at, answer in enumerate(answers) if answer.final), 0)
    *others, last = answers[first_final:]
    ask = last.read()
    for other in others:
        _require_same(ask, other, text)
    # A sentence may run on over the end of a line, where a marked answer starts afresh.
    _require_meant(text[: last.start] if marked else _RUN_ON.sub(" ", text[: last.start]))
    _require_kept(text[last.end :], ask)
    if not marked:
        _require_no_rival(text[: last.start], ask)
    return ask


def _marked_answers(text: str, view: View) -> Iterator[_Answer]:
    """Tags, objects, boxes and labelled lines. What one has taken is masked for the next."""
    for find in (_tagged, _objects, _boxed, _labelled):
        pieces, end = [], 0
        for start, stop, answer in find(text, view):
            pieces += [text[end:start], _MASK * (stop - start)]
            end = stop
            if answer:
                yield answer
        text = "".join([*pieces, text[end:]])


_Found = Iterator[tuple[int, int, _Answer | None]]


def _tagged(text: str, view: View) -> _Found:
    opened = None
    for tag in _TAG.finditer(text):
        if opened and tag["end"]:
            read = functools.partial(_read, text[opened.end() : tag.start()], view)
            yield opened.start(), tag.end(), _Answer(opened.start(), tag.end(), read, final=True)
        opened = None if tag["end"] else tag
    if opened:
        raise Refusal(f"{opened[0]} is not closed, so the answer may be cut off.")


def _objects(text: str, view: View) -> _Found:
    for start, end, pairs in find_objects(text):
        read = functools.partial(read_object, pairs or (), view)
        yield start, end, _Answer(start, end, read) if pairs is None or holds_ask(pairs) else None


def _boxed(text: str, view: View) -> _Found:
    """The rest of its sentence is read with a box, since it may hold half an ask, or a count."""
    for box in _BOX.finditer(text):
        read = functools.partial(read_ask, box["body"] or "", view)
        yield *box.span(), _Answer(*box.span(), read, final=True)


def _labelled(text: str, view: View) -> _Found:
    end = 0
    for label in _LABEL.finditer(text):
        if label.start("label") < end:
            continue
        sentence = _SENTENCE.match(text, label.end())
        if not (sentence and _MASK in sentence[0][:4]):
            passage = _without_aside(sentence[0] if sentence else "")
            start, end = label.start("label"), label.end() + len(passage)
            read = functools.partial(read_ask, passage, view)
            yield start, end, _Answer(start, end, read, "final" in label["label"].lower())


def _without_aside(sentence: str) -> str:
    """ "K from seat 2" of "K from seat 2, because I hold three"."""
    asides = list(_ASIDE.finditer(sentence, 0, 200))
    for end in (len(sentence), *(aside.start() for aside in reversed(asides[:3]))):
        if readings(sentence[:end]):
            return sentence[:end]
    return sentence


def _asking_sentences(text: str, view: View) -> Iterator[_Answer]:
    """In a reply that marks no answer, a sentence must say that it asks, or be the last line."""
    last_line = text.rfind("\n") + 1
    for sentence in _SENTENCE.finditer(text):
        conclusion = _CONCLUSION.match(sentence[0][:500])
        start = sentence.start() + (conclusion.end() if conclusion else 0)
        passage = _without_aside(text[start : sentence.end()])
        stands_alone = start == last_line and " from " in passage
        if (stands_alone or _ASKING.search(passage)) and readings(passage):
            yield _Answer(start, start + len(passage), functools.partial(read_ask, passage, view))


def _require_same(ask: Ask, other: _Answer, text: str) -> None:
    try:
        rival = other.read()
    except Refusal:
        # A model may repeat the form that it was given, "Ask: <rank> from seat <number>".
        if _names_another(text[other.start : other.end], ask):
            raise
    else:
        if rival != ask:
            first, second = spell_ask(*rival), spell_ask(*ask)
            raise Refusal(f'that names both "{first}" and "{second}": give just one ask.')


def _require_meant(before: str) -> None:
    """The clause that leads into the answer, on its line or through a colon, must not disown it."""
    before = before[-200:].replace("e.g.", "example")
    lead = re.sub(r"[,:][\W_]*$", "", _GROUNDS.sub("", before))
    clause = re.split(r"[.!?,;\n\u2014\u2192]| so\b| - ", lead)[-1]
    if doubt := _NOT_MEANT.search(clause) or _OF_A_SEAT.search(before):
        raise Refusal(f'"{doubt[0].strip()}" leaves the ask in doubt: give only the one you want.')


def _require_kept(after: str, ask: Ask) -> None:
    """After the answer, only a reason or a plain fact may name another rank or seat."""
    in_reason = False
    for found in _SENTENCE.findall(_LIST_NUMBER.sub("", after)):
        sentence = re.sub(r"^[\W_]+", "", found)
        in_reason = in_reason or bool(_REASON.match(sentence))
        fact = _FACT.match(sentence)
        rest = "" if in_reason else sentence[fact.end() if fact else 0 :]
        if _TAKEN_BACK.search(sentence) or _names_another(rest, ask):
            raise Refusal("the words after the ask leave it in doubt: end the reply with the ask.")
    _require_no_rival(after, ask)


def _require_no_rival(prose: str, ask: Ask) -> None:
    for sentence in _SENTENCE.findall(_LIST_NUMBER.sub("", prose)):
        proposals = _PROPOSAL.findall(sentence)
        proposals += [] if _FACT.search(sentence) else _RANK_FROM_SEAT.findall(sentence)
        rivals = readings(sentence) - {ask, Ask(None, ask.rank)}
        if rivals or any(_names_another(proposal, ask) for proposal in proposals):
            raise Refusal("that names more than one ask: give just one.")


def _names_another(prose: str, ask: Ask) -> bool:
    """Whether another rank or seat is named. The 3 of "3 cards" is neither."""
    return any(
        (named["rank"] and RANKS.get(named["rank"].casefold()) != ask.rank)
        or (named["seat"] and seat_number(named["seat"].casefold()) != ask.target)
        for named in _NAMED.finditer(prose)
    )
