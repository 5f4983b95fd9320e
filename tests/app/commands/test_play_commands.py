import _thread
import contextlib
import io
import queue
import sys
import threading

import httpx
import numpy as np
import pytest

from gofish_agents import save_onnx
from gofish_agents.records import read_records, write_records
from gofish_app.table.coach import advise
from gofish_app.table.menu import Menu, RulesChoice
from gofish_app.table.policy_calls import is_built_in
from gofish_app.table.review import Review
from gofish_app.web import server
from gofish_env import RANK_NAMES, Rules
from onnx_models import linear_model, save_most_held
from playing import PRESETS
from tables import bot_record, first_round, nobody_to_ask, plain_ask, play_out, seed_where


@pytest.fixture
def typing(gofish, monkeypatch):
    def run(lines, verb, *arguments):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in lines)))
        monkeypatch.setattr("gofish_app.terminal.display.console.width", 300)
        finished = gofish(verb, "--terminal", "--coach", "hard", *arguments)
        assert (finished.code, finished.err) == (0, "")
        return finished.out

    return run


def questions(human_game):
    """Plays the game out, and gives each question as a person would type it."""
    while not human_game.over:
        target, rank = plain_ask(human_game)
        yield f"{'' if target is None else target} {RANK_NAMES[rank]}s"
        human_game.ask(target, rank)


@pytest.mark.slow
@pytest.mark.parametrize("players", [2, 4])
def test_a_whole_game_in_the_terminal_is_the_browsers_game(typing, tmp_path, players):
    rules, path = Rules(players=players), tmp_path / "My Game.jsonl"
    seed = seed_where(rules, nobody_to_ask) if players == 2 else 0
    twin = first_round(rules, seed)
    lines = [f"save {path}", *questions(twin), f"save {path}", f"save {path}", "new"]
    out = typing(lines, "play", "--players", players, "--seed", seed)
    assert twin.verdict in out
    assert read_records(path) == [twin.record()]
    assert "until the game is over" in out
    assert "does not exist yet" in out
    assert out.count("Everyone is dealt") == 2
    assert ("Name a rank to go fish" in out) == (players == 2)


def test_undo_in_the_terminal_repeats_the_result(typing):
    question = next(questions(first_round(Rules(), 4, "random")))
    lines = ["undo", "", question, "undo", question, "QUIT", question]
    _, refused, before, after, undone, again, end = typing(
        lines, "play", "random", "--seed", 4
    ).split("> ")
    assert "no question to take back" in refused
    assert undone.endswith(before)
    assert "You ask Otto" in after
    assert (again, end) == (after, "")


def test_the_terminals_coach_shows_memory_odds_and_choice(typing):
    _, coached, quiet, _ = typing(["coach", "coach"], "play", "--seed", 0).split("> ")
    assert all(words in coached for words in ("known to lack", "odds of a hit", "its choice"))
    assert "odds" not in quiet


def test_the_terminal_takes_every_rule_flag_and_explains_an_unclear_ask(typing):
    flags = ["--players", 4, "--ranks", 9, "--after-miss", "asked", "--max-asks", 50]
    start, unclear, _ = typing(["2 3"], "play", *flags).split("> ")
    assert "Classic, 4 players, 9 ranks, the player who was asked goes after a miss, at" in start
    assert "two ways" in unclear


def test_the_terminal_takes_a_bluff_and_tells_the_house_rules(gofish, monkeypatch):
    rank = RANK_NAMES[first_round(Rules(), 4).view.hand.argmin()]
    monkeypatch.setenv("COLUMNS", "300")

    def play(*flags):
        monkeypatch.setattr("sys.stdin", io.StringIO(f"{rank}\ncoach\n"))
        return gofish("play", "--terminal", "--seed", 4, *flags).out.split("> ")[:3]

    start, asked, _ = play()
    assert "a rank that you hold" in start
    assert "You hold no" in asked
    start, asked, coached = play("--no-must-hold", "--ends", "first_out")
    assert "any rank that is not yet a book" in start
    assert "The first empty hand ends the game" in start
    assert "An empty hand draws" not in start
    assert "holding none" in asked
    assert "its choice" in coached


