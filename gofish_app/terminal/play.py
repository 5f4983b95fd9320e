"""`gofish play --terminal`"""

import time
from collections.abc import Sequence

from gofish_agents.records import write_records
from gofish_app.table.coach import advise, legal_asks, table_memory
from gofish_app.table.human_game import HumanGame, OpponentFailed, round_seeds
from gofish_app.table.names import display_name
from gofish_app.table.rule_words import summarise, title
from gofish_app.terminal import display
from gofish_app.terminal.display import console
from gofish_env import Policy, Refusal, Rules
from gofish_env.text.ask_reader import read_ask
from gofish_env.utils.files import check_path

SECONDS_PER_ASK = 0.7
HELP = """\
Collect books: all the cards of a rank. Ask for {askable}.
An ask that gets cards is a hit. The most books win.
{go_again}{summary}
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
        self._coaching = False
        askable = "a rank that you hold" if rules.must_hold else "any rank that is not yet a book"
        # The summary tells of any other rule.
        usual = "A hit, or drawing the rank that you asked for, lets you go again. "
        go_again = usual if rules.go_again == "hit_or_lucky" else ""
        self._help = HELP.format(askable=askable, go_again=go_again, summary=summarise(rules))
        self._deal()

    def run(self) -> None:
        console.print(f"Go Fish ({title(self._rules)})", style="bold")
        console.print(self._help + "\n", style="dim")
        self._show()
        for line in display.commands("> "):
            try:
                self._obey(line)
            except OpponentFailed as error:
                console.print(f"{error} The game is unchanged.", style="red")
            except (Refusal, OSError) as error:
                reason = str(error)
                console.print(reason[:1].upper() + reason[1:], style="yellow")

    def _obey(self, line: str) -> None:
        match line.lower().split():
            case ["help" | "?"]:
                console.print(self._help, style="dim")
                return
            case ["save", *_]:
                self._save(line[len("save") :].strip().strip("\"'"))
                return
            case ["undo" | "u"]:
                self._human_game.undo()
                self._told = len(self._human_game.beats())
                console.print("Your last question is taken back.")
            case ["coach" | "c"]:
                self._coaching = not self._coaching
            case ["new"]:
                self._deal()
            case [_, *_]:
                self._ask(line)
        self._show()

    def _ask(self, line: str) -> None:
        human_game = self._human_game
        ask = read_ask(line, human_game.view, human_game.names)
        with console.status("The others are thinking…"):
            human_game.ask(*ask)

    def _deal(self) -> None:
        self._human_game = HumanGame(self._rules, self._opponents, next(self._seeds))
        self._told = 0

    def _save(self, name: str) -> None:
        record, path = self._human_game.record(), check_path(name)
        if not name or path.exists():
            raise Refusal('name a file that does not exist yet, such as "save game.jsonl".')
        write_records(path, [record])
        console.print(f"Saved {path}. Watch it with gofish replay.")

    def _show(self) -> None:
        human_game = self._human_game
        beats = human_game.beats()
        for number, line in enumerate(display.sentences(beats[self._told :])):
            if number and console.is_terminal:
                time.sleep(SECONDS_PER_ASK)
            console.print(line)
        self._told = len(beats)
        seated = zip(human_game.names[1:], human_game.opponents, strict=True)
        labels = [f"{name} ({display_name(policy.name)})" for name, policy in seated]
        display.show_scene(beats[-1].scene, [human_game.names[0], *labels])
        if human_game.verdict:
            console.print(human_game.verdict, style="bold green")
            console.print("Type new, save FILE, undo or quit.", style="dim")
            return
        view = human_game.view
        if self._coaching:
            display.show_memory(table_memory(view), human_game.names)
            coach = display_name(self._coach.name)
            with console.status(display.thinking(coach)):
                advice = advise(view, self._coach, human_game.earlier_views())
            display.show_advice(advice, human_game.names, coach)
        if any(ask.target is None for ask in legal_asks(view)):
            console.print("Nobody has cards to ask for. Name a rank to go fish.")
