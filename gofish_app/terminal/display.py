"""Showing a table and a coach as text. No name is read as markup."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

from rich.console import Console
from rich.table import Column
from rich.table import Table as Grid
from rich.text import Text

from gofish_app.table.coach import Advice, Memory
from gofish_app.table.narration import Beat, Scene, describe_ask
from gofish_env import RANK_NAMES
from gofish_env.events import counted
from gofish_env.text.ask_reader import Ask

MAX_OPTIONS_SHOWN = 12

console = Console(markup=False, emoji=False, highlight=False)


def thinking(name: str) -> Text:
    return Text(f"{name} is thinking…")


def sentences(beats: Iterable[Beat]) -> Iterator[str]:
    """A line for each ask."""
    for _, run in itertools.groupby(beats, lambda beat: beat.ask):
        yield " ".join(beat.text for beat in run)


def _cards(ranks: Iterable[int]) -> str:
    return " ".join(RANK_NAMES[rank] for rank in ranks) or "-"


def _grid(*headings: str) -> Grid:
    # Folded, since an ellipsis would cut off the end that tells two names apart.
    columns = (Column(heading, overflow="fold") for heading in headings)
    return Grid(*columns, box=None, header_style="dim", padding=(0, 1, 0, 2))


def show_scene(scene: Scene, names: Sequence[str]) -> None:
    grid = _grid("seat", "player", "hand", "books")
    for seat, hand in enumerate(scene.hands):
        hidden = counted(scene.hand_sizes[seat], "card")
        books = scene.books[seat]
        grid.add_row(
            str(seat),
            names[seat],
            hidden if hand is None else Text(_cards(hand), "bold cyan"),
            f"{len(books)}: {_cards(sorted(books))}" if books else "-",
        )
    grid.add_row("", "pond", counted(scene.pond, "card"), "", style="dim")
    console.print("", grid, "")


def show_memory(memory: Sequence[Memory], names: Sequence[str]) -> None:
    grid = _grid("table memory", "known to hold", "known to lack")
    for name, known in zip(names, memory, strict=True):
        grid.add_row(name, _cards(known.holds), _cards(known.lacks))
    console.print(grid, "")


def show_advice(
    advice: Advice, names: Sequence[str], coach: str, played: Ask | None = None
) -> None:
    """The best asks, and the one that was played wherever it stands."""
    grid = _grid("ask", "odds of a hit", coach, "")
    for place, option in enumerate(advice.options):
        was_played = (option.target, option.rank) == played
        if place < MAX_OPTIONS_SHOWN or was_played:
            marks = ["its choice"] * option.favourite + ["played"] * was_played
            grid.add_row(
                describe_ask(option.target, option.rank, names),
                *("-" if p is None else f"{p:.0%}" for p in (option.odds, option.probability)),
                ", ".join(marks),
                style="bold" if marks else "",
            )
    console.print(grid)
    for words in filter(None, [advice.note, advice.remark]):
        console.print(f"  {words}", style="yellow")
    console.print()


def commands(prompt: str) -> Iterator[str]:
    """Each line that the person types, until "quit", Ctrl+C or the end of input."""
    while True:
        try:
            line = input(prompt)
        except (EOFError, KeyboardInterrupt):
            print()
            return
        if line.strip().lower() in ("quit", "exit"):
            return
        yield line.strip()
