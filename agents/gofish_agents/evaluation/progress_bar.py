"""The bar that a terminal or a notebook shows while a long match is played."""

import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np

from gofish_env import GameBatch

_QUIET_SECONDS = 1.0


class MatchProgress:
    """Counts games in play in part, since those of a round all end at about the same time."""

    def __init__(self, games: int) -> None:
        self._games, self._finished = games, 0
        self._in_play: list[GameBatch] = []
        self._lock = threading.Lock()

    @contextmanager
    def playing(self, batch: GameBatch) -> Iterator[None]:
        with self._lock:
            self._in_play.append(batch)
        yield
        with self._lock:
            self._in_play.remove(batch)
            self._finished += len(batch)

    def games_done(self) -> float:
        with self._lock:
            return self._finished + sum(map(_games_worth, self._in_play))

    def display(self) -> AbstractContextManager[object]:
        """Shows the bar for the length of a block."""
        from rich import console, live, progress

        terminal = console.Console(stderr=True)
        if terminal.is_jupyter:  # where rich's own bar needs ipywidgets
            return self._display_in_notebook()
        if not terminal.is_terminal:
            return nullcontext()
        bar = progress.Progress(
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TextColumn(f"of {self._games:,} games"),
            progress.TimeElapsedColumn(),
        )
        task, start = bar.add_task("", total=self._games), time.monotonic()

        def draw() -> Any:
            bar.update(task, completed=self.games_done())
            return bar if time.monotonic() - start > _QUIET_SECONDS else console.Group()

        return live.Live(
            get_renderable=draw, console=terminal, transient=True, redirect_stdout=False
        )

    @contextmanager
    def _display_in_notebook(self) -> Iterator[None]:
        from IPython.display import HTML, display

        place, ended = display(HTML(""), display_id=True), threading.Event()

        def draw() -> None:
            while not ended.wait(_QUIET_SECONDS):
                bar = f'<progress max="{self._games}" value="{self.games_done():.0f}"></progress>'
                place.update(HTML(f"{bar} of {self._games:,} games"))
            place.update(HTML(""))

        (thread := threading.Thread(target=draw)).start()
        try:
            yield
        finally:
            ended.set()
            thread.join()


def _games_worth(batch: GameBatch) -> float:
    """A game is half done when the pond is empty, and wholly when the books are down."""
    rules = batch.rules
    pond = max(rules.deck_size - rules.players * rules.hand_size, 1)
    done = (1 - batch.pond_sizes / pond + batch.books.sum(axis=1) / rules.ranks) / 2
    return float(np.where(batch.over, 1, done).sum())