def test_a_bug_in_an_opponent_shows_its_traceback_and_the_terminal_goes_on(typing, caplog):
    question = next(questions(first_round(Rules(), 4)))
    out = typing([question, "help"], "play", "tables:Mistaken", "--seed", 4)
    assert "Otto (Mistaken) failed to make a legal ask. The game is unchanged." in out
    assert out.count("Collect books") == 2
    assert "tables.py" in caplog.text


def test_a_policy_that_remembers_plays_and_coaches_in_the_terminal(typing):
    name = "tables:CountingAloud"
    first, second, *_ = questions(first_round(Rules(), 4, name))
    lines = ["coach", first, second, "undo", second, "new"]
    out = typing(lines, "play", name, "--coach", name, "--seed", 4)
    assert "failed" not in out
    assert out.count("its choice") == len(lines)


@pytest.mark.parametrize("verb", ["play", "replay"])
def test_a_file_imports_its_own_observation_only_with_trust(gofish, typing, user_folder, verb):
    module = f"seen_in_{verb}"
    (user_folder / f"{module}.py").write_text("def hand(views): return views.hand.astype('f')")
    observation = f"{module}:hand"
    save_onnx(linear_model(np.eye(13)), "own.onnx", rules=Rules(), observation=observation)
    del sys.modules[module]
    write_records("one.jsonl", [bot_record(Rules())])
    arguments = [verb, "own.onnx" if verb == "play" else "one.jsonl", "--coach", "own.onnx"]
    refused = gofish(*arguments, "--terminal")
    assert (refused.code, module in sys.modules) == (2, False)
    assert "--trust" in refused.err
    assert "its choice" in typing(["coach"], *arguments, "--trust")
    assert not is_built_in(Menu(["own.onnx"], trust=True).adviser("own.onnx"))


@pytest.mark.slow
def test_replay_in_the_terminal_steps_and_keeps_names_as_text(typing, tmp_path):
    record = bot_record(Rules(), bot="random", players=["[/bold]\x1b[2J", "[red]b"])
    write_records(tmp_path / "games.jsonl", [bot_record(Rules(players=3)), record])
    lines = ["", "b", "d", "c", "what", "9" * 5000]
    out = typing(lines, "replay", tmp_path / "games.jsonl", "--game", 2)
    deal, forward, back, differing, costliest, puzzled, end, _ = out.split("> ")
    assert "[/bold] [2J asks [red]b for" in forward
    assert "\x1b" not in out
    assert deal.endswith(back)
    assert "hard would ask" in differing
    assert "percentage points more chance of winning." in costliest
    assert "next difference" in puzzled
    assert "wins with" in end


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["play", "hrad"], 'Did you mean "hard"'),
        (["play", "--coach", "missing.onnx"], "no policy file"),
        (["play", "--players", 5], "from 2 to 4"),
        (["play", "tables:HeadsUp", "--players", 3], "two-player games only"),
        (["play", "easy", "hard", "--players", 2, "--terminal"], "no seat for hard"),
        (["play", "--port", 70000], "from 0 to 65,535"),
        (["play", "--terminal", "--port", 8000], "neither --port nor --host"),
        (["play", "hard=9", "easy=1"], "weight of hard would do nothing"),
        (["play", "--seed", -1], "seed must be"),
        (["replay", "missing.jsonl"], "missing.jsonl"),
        (["replay", "empty.jsonl"], "holds 0 games"),
        (["replay", "one.jsonl", "--game", 2], "no game 2"),
        (["replay", "one.jsonl", "--seat", 2], "from 0 to 1"),
    ],
    ids=str,
)
def test_bad_arguments_get_one_line(gofish, user_folder, arguments, reason):
    write_records("empty.jsonl", [])
    write_records("one.jsonl", [bot_record(Rules())])
    finished = gofish(*arguments)
    assert finished.code == 2
    assert reason in finished.err


