import json
import re
import shlex

import pytest
from PIL import Image

from gofish_agents import evaluate, read_records, write_records
from gofish_app.table.names import display_names
from gofish_env import Rules
from tables import bot_record

pytestmark = pytest.mark.usefixtures("user_folder")


def test_mixed_table_is_scored_recorded_resumed_and_analysed(gofish):
    match = ("eval", "tips", "--table", "hard,medium", "--games", 6, "--record", "games.jsonl")
    report = json.loads(gofish(*match, "--adjust", "--json").out)
    [result] = report["results"]
    assert report["rules"]["players"] == 3
    assert set(result["adjusted"]) == {"win_share", "low", "high"}
    assert [each["policy"] for each in result["table"]] == ["tips", "hard", "medium"]
    again = gofish(*match, "--adjust", "--resume").out
    assert all(f"{each['adjusted']['win_share']:.1%} ±" in again for each in result["table"])
    analysis = json.loads(gofish("analyse", "games.jsonl", "--rated-games", 0, "--json").out)
    shares = {
        p["player"]: p["figures"]["win_share"]["value"] for p in analysis["analyses"][0]["players"]
    }
    assert shares == {each["policy"]: pytest.approx(each["win_share"]) for each in result["table"]}


def test_plain_json_has_no_new_key(gofish):
    [result] = json.loads(gofish("eval", "hard", "--games", 2, "--json").out)["results"]
    assert not {"adjusted", "table", "stand_ins"} & result.keys()


def test_tournament_writes_adjusted_columns(gofish, user_folder):
    assert (
        "Adjusted win share" in gofish("tournament", "hard", "easy", "--games", 4, "--adjust").out
    )
    for name, column in [("results", "adjusted_win_share"), ("differences", "adjusted_difference")]:
        assert column in (user_folder / f"tournament/{name}.csv").read_text()


def test_analysis_keeps_names_as_text(gofish):
    names = ["[red]_$\\frac$", "\x1b[2Jb"]
    write_records("my games.jsonl", [bot_record(Rules(), seed, "random", names) for seed in (0, 1)])
    options = ("--player", names[0], "--adjust", "--picture", "a/b.png", "--rated-games", 1)
    run = gofish("analyse", "my games.jsonl", *options)
    assert run.code == 0
    assert all(
        words in run.out for words in (names[0], "adjusted for luck", "sure hits passed over")
    )
    assert "\x1b" not in run.out + gofish("analyse", "my games.jsonl", "--player", "c").err
    assert Image.open("a/b.png").height > 1000


@pytest.mark.parametrize("rules", [Rules(ranks=8), Rules(players=3, ranks=7, hand_size=4)], ids=str)
def test_the_replay_gives_every_listed_ask_the_same_cost_and_better_ask(gofish, monkeypatch, rules):
    evaluate("medium", "hard", rules, 6, record="my games.jsonl")
    out = gofish("analyse", "my games.jsonl", "--player", "medium", "--rated-games", 3).out
    ask = r"(\w+) from seat (\d)"
    listed = re.findall(rf"^ +(\d+) +(\d+) +(\d+) +{ask} +{ask}", out, re.MULTILINE)
    assert len(listed) > 4
    printed = shlex.split(out.split("To see the first: gofish")[1])
    others = [("replay", "my games.jsonl", "--game", e[0], "--ask", e[1]) for e in listed[1:]]
    monkeypatch.setattr("builtins.input", lambda *_: "quit")
    for command, (game, _, cost, *_, rank, seat) in zip([printed, *others], listed, strict=True):
        name = display_names(read_records("my games.jsonl")[int(game) - 1].players)[int(seat)]
        shown = " ".join(gofish(*command, "--terminal").out.split())
        assert f"view: ask {name} for {rank}, for {cost} percentage point" in shown
        assert "agrees" not in shown


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("analyse missing.jsonl", "missing.jsonl"),
        ("analyse one.jsonl --player hrad", "The records have: medium"),
        ("analyse one.jsonl --picture a.gif", ".png, .svg, .pdf"),
        ("eval hard --table easy,tips --players 4", "needs 3 opponents"),
        ("eval hard --table easy --against easy", "not both"),
        ("eval hard --table ,", "1 to 9 opponents"),
        ("eval hard --resume", "--record"),
        ("eval hard --record one.jsonl --resume", "game 1 of one.jsonl is not of this match"),
        ("replay one.jsonl --player hard", "Game 1 has: medium"),
        ("replay one.jsonl --ask 999", "the ask must be"),
    ],
)
def test_bad_input_gets_one_line(gofish, line, message):
    write_records("one.jsonl", [bot_record(Rules())])
    run = gofish(*line.split())
    assert (run.code, run.out, run.err.count("\n")) == (2, "", 1)
    assert message in run.err
