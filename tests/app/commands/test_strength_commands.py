import json

import pytest

from gofish_agents.solving.exact import best_response
from gofish_env import Rules

SMALL = ("--ranks", 3, "--suits", 3, "--hand-size", 2)


def test_tournament_prints_the_grids_and_writes_the_files(gofish, user_folder):
    (user_folder / "mine.py").write_text("from gofish_agents import load\nbot = load('hard')")
    limit = ("--limit", "mine:bot=2e2")
    run = gofish("tournament", "random", "mine:bot", "medium", "--games", 400, *limit)
    assert run.code == 0
    assert "200 to 400 games a pairing" in " ".join(run.out.split())
    assert "games for ±1" in run.out
    assert {path.name for path in (user_folder / "tournament").iterdir()} == {
        "tournament.json",
        "ratings.csv",
        "results.csv",
        "differences.csv",
        "heat_map.png",
    }


def test_tournament_prints_the_json_that_it_writes(gofish, tmp_path):
    options = ("--players", 3, "--games", 300, "--against", "easy", "--out", tmp_path, "--json")
    report = json.loads(gofish("tournament", "random", "hard", *options).out)
    assert report == json.loads((tmp_path / "tournament.json").read_text())
    [gap] = report["differences"]
    assert (gap["first"], gap["second"], gap["second_against"]) == ("hard", "random", "easy")
    assert gap["low"] > 0


def test_exploit_is_exact_on_a_small_deck(gofish):
    best = best_response("random", Rules(ranks=3, suits=3, hand_size=2))
    assert f"exactly {best.win_share:.2%}" in gofish("exploit", "random", *SMALL).out
    report = json.loads(gofish("exploit", "random", *SMALL, "--json").out)
    assert (report["method"], report["exploitability"]) == ("exact", best.exploitability)


@pytest.mark.slow
def test_exploit_with_steps_trains_a_responder(gofish, user_folder):
    run = gofish("exploit", "random", *SMALL, "--steps", 1000, "--games", 500, "--json")
    report = json.loads(run.out)
    assert (report["method"], report["steps"], report["games"]) == ("trained", 16_384, 500)
    assert report["lower_bound"] == max(report["low"] - 0.5, 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("exploit", "hard"), "3 ranks x 4 suits. For a lower bound instead, add --steps"),
        (("exploit", "hard", *SMALL, "--players", 3), "What fits: 2 players"),
        (("exploit", "hard", *SMALL, "--out", "kept"), "so add --steps"),
        (("exploit", "hard", "--steps", 1, "--resume"), "say which responders to resume"),
        (("exploit", "hrad"), 'Did you mean "hard"'),
        (("tournament", "hard"), "2 to 24 policies"),
        (("tournament", "hard", "easy", "--limit", "hard"), "POLICY=GAMES"),
        (("tournament", "hard", "easy", "--precision", 0.5), "0.01 for one point"),
        (("tournament", "hard", "easy", "--out", "notes.txt/results"), "cannot write"),
    ],
)
def test_bad_input_gets_one_line_and_writes_nothing(gofish, user_folder, arguments, message):
    (user_folder / "notes.txt").touch()
    run = gofish(*arguments)
    assert (run.code, run.out, run.err.count("\n")) == (2, "", 1)
    assert message in run.err
    assert [path.name for path in user_folder.iterdir()] == ["notes.txt"]
