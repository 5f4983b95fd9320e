import json
import pickle
import shutil
import sys
import zipfile

import pytest
from gymnasium.wrappers import NormalizeObservation
from sb3_contrib import QRDQN, TRPO, MaskablePPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

from gofish_agents import evaluate, load
from gofish_env import Encoding, Rules
from onnx_models import save_most_held
from playing import ROOT
from sb3_models import (
    RULE_FLAGS,
    RULES,
    AsItself,
    assert_asks_alike,
    batch_env,
    every_seat_env,
    model_on,
    single_env,
)

pytestmark = pytest.mark.slow


@pytest.fixture
def export(gofish, user_folder):
    return lambda *flags: gofish("export", "model.zip", "policy.onnx", *RULE_FLAGS, *flags)


def saved(env, *arguments, **settings):
    model = model_on(env, *arguments, **settings)
    model.save("model.zip")
    return model


def refusal(finished):
    assert (finished.code, finished.out) == (2, "")
    return finished.err.splitlines()[-1]


@pytest.mark.parametrize("algorithm", [PPO, A2C, TRPO, DQN, QRDQN])
def test_algorithm_and_observation_are_found(export, algorithm):
    model = saved(batch_env(observation="belief"), algorithm, 64)
    finished = export()
    assert f"{algorithm.__name__} on --observation belief" in finished.out
    assert "does not record its wrappers" in finished.out
    assert "Opening model.zip runs the pickles" in finished.err
    assert_asks_alike(load("policy.onnx"), model)


def test_zip_of_pettingzoos_tutorial_needs_no_flags(gofish, user_folder):
    model = saved(every_seat_env(), MaskablePPO, 16)
    assert "gofish export MODEL.zip POLICY.onnx" in refusal(gofish("eval", "model.zip"))
    assert gofish("export", "model.zip", "policy.onnx").code == 0
    assert load("policy.onnx").encoding == Encoding(Rules())
    assert_asks_alike(load("policy.onnx"), model)


def test_released_zip_brings_its_own_rules(gofish, user_folder):
    stored = ROOT / "tests" / "released" / "data" / "shared_policy.zip"
    assert gofish("export", stored, "policy.onnx", "--players", 3, "--play", "sample").code == 0
    policy = load("policy.onnx")
    assert (policy.encoding, policy.play) == (Encoding(RULES), "sample")
    assert_asks_alike(policy, MaskablePPO.load(stored))
    assert "has 10 actions" in refusal(gofish("export", stored, "other.onnx", "--players", 2))
    assert "stays" in refusal(gofish("export", stored, "other.onnx", "--preset", "draw_five"))


def test_earlier_policy_is_set_aside_and_no_other_file_replaced(
    export, gofish, user_folder, caplog
):
    saved(batch_env(observation="belief"))
    earlier = save_most_held(user_folder / "policy.onnx", RULES).read_bytes()
    assert export("--players", 2).code == 2
    assert not list(user_folder.glob("earlier*"))
    assert export().code == 0
    assert "kept as earlier-1.policy.onnx" in caplog.text
    assert (user_folder / "earlier-1.policy.onnx").read_bytes() == earlier
    assert load("policy.onnx").encoding.name == "belief"
    shutil.copytree(ROOT / "tests/train/data/run_version_1", "run")
    assert "a training run" in refusal(gofish("export", "model.zip", "run/policy.onnx"))
    (user_folder / "policy.onnx").write_text("notes")
    assert "is not a policy file" in refusal(export())


def test_normalized_zip_needs_its_statistics(export, user_folder):
    env = VecNormalize(batch_env(observation="hand"))
    model = saved(env, steps=64)
    env.save("stats.pkl")
    assert "--normalize STATS.pkl" in refusal(export())
    assert not (user_folder / "policy.onnx").exists()
    assert export("--normalize", "stats.pkl").code == 0
    assert_asks_alike(load("policy.onnx"), model, env.normalize_obs)


def test_zip_that_shows_another_wrapper_is_refused(export):
    saved(NormalizeObservation(single_env(observation="hand")), PPO, 16)
    assert "No other wrapper's change can be exported" in refusal(export("--observation", "hand"))
    saved(VecFrameStack(batch_env(observation="hand"), 3))
    assert "Stacked frames" in refusal(export())


