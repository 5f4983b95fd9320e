import json
from pathlib import Path
from unittest import mock

import onnx
import pytest

from gofish_agents import best_response, evaluate, load
from gofish_agents.neural.policy_file import open_policy
from gofish_env import Refusal, Rules
from gofish_env.signatures import played_positions
from gofish_train import load_config, train_responder
from gofish_train.starts import read_starts, start_of
from gofish_train.trainer import Trainer

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("user_folder", "no_pictures")]

VERSION_1 = Path(__file__).parent / "data/run_version_1"


@pytest.mark.parametrize(
    ("name", "rules"),
    [
        ("master", Rules()),
        ("master", Rules(players=4)),
        ("expert", Rules(players=3)),
        (VERSION_1, None),
    ],
    ids=str,
)
def test_a_responder_can_start_as_the_target_itself(name, rules):
    target = load(name, play="sample")
    rules = rules or target.rules
    settings = {**vars(rules), "critic": "hands", "parallel_games": 2, "rollout_steps": 4}
    config, starts = read_starts(load_config(**settings, start_from=target, steps=8), False)
    learner = Trainer(config, [target])
    learner.start_from(starts)
    learner.train_iteration(lambda steps: None)  # one update, in which only the critic learns
    copy, views = learner.policy("copy"), played_positions(rules)
    assert copy.probabilities(views) == pytest.approx(target.probabilities(views), abs=1e-3)


def test_a_network_that_only_looks_shared_is_played_as_it_is():
    model = onnx.load_model_from_string(load(VERSION_1).model)
    next(node for node in model.graph.node if node.op_type == "Relu").op_type = "Tanh"
    target = open_policy(model.SerializeToString(), "altered")
    assert start_of(target, target.rules) is None
    assert not target.plays_in_place


def test_the_better_responder_is_chosen_on_other_deals_than_it_is_scored_on(gofish):
    report = json.loads(
        gofish("exploit", VERSION_1, "--steps", 20_000, "--games", 2000, "--json").out
    )
    assert report["trials"].keys() == {"nothing", "target"}
    assert report["start"] == max(report["trials"], key=report["trials"].get)
    assert report["win_share"] != report["trials"][report["start"]]
    assert Path(report["run"]) == Path("runs/responders-1", f"from-{report['start']}")
    assert evaluate(report["run"], VERSION_1, games=2000).win_share == report["win_share"]


def test_a_stopped_responder_is_an_ordinary_run_that_goes_on(gofish):
    command = ("exploit", "easy", "--ranks", 3, "--hand-size", 2, "--steps", 1, "--games", 200)
    with mock.patch.object(Trainer, "train_iteration", side_effect=KeyboardInterrupt):
        assert "--resume --out kept" in gofish(*command, "--out", "kept").err
    assert gofish("train", "--resume", "--out", "kept/from-nothing").code == 0
    assert "already holds a run" in gofish(*command, "--out", "kept").err
    with mock.patch.object(Trainer, "train_iteration", side_effect=AssertionError):
        assert "kept/from-nothing" in gofish(*command, "--out", "kept", "--resume").out
    other = gofish("exploit", "hard", *command[2:], "--out", "kept", "--resume")
    assert "was trained with opponents = ('easy',)" in other.err


def test_a_responder_finds_most_of_what_can_be_found():
    rules = Rules(ranks=3, suits=3, hand_size=2)
    found = train_responder("tips", rules, steps=100_000, games=100_000, progress=False)
    assert found.win_share - 0.5 > 0.8 * best_response("tips", rules).exploitability


def test_a_bot_has_no_weights_to_start_from():
    with pytest.raises(Refusal, match="only if that is a shared network"):
        train_responder("hard", start="target")


def test_a_target_may_have_a_bots_name_and_the_steps_told_are_those_trained(gofish, user_folder):
    (user_folder / "bots.py").write_text(
        "from gofish_agents import from_function\n"
        "mine = from_function(lambda _, masks: masks.argmax(axis=1), name='hard')"
    )
    deck = ["--ranks", 3, "--suits", 3, "--hand-size", 2]
    done = gofish("exploit", "bots:mine", *deck, "--steps", 1, "--games", 10)
    assert done.out.startswith("After 16,384 steps")
