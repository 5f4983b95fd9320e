"""`gofish replay --terminal`"""

from gofish_app.table.names import display_name
from gofish_app.table.review import Review
from gofish_app.table.rule_words import title
from gofish_app.terminal import display
from gofish_app.terminal.display import console
from gofish_env import Policy, Refusal
from gofish_env.events import counted

HELP = (
    "Enter: next ask | b: back | d: next difference | c: costliest ask | "
    "a number: after that many asks | quit"
)
_STYLES = {"hint": "dim", "agrees": "green", "differs": "yellow", "costs": "yellow"}


class TerminalReplay:
    def __init__(self, review: Review, coach: Policy) -> None:
        self._review, self._coach = review, coach
        self._coach_name = display_name(coach.name)
        self._beats = review.beats()

    def run(self, step: int = 0) -> None:
        asks = counted(self._review.asks, "ask")
        console.print(f"{title(self._review.record.rules)}: {asks}", style="bold")
        console.print(HELP, style="dim")
        self._show(step)
        for line in display.commands("> "):
            try:
                step = self._step_after(step, line.lower())
            except Refusal as error:
                console.print(str(error), style="yellow")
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
        with console.status(display.thinking(self._coach_name)):
            later = [each for each in self._review.differences(self._coach) if each > step]
        if not later:
            raise Refusal(f"{self._coach_name} might make every later ask too.")
        return later[0]

    def _costliest(self) -> int:
        with console.status("Rating the asks…"):
            ratings = {step: self._review.rating(step) for step in self._review.rated_steps()}
        costs = {step: rating.cost for step, rating in ratings.items() if rating}
        if not costs:
            raise Refusal("no ask clearly lowered the chance of winning.")
        return max(costs, key=costs.__getitem__)

    def _show(self, step: int) -> None:
        review = self._review
        beats = [beat for beat in self._beats if beat.ask == step]
        console.print(f"\n[{step}/{review.asks}] {next(display.sentences(beats))}")
        display.show_scene(beats[-1].scene, review.names)
        with console.status(display.thinking(self._coach_name)):
            position = review.position(step, self._coach)
        console.print(position.coming or review.verdict, style="bold")
        if comment := review.comment(position, self._coach_name):
            console.print(comment.text, style=_STYLES[comment.kind])
        if advice := position.advice:
            display.show_advice(advice, review.names, self._coach_name, position.played)
