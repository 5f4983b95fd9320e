import json
import subprocess
import sys

import pytest

from gofish_agents import evaluate
from gofish_agents.records import read_records
from gofish_env import Rules, __version__
from onnx_models import save_most_held

pytestmark = pytest.mark.usefixtures("user_folder")


def test_json_is_one_object_with_the_arenas_result(gofish):
    done = gofish(
        "eval", "hard", "--against", "easy, tips,", "--players", 3, "--games", 90, "--json"
    )
    printed = json.loads(done.out)
    assert (printed["policy"], printed["seed"], printed["rules"]) == ("hard", 0, vars(Rules(3)))
    keys = ["against", "games", "win_share", "low", "high", "mean_books", "truncated"]
    keys += ["resumed_games", "fingerprints"]
    assert printed["version"] == __version__
    results = [evaluate("hard", against, Rules(3), games=90) for against in ("easy", "tips")]
    assert printed["results"] == [{key: getattr(r, key) for key in keys} for r in results]


def test_grid_shows_the_share_and_leaves_names_as_text(gofish):
    save_most_held("[bold].onnx", Rules())
    done = gofish("eval", "[bold].onnx", "--against", "[bold].onnx", "--games", 100, "--seed", 3)
    result = evaluate("[bold].onnx", "[bold].onnx", games=100, seed=3)
    assert done.out.count("[bold].onnx") == 2
    assert f"{result.low:.1%} - {result.high:.1%}" in done.out


def test_rules_come_from_the_policy_file_and_then_the_flags(gofish):
    rules = Rules.preset("draw_five", players=3, ranks=8)
    save_most_held("run/policy.onnx", rules)
    done = gofish("eval", "run", "--games", 3, "--max-asks", 50, "--play", "sample", "--json")
    printed = json.loads(done.out)
    assert (printed["policy"], printed["rules"]) == ("run (sample)", vars(rules) | {"max_asks": 50})


def test_record_saves_the_games_against_every_opponent(gofish):
    done = gofish("eval", "hard", "--against", "easy,tips", "--games", 2, "--record", "a/b.jsonl")
    assert done.code == 0
    assert [record.players for record in read_records("a/b.jsonl")] == [
        ("hard", "easy"),
        ("easy", "hard"),
        ("hard", "tips"),
        ("tips", "hard"),
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("hrad", 'no policy named "hrad". Did you mean "hard"?'),
        ("hard --against easy,meduim", 'Did you mean "medium"?'),
        ("hard --against ,", "name at least one policy"),
        ("hard --players 11", "players must be a whole number from 2 to 10, not 11"),
        ("hard --preset clasic", 'Did you mean "classic"?'),
        ("hard --ranks 3", "the largest hand_size that fits is 6"),
        ("hard --games 0", "games must be"),
        ("hard --seed -1", "seed must be"),
        ("hard --play greedy", "only a network"),
        ("hard --record .", "is a folder"),
        ("hard --record damaged.onnx/games.jsonl", "damaged.onnx"),
        ("missing.onnx", "no policy file or run folder"),
        ("damaged.onnx", "damaged or is not an ONNX model"),
        ("three.onnx --players 2", "was made for (classic, 3 players)"),
        ("three.onnx --players 10", "was made for (classic, 3 players)"),
        ("three.onnx --preset draw_five", "cannot play (draw_five, 3 players)"),
        ("three.onnx --play best", "Choose from: greedy, sample"),
        ("cheats:always_aces", 'policy "cheats:always_aces" broke the rules'),
    ],
)
def test_bad_input_gets_one_line_and_changes_no_file(gofish, user_folder, arguments, message):
    save_most_held("three.onnx", Rules(3))
    (user_folder / "damaged.onnx").write_bytes(b"\x08\x07 not a model")
    (user_folder / "cheats.py").write_text("def always_aces(_, masks): return [0] * len(masks)")
    before = {path: path.read_bytes() for path in user_folder.glob("*.*")}
    done = gofish("eval", *arguments.split())
    assert (done.code, done.out, len(done.err.splitlines())) == (2, "", 1)
    assert done.err.startswith("error: ")
    assert message in done.err
    assert {path: path.read_bytes() for path in user_folder.glob("*.*")} == before


@pytest.mark.parametrize("arguments", ["", "hard --games many", "hard --game 5"])
def test_bad_usage_is_explained(gofish, arguments):
    done = gofish("eval", *arguments.split())
    assert done.code == 2
    assert "Usage: gofish eval" in done.err


def test_network_is_scored_in_a_fresh_process_without_torch():
    save_most_held("policy.onnx", Rules())
    without_torch = "import sys; sys.modules['torch'] = sys.modules['onnx'] = None"
    script = f"{without_torch}; from gofish_app.cli import main; main()"
    arguments = ["eval", "policy.onnx", "--games", "10", "--json"]
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["results"][0]["games"] == 10