def test_a_network_brings_its_own_rules_to_the_menu(user_folder):
    (user_folder / "mine.py").write_text(
        "from tables import Wayward\nfrom gofish_env import Rules\n"
        "class Small(Wayward): rules = Rules(players=3, ranks=5, hand_size=2)\n"
        "class Wide(Wayward): rules = Rules.preset('draw_five', players=4)\n"
    )
    menu = Menu(["mine:Wide", "mine:Small"])
    assert menu.first_rules() == Rules.preset("draw_five", players=4)
    rule_sets = menu.rule_sets(menu.first_rules())
    assert len({(choice.preset, choice.players) for choice in rule_sets}) == 10
    assert rule_sets[RulesChoice("custom", 3)] == Rules(players=3, ranks=5, hand_size=2)
    assert Menu(["easy", "hard"]).first_rules() == Rules(players=3)


def test_the_menu_offers_any_house_rules_as_a_preset_but_no_ending_that_cannot_be():
    house = Rules.preset("draw_five", refill=0, go_again="hit")
    assert {choice.preset for choice in Menu().rule_sets(house)} == set(PRESETS)
    offered = Menu().rule_sets(Rules(hand_size=26, refill=0))
    custom = [rules for choice, rules in offered.items() if choice.preset == "custom"]
    assert {rules.ends for rules in custom} == {"all_books", "first_out"}
    assert {rules.refill for rules in custom} == {0, 1}


def test_a_greedy_network_plays_greedily_and_advises_with_its_softmax(tmp_path):
    name = str(save_most_held(tmp_path / "policy.onnx", Rules()))
    menu, view = Menu([name]), first_round(Rules(), 1).view
    played, shown = advise(view, menu[name]).options, advise(view, menu.adviser(name)).options
    assert played[-1].probability == 0 < shown[-1].probability
    assert [o.rank for o in played if o.favourite] == [o.rank for o in shown if o.favourite]


@pytest.mark.parametrize("verb", ["play", "replay"])
def test_the_command_serves_on_loopback_and_opens_the_page(gofish, user_folder, monkeypatch, verb):
    write_records("one.jsonl", [play_out(first_round(Rules(), 0)).record()])
    servers, pages, make_server = queue.Queue(), [], server.make_server

    def remember(app):
        made = make_server(app)
        servers.put(made)
        return made

    def browse(url):
        try:
            pages.append((url, httpx.get(url, trust_env=False, timeout=None).text))
        finally:
            servers.get().should_exit = True

    monkeypatch.setattr(server, "make_server", remember)
    monkeypatch.setattr("webbrowser.open", browse)
    monkeypatch.setattr("gofish_app.commands.games.warm_up", lambda *_: pages.append("warmed up"))
    finished = gofish(verb, *["one.jsonl"] * (verb == "replay"), "--port", 0)
    first, (url, page) = pages
    assert first == "warmed up"
    assert url.startswith("http://127.0.0.1:")
    assert url in finished.out
    assert f"/static/js/{verb}.js" in page


def test_ctrl_c_closes_the_server_while_a_policy_thinks(gofish, user_folder, monkeypatch):
    write_records("one.jsonl", [bot_record(Rules())])
    thinkers = []

    def think(*_):
        thinkers.append(threading.current_thread())
        _thread.interrupt_main()
        released.wait()
        return []

    def browse(url):
        with contextlib.suppress(httpx.HTTPError):
            httpx.get(f"{url}api/records/1/differences?policy=hard", trust_env=False, timeout=None)

    released = threading.Event()
    monkeypatch.setattr(Review, "differences", think)
    monkeypatch.setattr("webbrowser.open", browse)
    monkeypatch.setattr(server, "_SECONDS_TO_STOP", 0.05)
    finished = gofish("replay", "one.jsonl", "--port", 0)
    holds_the_process = [thread.is_alive() and not thread.daemon for thread in thinkers]
    released.set()
    assert (finished.code, holds_the_process) == (0, [False])