def test_history_length_is_found_and_a_wrong_size_is_explained(export):
    saved(batch_env(observation="history", history_length=7))
    for flags in [("--observation", "memory"), ("--history-length", 8)]:
        assert "--observation history --history-length 7" in refusal(export(*flags))
    assert "has 10 actions" in refusal(export("--players", 2))
    assert export("--observation", "history").code == 0
    assert load("policy.onnx").encoding == Encoding(RULES, "history", 7)


def test_observation_is_asked_for_where_several_fit(export):
    saved(batch_env())  # on this deck, memory is as long as a history of three asks
    assert "give --observation memory or --observation history" in refusal(export())
    assert "needs --observation memory or" in refusal(export("--history-length", 8))
    assert export("--observation", "memory").code == 0


FORGETFUL = """
import numpy as np
def last_four(views):
    asks = views.recent_asks(4)
    return np.hstack([views.hand, asks["rank"], asks["seat"], asks["target"], views.hand_sizes])
def as_long_as_hand(views):
    return np.tile(views.hand, 5)[:, :24]
"""


@pytest.mark.parametrize("normalized", [False, True])
def test_model_of_an_own_observation_scores_as_a_file_what_it_scores_itself(
    export, gofish, user_folder, normalized
):
    (user_folder / "mine.py").write_text(FORGETFUL)
    env = VecNormalize(batch_env(observation="mine:last_four"), norm_obs=normalized)
    model = saved(env, steps=64)
    env.save("stats.pkl")
    assert "--normalize STATS.pkl" in refusal(export("--observation", "mine:last_four"))
    assert "--trust" in export("--observation", "mine:last_four", "--normalize", "stats.pkl").out
    scored = gofish("eval", "policy.onnx", "--against", "easy", "--games", 300, "--trust", "--json")
    itself = evaluate(AsItself(model, env.encoding, env.normalize_obs), "easy", RULES, games=300)
    assert json.loads(scored.out)["results"][0]["win_share"] == pytest.approx(itself.win_share)


def test_own_observation_is_not_taken_for_a_built_in_one_of_its_size(export, user_folder):
    (user_folder / "mine.py").write_text(FORGETFUL)
    env = batch_env(observation="mine:as_long_as_hand")
    assert env.encoding.size == Encoding(RULES, "hand").size
    saved(env)
    assert "--observation MODULE:FUNCTION" in refusal(export())
    assert "mine:last_four has 20" in refusal(export("--observation", "mine:last_four"))


def test_files_that_are_not_a_model_are_named(export, gofish, user_folder):
    assert "there is no file model.zip" in refusal(export())
    (user_folder / "model.zip").write_text("a policy")
    assert "Did you mean model.zip?" in refusal(gofish("export", "model", "policy.onnx"))
    assert "must end in .onnx" in refusal(gofish("export", "policy.onnx", "model.zip"))
    assert "not a zip file" in refusal(export())
    with zipfile.ZipFile("model.zip", "w") as archive:
        archive.writestr("notes.txt", "")
    assert "not one that an SB3 model's save() wrote" in refusal(export())
    saved(batch_env())
    (user_folder / "stats.pkl").write_bytes(pickle.dumps([0.5]))
    assert "stats.pkl holds a list" in refusal(export("--normalize", "stats.pkl"))
    assert "cannot open model.zip as statistics" in refusal(export("--normalize", "model.zip"))


def test_module_that_a_zip_needs_is_named(export, user_folder):
    source = "from stable_baselines3.common.torch_layers import FlattenExtractor\n"
    (user_folder / "my_net.py").write_text(source + "class Mine(FlattenExtractor): pass\n")
    sys.path.append(str(user_folder))
    saved(batch_env(), features_extractor_class=__import__("my_net").Mine)
    sys.path.pop()
    del sys.modules["my_net"]
    assert 'needs the module "my_net"' in refusal(export())


def test_missing_extra_is_named(export, user_folder, monkeypatch):
    (user_folder / "model.zip").touch()
    monkeypatch.setitem(sys.modules, "gofish_train.export", None)
    assert 'needs the "train" extra' in refusal(export())


def test_help_warns_of_pickles_and_wrappers(gofish):
    text = " ".join(gofish("export", "--help").out.split())
    assert "runs the pickles" in text
    assert "neither its rules nor its wrappers" in text
