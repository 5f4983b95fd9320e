"""`gofish replay --terminal`"""

from __future__ import annotations

from rich.console import Console

from gofish_app.table.names import display_name
from gofish_app.table.narration import count_of
from gofish_app.table.review import Review
from gofish_app.table.rule_words import title
from gofish_app.terminal import display
from gofish_env import Policy
from gofish_env.text.ask_reader import Ask
from gofish_env.utils.checks import Refusal

HELP = (
    "Enter: next ask | b: back | d: next difference | c: costliest ask | "
    "a number: after that many asks | quit"
)


class TerminalReplay:
    def __init__(self, review: Review, coach: Policy) -> None:
        self._review, self._coach = review, coach
        self._coach_name = display_name(coach.name)
        self._beats = review.beats()
        self._console = Console(highlight=False)

    def run(self, step: int = 0) -> None:
        console = self._console
        asks = count_of(self._review.asks, "ask")
        display.say(console, f"{title(self._review.record.rules)}: {asks}", "bold")
        display.say(console, HELP, "dim")
        self._show(step)
        for line in display.commands("> "):
            try:
                step = self._step_after(step, line.lower())
            except Refusal as error:
                display.say(console, str(error), "yellow")
            else:
                self._show(step)

    def _step_after(self, step: int, command: str) -> int:
        last = self._review.asks
        if command in ("", "n", "next"):
            return min(step + 1, last)
        if command in ("b", "back"):
            return max(step - 1, 0)
        if command.isdecimal():
            return int(min(float(command), last))  # int refuses thousands of digits
        if command in ("c", "costliest"):
            return self._costliest()
        if command not in ("d", "difference"):
            raise Refusal(HELP)
        with display.while_thinking(self._console, self._coach_name):
            later = [each for each in self._review.differences(self._coach) if each > step]
        if not later:
            raise Refusal(f"{self._coach_name} agrees with every later ask.")
        return later[0]

    def _costliest(self) -> int:
        review, coach = self._review, self._coach
        with display.while_thinking(self._console, self._coach_name):
            costs = {step: review.cost(step, coach) for step in review.differences(coach)}
        points = {step: cost.points for step, cost in costs.items() if cost}
        if not points:
            raise Refusal(f"no ask is clearly worse than the choice of {self._coach_name}.")
        return max(points, key=points.__getitem__)

    def _show(self, step: int) -> None:
        console, review = self._console, self._review
        beats = [beat for beat in self._beats if beat.ask == step]
        display.say(console, f"\n[{step}/{review.asks}] {next(display.sentences(beats))}")
        display.show_scene(console, beats[-1].scene, review.names)
        with display.while_thinking(console, self._coach_name):
            position = review.position(step, self._coach)
        if position.mover is None or position.played is None:
            display.say(console, review.verdict, "bold green")
            return
        coming = display.describe_ask(*position.played, review.names)
        display.say(console, f"Next, {review.names[position.mover]} will {coming}.")
        if advice := position.advice:
            liked = [Ask(each.target, each.rank) for each in advice.options if each.favourite]
            if liked and position.played not in liked:
                self._show_difference(step, liked[0])
            display.show_advice(console, advice, review.names, self._coach_name, position.played)

    def _show_difference(self, step: int, liked: Ask) -> None:
        with display.while_thinking(self._console, self._coach_name):
            cost = self._review.cost(step, self._coach)
        instead = display.describe_ask(*(cost.better if cost else liked), self._review.names)
        words = f"{self._coach_name} would {instead} instead"
        if cost:
            words += f", for {count_of(cost.points, 'percentage point')} more chance of winning"
        display.say(self._console, f"{words}.", "yellow")
