"""Policy files for an observation with `every_ask`, which are of format 3."""

import json
import pickle
from pathlib import Path

import gymnasium
import numpy as np
import onnx
import pytest

from gofish_agents import Mixture, benchmark, best_response, compare, evaluate, load
from gofish_agents.evaluation import suite
from gofish_agents.evaluation.series import score_episodes
from gofish_agents.fingerprints import fingerprint
from gofish_agents.neural.policy_file import open_policy, tag_model
from gofish_env import Encoding, RecurrentPolicy, Refusal, Rules
from gofish_env.signatures import same_signature
from gofish_env.utils.seeding import derive_seed
from onnx_models import linear_model, listening_model, most_held_weights

STORED = Path(__file__).parent / "data" / "policy_v3_every_ask.onnx"
ENCODING = Encoding(Rules(3), "hand", every_ask=True)
TASK = "GoFishMemoryEasy-v1"


def policy_of(model, play="greedy"):
    return open_policy(tag_model(model.SerializeToString(), ENCODING, play), "listener")


def played_by_hand(episodes, series):
    """What `listening_model` wins in the vector environment, on the deals of seed 0."""
    settings = {"players": 3, "observation": "hand", "every_ask": True, "series": series}
    envs = gymnasium.make_vec("GoFish-v0", episodes, autoreset_mode="Disabled", **settings)
    seat_batch, named = envs.unwrapped._seat_batch, np.zeros((episodes, 13))
    envs.reset(seed=derive_seed(0, "episodes", 0))
    while not seat_batch.over.all():
        observations, masks = seat_batch.observe()
        named += ENCODING.decode(observations)["ask_rank"][:, 0]
        seat_batch.step(((1 + np.tile(named, 2) + np.arange(26) / 1000) * masks).argmax(axis=1))
    return seat_batch.totals(seat_batch.all).sum(axis=0)[:2] / (episodes * series)


@pytest.mark.parametrize("series", [1, 3])
def test_it_is_fed_every_step_of_an_episode(series):
    policy = policy_of(listening_model(ENCODING))
    result = score_episodes(policy, load("hard"), 300 * series, 0, rules=Rules(3), series=series)
    assert (result.win_share, result.mean_books) == pytest.approx(played_by_hand(300, series))


def test_a_class_may_ask_for_every_ask_too():
    class ByViews(RecurrentPolicy):
        needs_every_ask, rules, file = True, Rules(3), load(STORED)

        def initial_state(self, count):
            return self.file.initial_state(count)

        def act_with_state(self, views, state, rng):
            return self.file.act_with_state(views, state, rng)

    assert evaluate(ByViews(), games=300).mean_books == pytest.approx(played_by_hand(300, 1)[1])


def test_stored_file_of_version_3_is_scored(gofish, monkeypatch):
    assert json.loads(onnx.load(STORED).metadata_props[0].value)["format_version"] == 3
    policy = pickle.loads(pickle.dumps(load(STORED)))
    assert policy.needs_every_ask
    assert policy.encoding == ENCODING
    [printed] = json.loads(gofish("eval", STORED, "--games", 300, "--json").out)["results"]
    assert printed["mean_books"] == pytest.approx(played_by_hand(300, 1)[1])
    monkeypatch.setattr(suite, "GAMES", 300)
    monkeypatch.setattr(suite, "SEED", 0)
    [score] = benchmark(policy).scores
    assert (score.task.id, score.result.mean_books) == (TASK, printed["mean_books"])


def test_it_is_known_by_its_play(monkeypatch):
    monkeypatch.setattr(suite, "GAMES", 10)
    model = listening_model(ENCODING)
    first, other = policy_of(model), policy_of(model, "sample")
    model.doc_string = "another file"
    prints = [fingerprint(each, by_play=True) for each in (first, policy_of(model), other)]
    assert [same_signature(prints[0], each) for each in prints] == [True, True, False]
    with pytest.raises(Refusal, match="play alike"):
        benchmark([first, policy_of(model)], TASK)


@pytest.mark.parametrize(
    "seat",
    [
        lambda policy: evaluate("hard", policy),
        lambda policy: evaluate(policy, ["hard", "easy"]),
        lambda policy: evaluate(policy, adjust=True),
        lambda policy: evaluate(policy, record="games.jsonl"),
        lambda policy: compare(policy, "hard"),
        lambda policy: Mixture({policy: 1, "hard": 1}),
        lambda policy: gymnasium.make("GoFish-v0", players=3, opponents=policy, every_ask=True),
        best_response,
    ],
)
def test_whoever_cannot_show_every_ask_refuses_it(seat, user_folder):
    with pytest.raises(Refusal, match="listener must be shown every ask"):
        seat(policy_of(listening_model(ENCODING)))


@pytest.mark.parametrize("words", [["tournament", "hard"], ["play", "--terminal"]])
def test_other_commands_refuse_it(gofish, words):
    finished = gofish(*words, STORED)
    assert finished.code == 2
    assert "must be shown every ask" in finished.err


def test_one_without_a_state_sits_anywhere():
    policy = policy_of(linear_model(most_held_weights(ENCODING)))
    assert not policy.needs_every_ask
    assert evaluate("hard", policy, games=60).win_share > 0.5
