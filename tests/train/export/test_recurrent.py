"""sb3-contrib's RecurrentPPO, from a task's id to the benchmark."""

import json

import gymnasium
import numpy as np
import pytest
from sb3_contrib import MaskablePPO, RecurrentPPO

from gofish_agents import benchmark, from_function, load
from gofish_agents.evaluation import suite
from gofish_env import Refusal
from gofish_train import save_policy, to_policy

pytestmark = pytest.mark.slow
TASK = "gofish_env:GoFishMemoryEasy-v1"


@pytest.fixture(scope="module")
def model():
    small = {"lstm_hidden_size": 8, "n_lstm_layers": 2, "net_arch": [8]}
    settings = {"n_steps": 32, "batch_size": 32, "n_epochs": 1, "policy_kwargs": small}
    model = RecurrentPPO("MlpLstmPolicy", TASK, seed=0, **settings).learn(32)
    for weights in model.policy.parameters():  # so that no asks tie, and the state matters
        weights.data.normal_()
    return model


@pytest.fixture(autouse=True)
def few_games(monkeypatch):
    monkeypatch.setattr(suite, "GAMES", 20)


def figures(result):
    return result["win_share"], result["illegal_asks"], result["stand_ins"][0]["asks"]


def test_it_is_scored_as_it_plays_itself(model, gofish, user_folder):
    def predict(observations, masks, state):
        memory = tuple(state.transpose(1, 2, 0, 3))
        actions, memory = model.predict(observations, memory, deterministic=True)
        return actions, np.transpose(memory, (2, 0, 1, 3))

    [own] = benchmark(from_function(predict, task=TASK, state_shape=(2, 2, 8))).to_json()["results"]
    assert own["illegal_asks"] > 0
    model.save("model.zip")
    save_policy(model, TASK, "saved.onnx")
    assert gofish("export", "model.zip", "found.onnx").code == 0
    assert gofish("export", "model.zip", "told.onnx", "--task", TASK).code == 0
    assert load("saved.onnx").model == load("found.onnx").model == load("told.onnx").model
    for words in (["saved.onnx"], ["model.zip", "--trust"]):
        [result] = json.loads(gofish("benchmark", *words, "--json").out)["results"]
        assert figures(result) == figures(own)
    assert "--trust" in gofish("benchmark", "model.zip").err
    assert (
        "has rules=" in gofish("export", "model.zip", "a.onnx", "--task", TASK, "--players", 4).err
    )


def test_model_whose_next_state_is_not_its_lstms_is_refused(model, monkeypatch):
    step = type(model.policy)._process_sequence

    def forgetful(*arguments):
        output, (hidden, cell) = step(*arguments)
        return output, (hidden, 0 * cell)

    monkeypatch.setattr(type(model.policy), "_process_sequence", staticmethod(forgetful))
    with pytest.raises(Refusal, match="would differ from the model"):
        to_policy(model, TASK)


def test_model_that_masks_is_scored_with_masks():
    env = gymnasium.make(TASK)
    policy = to_policy(MaskablePPO("MlpPolicy", env, n_steps=64), env.unwrapped.encoding)
    assert benchmark(policy).scores[0].illegal_asks == 0
