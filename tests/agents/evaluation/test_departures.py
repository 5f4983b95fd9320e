"""A result says how its run left the protocol."""

import json
import shutil
import sys

import pytest

from gofish_agents import benchmark, load
from gofish_agents.evaluation import suite
from gofish_agents.evaluation.departures import UNKNOWN, departures
from gofish_env import TASKS
from gofish_env.tasks import LARGE_BUDGET
from gofish_train import load_config
from onnx_models import save_most_held
from playing import ROOT

PLAY, OLD, ADAPT = (TASKS[f"GoFish{name}-v0"] for name in ("Play3", "MemoryEasy", "Adapt"))


@pytest.fixture
def run(user_folder):
    def make(on=PLAY, **settings):
        (folder := user_folder / "run").mkdir(exist_ok=True)
        config = load_config(**{"task": on.id} | settings)
        (folder / "config.toml").write_text(config.to_toml())
        save_most_held("plain.onnx", on.rules, "hand")
        shutil.copy("plain.onnx", folder / "policy.onnx")
        return folder

    return make


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
def test_run_that_keeps_to_its_task_has_none(run, task):
    assert departures(load(run(task, reward="win", seed=3, learning_rate=0.1)), task) == ()


@pytest.mark.parametrize(
    ("task", "settings", "words"),
    [
        (PLAY, {"task": "GoFishPlay2-v0", "players": 3}, ["the task GoFishPlay2-v0"]),
        (PLAY, {"task": None, "players": 3, "opponents": "hard,hard", "steps": 100}, []),
        (PLAY, {"hand_size": 4}, ["other rules"]),
        (PLAY, {"tables": [{"players": 3}, {"players": 2}]}, ["other rules"]),
        (PLAY, {"observation": "memory"}, ['observation = "memory"']),
        (PLAY, {"series": 2}, ["series = 2"]),
        (PLAY, {"opponents": "hard,self"}, ['opponents = "hard,self"']),
        (PLAY, {"league_share": 0.5}, ["league"]),
        (PLAY, {"start_from": "master"}, ['start_from = "master"']),
        (PLAY, {"critic": "hands"}, ["every hand"]),
        (PLAY, {"reward": "never_imported:pay"}, ["never_imported:pay"]),
        (PLAY, {"steps": PLAY.steps + 1}, ["within the larger"]),
        (PLAY, {"steps": PLAY.steps * LARGE_BUDGET}, ["within the larger"]),
        (PLAY, {"steps": PLAY.steps * LARGE_BUDGET + 1}, ["over the larger"]),
        (PLAY, {"network": "gru"}, []),
        (OLD, {"network": "gru"}, ["hand-written memory"]),
        (OLD, {"history_length": 8}, ["history_length = 8"]),
        (OLD, {"observation": "belief"}, ["observation =", "hand-written memory"]),
        (OLD, {"observation": "never_imported:see"}, ["observation =", "hand-written memory"]),
        (ADAPT, {"adapt_opponents": True}, ["reweighted"]),
        (ADAPT, {"evaluate_against": "hard,population-test"}, ["in evaluate_against"]),
        (ADAPT, {"opponents": "pupil-v1=1+hard=1"}, ["opponents =", "held-out"]),
    ],
)
def test_each_departure_is_named(run, task, settings, words):
    found = departures(load(run(task, **settings)), task)
    assert len(found) == len(words), found
    assert all(part in each for part, each in zip(words, found, strict=True))
    assert "never_imported" not in sys.modules


def test_the_runs_other_files_tell_what_its_config_cannot(run):
    folder = run(network="never_imported:Net")
    (folder / "report.json").write_text(json.dumps({"steps": PLAY.steps + 1000}))
    assert departures(load(folder), PLAY) == ()
    (folder / "report.json").write_text(
        json.dumps({"steps": 2 * PLAY.steps, "changed": ["network"]})
    )
    (folder / "progress.csv").write_bytes(b"steps,auxiliary_loss\r\n1,0.5\r\n")
    changed, steps, loss = departures(load(folder), PLAY)
    assert "changed" in changed
    assert f"{2 * PLAY.steps:,} steps" in steps
    assert "auxiliary_loss" in loss


def test_kept_policy_has_its_own_steps(run):
    (kept := run(steps=4 * PLAY.steps) / "policies").mkdir()
    for steps, count in [(PLAY.steps, 0), (2 * PLAY.steps, 1)]:
        assert (
            len(departures(load(shutil.copy("plain.onnx", kept / f"{steps}.onnx")), PLAY)) == count
        )


def test_policy_without_a_config_does_not_look_clean(run):
    folder = run()
    earlier = load(folder)
    assert departures(load(folder / "policy.onnx"), PLAY) == ()
    for stranger in ("hard", "plain.onnx", shutil.copy("plain.onnx", folder / "other.onnx")):
        assert departures(load(stranger), PLAY) == (UNKNOWN,)
    shutil.copy(save_most_held("new.onnx", PLAY.rules), folder / "policy.onnx")
    assert departures(earlier, PLAY) == (UNKNOWN,)
    text = (folder / "config.toml").read_text()
    for damaged in (
        "[tool]\nname = 1",
        "= ?",
        text.replace("players = 3", 'players = "x"'),
        text.replace('task = "', "task = 1 # "),
    ):
        (folder / "config.toml").write_text(damaged)
        assert departures(load(folder), PLAY) == (UNKNOWN,)


def test_run_of_the_first_release_is_read():
    found = departures(load(ROOT / "tests/train/data/run_version_1"), TASKS["GoFishPlay2-v0"])
    assert len(found) == 3


def test_they_are_printed_and_in_the_json(run, monkeypatch):
    monkeypatch.setattr(suite, "GAMES", 30)
    results = benchmark([run(critic="hands"), "hard"], PLAY.id)
    listed = [each["departures"] for each in results.to_json()["results"]]
    assert listed == [['its critic saw every hand (critic = "hands")'], [UNKNOWN]]
    assert all(f"Departure: {each[0]}. For " in repr(results) for each in listed)
