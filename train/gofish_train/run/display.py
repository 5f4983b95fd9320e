"""What a person sees of a run, on standard error or in a notebook."""

import base64
import html
import sys
from typing import Any, cast

from rich import progress
from rich.console import Console

from gofish_agents import Result
from gofish_agents.evaluation.results import stall_notes
from gofish_env.utils.files import Unfailing


class Messages(Console):
    """For lines of plain text: standard error, which a notebook would colour as a warning."""

    def __init__(self, shown: bool) -> None:
        self.in_notebook = Console().is_jupyter
        stream: Any = sys.stdout if self.in_notebook else sys.stderr
        super().__init__(
            file=cast("Any", Unfailing(stream)),
            quiet=not shown or stream is None,
            force_jupyter=False,
            force_terminal=False if self.in_notebook else None,
        )

    def say(self, text: str) -> None:
        self.print(text, markup=False, highlight=False, emoji=False, soft_wrap=True)


class Display(progress.Progress):
    """A bar in a terminal or a notebook. Outside a terminal, a line for each evaluation."""

    def __init__(self, total_steps: int, done_steps: int, shown: bool) -> None:
        messages = Messages(shown)
        self.say = messages.say
        self._place, self._words = None, ""
        if shown and messages.in_notebook:  # where Rich's own bar needs ipywidgets
            from IPython.display import DisplayHandle

            self._place = DisplayHandle()
        super().__init__(
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(elapsed_when_finished=True),
            progress.TextColumn("{task.description}", markup=False),
            console=messages,
            disable=not shown or messages.in_notebook,
            refresh_per_second=4,
            redirect_stdout=False,
        )
        self._task = self.add_task("", total=total_steps, completed=done_steps)

    def show_steps(self, steps: int) -> None:
        self.update(self._task, completed=steps)
        percent, score = int(self.tasks[0].percentage), self.tasks[0].description
        words = f"{percent}% done{'; ' * bool(score)}{score}"
        if self._place is not None and words != self._words:
            draw = self._place.update if self._words else self._place.display
            bar = f'<progress value="{percent}" max="100"></progress> {html.escape(words)}'
            draw({"text/html": bar, "text/plain": words}, raw=True)
            self._words = words

    def show_result(self, steps: int, result: Result, against: str) -> None:
        score = f"wins {result.win_share:.1%} against {against}"
        self.update(self._task, description="; ".join([score, *result.notes]))
        if not self.console.is_terminal:
            interval = f"[{result.low:.1%}, {result.high:.1%}] of {result.games:,} games"
            self.say("; ".join([f"{steps:>13,} steps: {score} {interval}", *result.notes]))


def caveats(games: int, truncated: int | None, stand_ins: int | None) -> list[str]:
    """`Result.notes`, for a score that was read from a file."""
    return stall_notes(truncated or 0, games) + (
        [f"a random ask stood in for {stand_ins:,} asks"] if stand_ins else []
    )


def html_picture(png: bytes, description: str, width: int = 600) -> str:
    source = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return f'<img src="{source}" alt="{description}" style="width:{width}px;max-width:100%">'
