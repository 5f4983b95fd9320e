import pickle

import gymnasium
import numpy as np
import pytest

from gofish_agents import BOTS, evaluate, from_function, load
from gofish_env import Encoding, Game, Rules
from onnx_models import save_most_held
from playing import ENCODINGS, first_legal

MODULE = """
from gofish_agents import Policy, from_function

def choose(observations, masks):
    return masks.argmax(axis=1)

class Mine(Policy):
    def act_batch(self, views, rng):
        return views.action_mask.argmax(axis=1)

class Tuned(Mine):
    def __init__(self, weight):
        self.weight = weight

class Unfinished(Policy):
    pass

class RecordIndex:
    policy = Mine()

wrapped = from_function(choose, "history")
number = 3
"""


@pytest.fixture
def my_bots(user_folder):
    (user_folder / "my_bots.py").write_text(MODULE)
    (user_folder / "broken.py").write_text("def (")
    (user_folder / "empty_run").mkdir()


def test_built_in_names_load_and_pickle():
    assert [pickle.loads(pickle.dumps(load(name))).name for name in BOTS] == list(BOTS)


@pytest.mark.usefixtures("my_bots")
@pytest.mark.parametrize("attribute", ["choose", "Mine", "RecordIndex.policy", "wrapped"])
def test_module_attribute_loads_from_the_working_folder(attribute):
    policy = pickle.loads(pickle.dumps(load(f"my_bots:{attribute}")))
    expected = evaluate(from_function(lambda _, masks: first_legal(masks)), "easy", games=50)
    assert evaluate(policy, "easy", games=50).mean_books == expected.mean_books


@pytest.mark.usefixtures("my_bots")
@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("hrad", 'no policy named "hrad". Did you mean "hard"'),
        ("Hard", 'Did you mean "hard"'),
        ("", "no policy named"),
        ("runs/first", "no policy file or run folder at runs/first"),
        ("policy.onnx", "no policy file"),
        ("empty_run", "holds no policy.onnx"),
        ("my_bots.py", "not an ONNX model"),
        ("no_bots:choose", "No module named 'no_bots'"),
        ("broken:choose", 'cannot load "broken:choose"'),
        ("my_bots:chose", "no attribute 'chose'"),
        ("my_bots:number", "not a Policy or a function"),
        ("my_bots:Tuned", 'cannot load "my_bots:Tuned".*weight'),
        ("my_bots:Unfinished", 'cannot load "my_bots:Unfinished".*act_batch'),
        ("my_bots.py:choose", '"my_bots:choose"'),
        (None, "a policy is a Policy, a name or a path"),
        (len, "from_function"),
    ],
)
def test_what_is_no_policy_says_why(name, message):
    with pytest.raises(ValueError, match=message):
        load(name)


def test_opponents_may_be_one_text_with_commas():
    def first_observations(opponents):
        env = gymnasium.make("GoFish-v0", opponents=opponents, players=3, seat=2)
        return [env.reset(seed=seed)[0].tolist() for seed in range(8)]

    assert first_observations("hard, random") == first_observations(["hard", "random"])
    assert first_observations("hard, random") != first_observations("hard")


def test_only_a_network_can_be_told_how_to_play():
    with pytest.raises(ValueError, match="only a network"):
        load("hard", play="greedy")


@pytest.mark.parametrize("observation", ENCODINGS)
def test_function_gets_the_encoding_and_mask_under_any_rules(observation):
    given = []

    def choose(observations, masks):
        given[:] = observations, masks
        return list(first_legal(masks))

    policy = from_function(choose, observation, history_length=3)
    for rules in (Rules(players=4), Rules(ranks=5)):
        game = Game(rules, seed=0)
        game.step(game.legal_actions()[0])
        view = game.view(game.mover)
        assert policy.act(view, np.random.default_rng(0)) == view.legal_actions()[0]
        assert np.array_equal(given[0], [Encoding(rules, observation, 3).encode(view)])
        assert np.array_equal(given[1], [view.action_mask])
    assert evaluate(policy, "random", games=4).policy == "choose"


def test_function_for_one_observation_is_told_to_take_batches():
    policy = from_function(lambda observation, mask: mask.argmax())
    with pytest.raises(ValueError, match=r"shape \(1,\), not shape \(\)"):
        policy.act(Game(seed=0).view(0), np.random.default_rng(0))


def test_from_function_checks_its_arguments_at_once():
    with pytest.raises(ValueError, match="needs a function"):
        from_function("hard")
    with pytest.raises(ValueError, match="no observation named"):
        from_function(len, "pixels")


def test_a_run_is_not_mistaken_for_the_built_in_of_its_name(user_folder):
    (user_folder / "master").mkdir()
    save_most_held(user_folder / "master" / "policy.onnx", Rules())
    with pytest.raises(ValueError, match=r"write \./master"):
        load("master")
    assert load("./master").rules == Rules()
