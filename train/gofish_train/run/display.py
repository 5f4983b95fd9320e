"""What a person sees of a run in progress, on standard error."""

from __future__ import annotations

from rich import progress
from rich.console import Console

from gofish_agents import Result


class Display(progress.Progress):
    """A bar in a terminal. In a log file, where a bar cannot move, a line for each evaluation."""

    def __init__(self, total_steps: int, done_steps: int, shown: bool) -> None:
        super().__init__(
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeRemainingColumn(elapsed_when_finished=True),
            progress.TextColumn("{task.description}", markup=False),
            console=Console(stderr=True, quiet=not shown),
            disable=not shown,
            refresh_per_second=4,
            redirect_stdout=False,
        )
        self._task = self.add_task("", total=total_steps, completed=done_steps)

    def say(self, text: str) -> None:
        self.console.print(text, markup=False, highlight=False, emoji=False, soft_wrap=True)

    def show_steps(self, steps: int) -> None:
        self.update(self._task, completed=steps)

    def show_result(self, steps: int, result: Result) -> None:
        score = f"wins {result.win_share:.1%} against {result.against}"
        self.update(self._task, description=score)
        if not self.console.is_terminal:
            interval = f"[{result.low:.1%}, {result.high:.1%}] of {result.games:,} games"
            self.say(f"{steps:>13,} steps: {score} {interval}")
