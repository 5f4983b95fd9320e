"""A view in plain words, for a player that reads."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from gofish_env.events import Event, listed
from gofish_env.rule_support import RULES_V1, require_supported
from gofish_env.rules import RANK_WORDS, Rules
from gofish_env.text.ask_reader import open_seats

if TYPE_CHECKING:
    from gofish_env.views import View

_ENDS = {
    "all_books": "when every book is down",
    "first_out": "as soon as a hand is empty",
    "empty_pond": "as soon as the pond is empty",
    "first_out_or_empty_pond": "as soon as a hand or the pond is empty",
}
# It names no rank and no seat, which a weak model would copy.
INSTRUCTION = 'End your reply with one line of the form "Ask: <rank> from seat <number>".'


def describe(view: View, memory: bool, since: int | None = None, news: Sequence[Event] = ()) -> str:
    """What only grows comes first, so that a language model's cache can keep it. With `since`, the
    rules and that many asks have been told, and `news` is the log from the next ask on."""
    if since is None:
        opening = f"You are playing Go Fish as seat {view.seat}. {_rules(view.rules)}\n\n"
        story = [f"{opening}What has happened:", *_history(view)]
    else:
        story = ["What has happened since:", *(_lines(news, view, since)[1:] or ["Nothing."])]
    parts = [
        "\n".join(story),
        "\n".join(["The table now:", *_table(view)]),
        *(["\n".join(["What everyone can work out:", *_memory(view)])] if memory else []),
        f"Your hand: {_cards(view.hand)}.\n{_turn(view)}",
    ]
    return "\n\n".join(parts)


def _counted(count: int, thing: str) -> str:
    return f"{count or 'no'} {thing}{'' if count == 1 else 's'}"


def _plurals(ranks: Iterable[int], last_link: str = "and") -> str:
    return listed((f"{RANK_WORDS[rank]}s" for rank in ranks), last_link)


def _cards(counts: Iterable[int]) -> str:
    """With counts in words, since "2 3s" reads as two ranks."""
    held = [_some(count, rank) for rank, count in enumerate(counts) if count]
    return listed(held) if held else "no cards"


def _some(count: int, rank: int) -> str:
    number = ("one", "two", "three", "four")[count - 1]
    return f"{number} {RANK_WORDS[rank]}{'' if count == 1 else 's'}"


def _rules(rules: Rules) -> str:
    require_supported("a view's description", RULES_V1, rules)
    wanted = "a rank that you hold" if rules.must_hold else "any rank that is not yet a book"
    heir = "the seat that you asked" if rules.after_miss == "asked" else "the next seat"
    after_hit = (
        "the move passes to the next seat" if rules.go_again == "never" else "you move again"
    )
    after_draw = (
        "If you draw the rank that you asked for, you show it and move again. Otherwise"
        if rules.go_again == "hit_or_lucky"
        else "Whatever you draw stays hidden, and"
    )
    sentences = [
        f"The {rules.players} seats are numbered from 0 and move in that order.",
        f"The deck has {rules.suits} cards of each rank: {listed(RANK_WORDS[: rules.ranks])}.",
        f"On your move, ask another seat that has cards for {wanted}.",
        f"If it has any, it gives you them all and {after_hit}.",
        f"If not, you draw from the pond while it lasts. {after_draw} the move passes to {heir}.",
        f"All {rules.suits} cards of a rank make a book, which is laid down at once.",
    ]
    return " ".join([*sentences, *_ending(rules), "The most books win."])


def _ending(rules: Rules) -> list[str]:
    ends = f"The game ends {_ENDS[rules.ends]}"
    if "first_out" in rules.ends:
        return [f"{ends}."]
    if rules.refill == 0:
        return [
            "A seat with an empty hand sits out for good.",
            f"{ends}, or when no seat has cards.",
        ]
    when = "at once" if rules.refill_at_once else "when its move comes"
    return [f"An empty hand draws {_counted(rules.refill, 'card')} {when}.", f"{ends}."]


def _who(seat: int | None, view: View) -> str:
    return "you" if seat == view.seat else f"seat {seat}"


def _history(view: View) -> list[str]:
    if not view.has_log:
        return ["This view carries no log of the asks."]
    log = sorted(
        view.log, key=lambda event: event.seat if event.kind == "deal" else view.rules.players
    )
    return _lines(log, view)


def _lines(log: Sequence[Event], view: View, asks_before: int = 0) -> list[str]:
    """One for what comes before the first ask, and one for each ask."""
    lines: list[list[str]] = [[]]
    for (kind, seat), run in itertools.groupby(log, lambda event: (event.kind, event.seat)):
        for sentence in _sentences(kind, list(run), view):
            if kind == "ask":
                lines.append([f"{asks_before + len(lines)}."])
            lines[-1].append(f"{_who(seat, view).capitalize()} {sentence}.")
    return [" ".join(line) for line in lines]


def _sentences(kind: str, run: Sequence[Event], view: View) -> Iterator[str]:
    """Of one seat's events of one kind, less the seat's name."""
    ranks = [event.rank for event in run if event.rank is not None]
    cards = (
        _cards(map(ranks.count, range(view.rules.ranks))) if ranks else _counted(len(run), "card")
    )
    if kind == "ask":
        for event, rank in zip(run, ranks, strict=True):
            if event.target is None:
                yield f"had nobody to ask, and fished for {_plurals([rank])}"
            else:
                got = _some(event.passed, rank) if event.passed else "none"
                yield f"asked {_who(event.target, view)} for {_plurals([rank])} and got {got}"
    elif kind == "book":
        yield f"laid down the {_plurals(ranks)}"
    elif kind == "deal":
        yield f"started with {cards}"
    elif kind == "refill":
        yield f"ran out and drew {cards}"
    else:
        yield f"drew {cards}{' and showed it' if kind == 'show' else ''}"


def _table(view: View) -> Iterator[str]:
    owners = view.book_owners.tolist()
    for seat, size in enumerate(view.hand_sizes):
        books = [rank for rank, owner in enumerate(owners) if owner == seat]
        has = "You have" if seat == view.seat else f"Seat {seat} has"
        which = f" ({_plurals(books)})" if books else ""
        yield f"{has} {_counted(size, 'card')} and {_counted(len(books), 'book')}{which}."
    yield f"The pond has {_counted(view.pond_size, 'card')}."


def _memory(view: View) -> Iterator[str]:
    open_ranks = view.book_owners < 0
    for seat, (known, could) in enumerate(zip(view.known, view.could, strict=True)):
        lacks = (open_ranks & (known + could == 0)).nonzero()[0]
        facts = [f"at least {_cards(known)}"] if known.any() else []
        facts += [f"no {_plurals(lacks, 'or')}"] if len(lacks) else []
        holds = "You hold" if seat == view.seat else f"Seat {seat} holds"
        yield f"{holds} {', and '.join(facts) or 'nothing that the table knows of'}."


def _turn(view: View) -> str:
    if view.over:
        return "The game is over."
    if view.mover != view.seat:
        return f"It is the move of seat {view.mover}."
    ranks = _plurals(sorted({action % view.rules.ranks for action in view.legal_actions()}), "or")
    if not (seats := open_seats(view)):
        return f"It is your move. No other seat has cards, so you fish for {ranks}."
    whom = listed((f"seat {seat}" for seat in seats), "or")
    return f"It is your move. You may ask {whom} for {ranks}."
