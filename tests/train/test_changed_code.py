"""A run knows its own code and its opponents by what they are, not by their names."""

import json
import shutil
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from unittest import mock

import pytest

from gofish_agents import evaluate, from_function, from_text
from gofish_env import Policy, Refusal
from gofish_train import load_config, train
from gofish_train.run.code_check import changed_settings, take_signatures
from gofish_train.run.folder import RunFolder
from gofish_train.run.stored import StoredRun
from gofish_train.sweep import run_sweep
from sweep_fixtures import TINY, train_in_this_process

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("user_folder", "no_pictures")]

STORED_RUN = Path(__file__).parent / "data" / "run_version_1"
SOURCE = """
import numpy as np
from torch import nn

def seen(views):  # a comment
    return np.hstack([views.hand, views.hand_sizes])

def paid(step):
    return +step.win_reward

def bot(observations, masks):
    return masks.argmax(axis=1)

class Net(nn.Module):
    def __init__(self, encoding, width):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(encoding.size, width), nn.Tanh(), nn.Dropout(0.0))
        self.head = nn.Linear(width, encoding.rules.num_actions + 1)
        nn.init.zeros_(self.head.weight)

    def forward(self, observations):
        both = self.head(self.body(observations))
        return both[:, 1:], both[:, 0]
"""
OWN = {"observation": "mine:seen", "reward": "mine:paid", "network": "mine:Net"}
FLIPPED = "+step", "-step"
REORDERED = "views.hand, views.hand_sizes", "views.hand_sizes, views.hand"


def write_code(*edit):
    Path("mine.py").write_text(SOURCE.replace(*edit) if edit else SOURCE)
    sys.modules.pop("mine", None)


