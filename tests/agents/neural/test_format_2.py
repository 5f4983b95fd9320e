"""Policy files with a state, or made for a user's own observation."""

import json
import pickle
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from gofish_agents import evaluate, load, save_onnx
from gofish_agents.neural.policy_file import open_policy
from gofish_env import Game, RecurrentPolicy, Refusal, Rules, Views
from onnx_models import linear_model, save_counting, save_most_held

DATA = Path(__file__).parent / "data"
RULES = Rules()
MODULE = """
import numpy as np

def last_four(views):
    return np.hstack([views.hand, views.recent_asks(4)["rank"]])
"""


def about(path):
    return json.loads(onnx.load(path).metadata_props[0].value)


@pytest.fixture
def own_file(user_folder):
    (user_folder / "seen.py").write_text(MODULE)
    save_onnx(linear_model(np.eye(17, 13)), "own.onnx", rules=RULES, observation="seen:last_four")
    del sys.modules["seen"]
    return "own.onnx"


@pytest.fixture
def most_held_share(tmp_path):
    return evaluate(save_most_held(tmp_path / "plain.onnx", RULES), games=100).win_share


def test_file_with_a_state_is_a_recurrent_policy(tmp_path, most_held_share):
    path = save_counting(tmp_path / "counting.onnx", RULES)
    policy = pickle.loads(pickle.dumps(load(path, play="sample")))
    assert isinstance(policy, RecurrentPolicy)
    assert policy.play == "sample"
    views = Views.stack([Game(seed=0).view(0)] * 300)
    state = policy.initial_state(300) + np.arange(300)[:, np.newaxis]
    assert (policy.act_with_state(views, state, np.random.default_rng(0))[1] == state + 1).all()
    assert np.allclose(policy.probabilities_with_state(views, state).sum(axis=1), 1)
    with pytest.raises(Refusal, match=r"state of shape \(300, 2\)"):
        policy.probabilities_with_state(views, state[:5])
    assert evaluate(path, games=100).win_share == most_held_share


def test_stored_files_of_version_2_open(most_held_share):
    for name, observation in [("state", None), ("own_observation", lambda views: views.hand)]:
        path = DATA / f"policy_v2_{name}.onnx"
        assert about(path)["format_version"] == 2
        assert evaluate(load(path, observation=observation), games=100).win_share == most_held_share


def test_edited_observation_is_refused_unless_changes_are_allowed(own_file, user_folder):
    def edit(old, new):
        (user_folder / "seen.py").write_text(MODULE.replace(old, new))
        sys.modules.pop("seen", None)

    edit("import numpy as np", "import numpy as np  # a comment")
    checked = pickle.dumps(load(own_file, trust=True))
    edit("views.hand", "views.hand[:, ::-1]")
    for attempt in (
        lambda: load(own_file, trust=True),
        lambda: load(own_file, observation="seen:last_four"),
        lambda: pickle.loads(checked),
    ):
        with pytest.raises(Refusal, match=r"now gives other values.*--allow-changes"):
            attempt()
    allowed = open_policy(Path(own_file), "own", trust=True, allow_changes=True)
    assert pickle.loads(pickle.dumps(allowed)).encoding.size == 17


def test_new_files_have_the_newest_version(tmp_path):
    assert about(save_most_held(tmp_path / "new.onnx", RULES))["format_version"] == 3


def test_state_without_a_next_state_is_refused(tmp_path):
    model = onnx.load(save_counting(tmp_path / "counting.onnx", RULES))
    del model.graph.output[1]
    with pytest.raises(Refusal, match="second output must be the next state"):
        save_onnx(model, tmp_path / "bad.onnx", rules=RULES, observation="since_last")
    model.graph.input.append(onnx.helper.make_tensor_value_info("cell", 1, ["batch", 2]))
    with pytest.raises(Refusal, match="Join an LSTM's two tensors"):
        save_onnx(model, tmp_path / "bad.onnx", rules=RULES, observation="since_last")


@pytest.mark.slow
def test_own_observation_is_imported_only_when_asked(own_file, gofish, most_held_share):
    refused = gofish("eval", own_file)
    assert refused.code == 2
    assert '"seen:last_four"' in refused.err
    assert "--trust" in refused.err
    assert "seen" not in sys.modules
    for flags in (["--trust"], ["--observation", "seen:last_four"]):
        printed = gofish("eval", own_file, "--games", 100, "--json", *flags).out
        assert json.loads(printed)["results"][0]["win_share"] == most_held_share
    assert gofish("tournament", own_file, "easy", "--games", 10, "--trust").code == 0
    policy = pickle.loads(pickle.dumps(load(own_file, trust=True, play="sample")))
    assert policy.encoding.size == 17


@pytest.mark.parametrize("version", [1, 2])
def test_file_cannot_pass_an_import_off_as_a_built_in(own_file, version):
    model, stored = onnx.load(own_file), about(own_file)
    del stored["observation_size"]
    onnx.helper.set_model_props(model, {"gofish": json.dumps(stored | {"format_version": version})})
    onnx.save(model, own_file)
    with pytest.raises(Refusal, match="damaged metadata: no observation named"):
        load(own_file)
    assert "seen" not in sys.modules


def test_observation_that_does_not_fit_the_file_is_refused(own_file):
    with pytest.raises(Refusal, match=r'17 values of "seen:last_four".* now gives 13'):
        load(own_file, observation=lambda views: views.hand)
    with pytest.raises(Refusal, match='built-in observation "memory" only'):
        load(save_most_held("plain.onnx", RULES), observation="seen:last_four")
    with pytest.raises(Refusal, match="only a policy file takes an observation"):
        load("hard", observation="seen:last_four")
    with pytest.raises(Refusal, match="no module to be imported from"):
        load(DATA / "policy_v2_own_observation.onnx", trust=True)
