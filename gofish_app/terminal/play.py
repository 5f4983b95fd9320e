"""`gofish play --terminal`"""

from __future__ import annotations

import time
from collections.abc import Sequence

from rich.console import Console

from gofish_agents.records import write_records
from gofish_app.table.coach import advise, legal_asks, table_memory
from gofish_app.table.menu import summarise
from gofish_app.table.names import display_name
from gofish_app.table.sitting import OpponentFailed, Sitting, round_seeds
from gofish_app.terminal import display
from gofish_env import Policy, Rules
from gofish_env.checks import Refusal
from gofish_env.files import check_path
from gofish_env.words.ask_reader import read_ask

SECONDS_PER_ASK = 0.7
HELP = """\
Collect books: all the cards of a rank. Ask for {askable}.
A hit, or drawing the rank that you asked for, lets you go again. The most books win.
{summary}
  K 1, otto kings   ask seat 1 for kings: in any order, or as a sentence
  undo              take back your last question
  coach             show or hide the table memory, the odds and advice
  new               deal a new round
  save FILE         write a finished game as a record
  help, quit"""


class TerminalPlay:
    def __init__(
        self, rules: Rules, opponents: Sequence[Policy], coach: Policy, seed: int | None
    ) -> None:
        self._rules, self._opponents, self._coach = rules, opponents, coach
        self._seeds = round_seeds(seed)
        self._console = Console(highlight=False)
        self._coaching = False
        askable = "a rank that you hold" if rules.must_hold else "any rank that is not yet a book"
        self._help = HELP.format(askable=askable, summary=summarise(rules))
        self._deal()

    def run(self) -> None:
        self._say(f"Go Fish ({self._rules})", "bold")
        self._say(self._help + "\n", "dim")
        self._show()
        for line in display.commands("> "):
            try:
                self._obey(line)
            except OpponentFailed as error:
                self._say(f"{error} The game is unchanged.", "red")
            except (Refusal, OSError) as error:
                reason = str(error)
                self._say(reason[:1].upper() + reason[1:], "yellow")

    def _obey(self, line: str) -> None:
        match line.lower().split():
            case ["help" | "?"]:
                self._say(self._help, "dim")
                return
            case ["save", *_]:
                self._save(line[len("save") :].strip().strip("\"'"))
                return
            case ["undo" | "u"]:
                self._sitting.undo()
                self._told = len(self._sitting.beats())
                self._say("Your last question is taken back.")
            case ["coach" | "c"]:
                self._coaching = not self._coaching
            case ["new"]:
                self._deal()
            case [_, *_]:
                self._ask(line)
        self._show()

    def _ask(self, line: str) -> None:
        sitting = self._sitting
        ask = read_ask(line, sitting.view, sitting.names)
        with self._console.status("") as status:
            sitting.ask(*ask, lambda seat: status.update(display.thinking(sitting.names[seat])))

    def _deal(self) -> None:
        self._sitting = Sitting(self._rules, self._opponents, next(self._seeds))
        self._told = 0

    def _save(self, name: str) -> None:
        record, path = self._sitting.record(), check_path(name)
        if not name or path.exists():
            raise Refusal('name a file that does not exist yet, such as "save game.jsonl".')
        write_records(path, [record])
        self._say(f"Saved {path}. Watch it with gofish replay.")

    def _show(self) -> None:
        sitting, console = self._sitting, self._console
        beats = sitting.beats()
        for number, line in enumerate(display.sentences(beats[self._told :])):
            if number and console.is_terminal:
                time.sleep(SECONDS_PER_ASK)
            self._say(line)
        self._told = len(beats)
        seated = zip(sitting.names[1:], sitting.opponents, strict=True)
        labels = [f"{name} ({display_name(policy.name)})" for name, policy in seated]
        display.show_scene(console, beats[-1].scene, [sitting.names[0], *labels])
        if sitting.verdict:
            self._say(sitting.verdict, "bold green")
            self._say("Type new, save FILE, undo or quit.", "dim")
            return
        view = sitting.view
        if self._coaching:
            display.show_memory(console, table_memory(view), sitting.names)
            coach = display_name(self._coach.name)
            with display.while_thinking(console, coach):
                advice = advise(view, self._coach, sitting.earlier_views())
            display.show_advice(console, advice, sitting.names, coach)
        if any(ask.target is None for ask in legal_asks(view)):
            self._say("Nobody has cards to ask for. Name a rank to go fish.")

    def _say(self, words: str, style: str = "") -> None:
        display.say(self._console, words, style)