@pytest.fixture(autouse=True)
def code(user_folder, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    write_code()


def tiny(**settings):
    return load_config(**TINY | settings)


quietly = partial(train, progress=False)


@pytest.mark.parametrize(
    ("edit", "changed"),
    [
        (("a comment", "another"), []),
        (FLIPPED, ["reward"]),
        (REORDERED, ["observation", "network"]),
        (("Tanh", "ReLU"), ["network"]),
        (("Dropout(0.0)", "Dropout(0.1)"), ["network"]),
        (("zeros_", "ones_"), ["network"]),
    ],
)
def test_edit_shows_in_the_signatures_and_a_comment_does_not(edit, changed):
    before = json.loads(json.dumps(take_signatures(tiny(**OWN))))
    write_code(*edit)
    assert changed_settings(before, take_signatures(tiny(**OWN))) == changed


def test_resuming_refuses_edited_code_unless_allowed_and_then_says_so(gofish):
    quietly(tiny(reward="mine:paid", opponents="mine:bot"), "run")
    resume = partial(gofish, "train", "--resume", "--out", "run", "--trust", "--steps", 256)
    write_code("argmax(axis=1)", "cumsum(axis=1).argmax(axis=1)")
    assert "a policy in opponents (mine:bot) has other weights, code" in resume().err
    write_code(*FLIPPED)
    assert 'the reward "mine:paid" gives other values' in resume().err
    assert json.loads(Path("run/report.json").read_text())["steps"] == 128
    assert "changed during the run: reward" in resume("--allow-changes").out
    assert resume().code == 0
    assert json.loads(Path("run/report.json").read_text())["changed"] == ["reward"]


def test_start_from_refuses_edited_code_but_takes_another_reward_and_other_rules():
    own = {"observation": "mine:seen", "reward": "mine:paid"}
    quietly(tiny(**own), "first")
    quietly(tiny(**own | {"reward": "win"}, start_from="first", must_hold=False), "second")
    for edit, setting in ((REORDERED, "observation"), (FLIPPED, "reward")):
        write_code(*edit)
        with pytest.raises(Refusal, match=f"the {setting} .* when first was trained"):
            quietly(tiny(**own, start_from="first"), "third")
    assert not Path("third").exists()
    quietly(tiny(**own, start_from="first"), "third", allow_changes=True)


@pytest.mark.parametrize("in_a_sweep", [False, True])
def test_replaced_opponent_file_is_refused_unless_allowed(monkeypatch, in_a_sweep):
    train_in_this_process(monkeypatch)
    config = tiny(ranks=3, suits=3, hand_size=2, opponents="rival.onnx")
    go_on = partial(quietly, config, "run", resume=True)
    if in_a_sweep:
        go_on = partial(run_sweep, {"a": config}, [0], "sweep")
    shutil.copy(STORED_RUN / "policy.onnx", "rival.onnx")
    go_on()
    shutil.copy(next(Path().glob("[rs]*/**/policy.onnx")), "rival.onnx")
    with pytest.raises(Refusal, match=r"a policy in opponents \(.*rival"):
        go_on()
    went_on = go_on(allow_changes=True)
    assert (went_on.entries[0] if in_a_sweep else went_on).changed == ("opponents",)


@pytest.mark.parametrize("setting", ["opponents", "evaluate_against"])
def test_a_stored_run_goes_on_with_the_new_master_only_on_request(setting):
    stored = StoredRun.read(RunFolder(STORED_RUN))
    config = stored.config.model_copy(update={setting: ("hard", "master")})
    check = partial(replace(stored, config=config).require_same, config, {}, (), "")
    with pytest.raises(Refusal, match=f"the master of release 0.1.0 in {setting}"):
        check(allow_changes=False)
    assert check(allow_changes=True) == [setting]


def test_sweep_never_averages_two_rewards_unasked(monkeypatch):
    started = train_in_this_process(monkeypatch)
    sweep = partial(run_sweep, {"a": tiny(reward="mine:paid")}, out="sweep")
    assert sweep([0]).entries[0].changed == ()
    Path("sweep/a/seed-0/checkpoint.pt").unlink()  # a finished run needs none
    write_code(*FLIPPED)
    for seeds in ([0], [0, 1]):
        with pytest.raises(Refusal, match='the reward "mine:paid" gives other values'):
            sweep(seeds)
    assert started == ["a/seed-0"]
    assert sweep([0, 1], allow_changes=True).to_json()["configs"][0]["changed"] == ["reward"]


@pytest.mark.filterwarnings("error:.*plays one batch at a time")
def test_every_command_that_trusts_a_changed_observation_can_allow_it(gofish):
    quietly(tiny(observation="mine:seen"), "run")
    evaluate("easy", "hard", tiny().rules, games=2, record="games.jsonl")
    write_code(*REORDERED)
    commands = [
        "eval run --games 2",
        "tournament run easy --games 2",
        "exploit run --steps 512 --games 2 --start nothing",
        "play run --terminal",
        "replay games.jsonl --coach run --terminal",
    ]
    for command in commands:
        assert "--allow-changes" in gofish(*command.split(), "--trust").err
        with mock.patch("builtins.input", side_effect=EOFError):
            assert gofish(*command.split(), "--trust", "--allow-changes").code == 0


def test_two_policies_of_one_name_are_not_scored_as_one():
    first = from_function(lambda _, masks: masks.argmax(axis=1), name="mine")
    last = from_function(lambda _, masks: masks.cumsum(axis=1).argmax(axis=1), name="mine")
    with pytest.raises(Refusal, match='called "mine", and so is another'):
        quietly(tiny(evaluate_against=[first, last]), "run")
    with pytest.raises(Refusal, match='called "mine", and so is another'):
        run_sweep({"a": tiny(evaluate_against=first), "b": tiny(evaluate_against=last)}, [0], "s")


def test_a_bot_that_play_has_changed_is_the_same_in_a_sweeps_worker(monkeypatch):
    class Tallying(Policy):
        calls = 0

        def act_batch(self, views, rng):
            self.calls += 1
            return views.action_mask.argmax(axis=1)

    train_in_this_process(monkeypatch)
    sweep = partial(run_sweep, {"a": tiny(opponents=Tallying())}, out="sweep", progress=False)
    assert sweep([0]).entries[0].changed == sweep([0, 1]).entries[0].changed == ()


@pytest.mark.parametrize("model", [None, "small"])
def test_a_text_opponent_goes_on_only_under_its_stated_model(model):
    def go_on(model, steps):
        rival = from_text(lambda prompt: "", 1, retries=0, model=model)
        return quietly(tiny(opponents=rival, steps=steps), "run", resume=True)

    go_on(model, 128)
    with pytest.raises(Refusal, match="has other weights" if model else "nothing was stored"):
        go_on("large", 256)
    if model:
        assert go_on(model, 256).changed == ()
