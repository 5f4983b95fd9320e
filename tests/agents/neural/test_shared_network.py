"""The shared network's kernel: beside onnxruntime, in place, and on files that only look alike."""

import copy
import functools
import json
import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from gofish_agents import Policy, evaluate, load
from gofish_agents.neural.policy_file import open_policy, open_session
from gofish_agents.neural.shared.from_onnx import read_weights
from gofish_agents.neural.shared.network import Network
from gofish_agents.neural.shared.weights import actor_shapes
from gofish_agents.neural.shipped import FOLDER, Master
from gofish_env import Encoding, Refusal, Rules
from gofish_env.signatures import played_positions
from onnx_models import save_most_held
from playing import HOUSE_TABLES, ROOT, trace

STORED = [
    *sorted((FOLDER / "experts").iterdir()),
    ROOT / "tests/train/data/run_version_1/policy.onnx",
]
FILE, FIVE = FOLDER / "experts/classic_3p.onnx", Rules(players=5)


class ThroughViews(Policy):
    def __init__(self, policy):
        self.policy, self.name, self.play = policy, policy.name, policy.play

    def act_batch(self, views, rng):
        return self.policy.act_batch(views, rng)


def by_onnxruntime(policy, views):
    session = open_session(policy.model, "the file")
    return session.run(None, {session.get_inputs()[0].name: policy.encoding.encode(views)})[0]


def doctored(edit):
    proto = onnx.load(FILE)
    edit(proto)
    return proto.SerializeToString()


def with_weights(**weights):
    """Adds them under the network's names, in place of any that it has."""

    def edit(proto):
        stored = {each.name: each for each in proto.graph.initializer}
        for name, values in weights.items():
            tensor = stored.get(f"network.{name}") or proto.graph.initializer.add()
            tensor.CopyFrom(numpy_helper.from_array(values, f"network.{name}"))

    return doctored(edit)


def with_last_step(operation, operand):
    def edit(proto):
        graph, logits = proto.graph, proto.graph.output[0].name
        [last] = [node for node in graph.node if logits in node.output]
        last.output[0] = "before"
        graph.initializer.append(numpy_helper.from_array(np.float32(operand), "operand"))
        graph.node.append(helper.make_node(operation, ["before", "operand"], [logits]))

    return doctored(edit)


def with_tables(tables, model=None):
    proto = onnx.load_model_from_string(model or FILE.read_bytes())
    about = json.loads(proto.metadata_props[0].value)
    tables = [about["rules"] | each if isinstance(each, dict) else each for each in tables]
    helper.set_model_props(proto, {"gofish": json.dumps(about | {"tables": tables})})
    return proto.SerializeToString()


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.name)
def test_the_kernel_gives_the_logits_of_a_stored_file(path):
    policy = load(path)
    views = played_positions(policy.rules)
    assert policy.plays_in_place
    assert policy.logits(views) == pytest.approx(by_onnxruntime(policy, views), abs=2e-4)


@pytest.mark.parametrize(
    "step", [("Mul", -1), ("Add", [0.1] + [0] * 25), ("Add", [-np.inf] + [0] * 25)], ids=str
)
def test_a_graph_that_does_more_with_the_same_weights_stays_in_onnxruntime(step):
    policy = load(open_policy(with_last_step(*step), "doctored"), transfer=True)
    views = played_positions(policy.rules)
    assert read_weights(policy.model)
    assert not policy.plays_in_place
    assert np.array_equal(policy.logits(views), by_onnxruntime(policy, views))
    with pytest.raises(Refusal, match="Only a shared network"):
        policy.check_rules(FIVE)


def test_weights_that_are_no_numbers_are_refused_as_they_play():
    bias = read_weights(FILE.read_bytes())["weigh.bias"] * np.nan
    with pytest.raises(Refusal, match="not a finite number"):
        evaluate(open_policy(with_weights(**{"weigh.bias": bias}), "broken"), games=3)


@pytest.mark.parametrize(
    "weights",
    [
        {"weigh.bias": np.zeros(3, np.float32)},
        {"weigh.weight": np.zeros((), np.float32)},
        {"summarise.weight": np.zeros((10**5, 1), np.float32)},
        {"sees_booked_asks": np.array("yes"), "embed.bias": np.array(["yes"])},
        {f"exchanges.{level}.own.weight": np.zeros((1, 1), np.float32) for level in range(999)},
    ],
    ids=lambda weights: next(iter(weights)),
)
def test_weights_of_other_shapes_never_reach_the_kernel_and_claim_no_memory(weights):
    model = with_weights(**weights)
    tracemalloc.start()
    found, (_, peak) = read_weights(model), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert found is None
    assert peak < 5e6


def test_reading_weights_opens_no_other_file(user_folder):
    def edit(proto):
        [bias] = [each for each in proto.graph.initializer if each.name == "network.weigh.bias"]
        (user_folder / "beside").write_bytes(bias.raw_data)
        onnx.external_data_helper.set_external_data(bias, "beside")
        bias.ClearField("raw_data")

    assert read_weights(doctored(edit)) is None
    assert read_weights(b"\xff network.weigh.bias") is None


@pytest.mark.parametrize(("width", "depth"), [(1, 1), (5, 2), (33, 3), (64, 2)])
@pytest.mark.parametrize("observation", ["hand", "belief"])
@pytest.mark.parametrize("players", [2, 10])
def test_a_row_depends_on_no_other_row_and_no_other_thread(width, depth, observation, players):
    rng, encoding = np.random.default_rng(0), Encoding(Rules(players=players), observation)
    shapes = actor_shapes(width, depth).items()
    weights = {name: rng.normal(0.1, 0.2, shape).astype(np.float32) for name, shape in shapes}
    network, seen = Network(weights, encoding), encoding.encode(played_positions(encoding.rules))
    together = network.forward(seen[:200])
    with ThreadPoolExecutor(3) as pool:
        apart = list(pool.map(network.forward, seen[:200, np.newaxis]))
    assert together.std() > 0
    assert np.array_equal(together, np.vstack(apart))


def test_a_file_plays_its_tables_and_others_only_if_it_is_to_transfer(tmp_path):
    policy = open_policy(with_tables([{}, {"must_hold": False}]), "mine")
    policy.check_rules(Rules(players=3, must_hold=False, max_asks=50))
    with pytest.raises(Refusal, match=r"made for \(.*; .*must_hold=False\) .* transfer=True"):
        evaluate(policy, rules=FIVE)
    moved = pickle.loads(pickle.dumps(load(load(policy, transfer=True), play="sample")))
    assert evaluate(moved, rules=FIVE, games=5).games == 5
    with pytest.raises(Refusal, match="Only a shared network"):
        load(save_most_held(tmp_path / "a.onnx", Rules()), transfer=True).check_rules(FIVE)


def test_any_other_graph_plays_one_table_whatever_the_file_says():
    policy = open_policy(with_tables([{}, {"refill": 2}], with_last_step("Mul", -1)), "mine")
    with pytest.raises(Refusal, match=r"made for \(classic, 3 players\) and cannot"):
        policy.check_rules(Rules(players=3, refill=2))


@pytest.mark.parametrize("table", [3, None, {"players": 99}, {"ends": []}, {"jokers": 2}], ids=str)
def test_a_damaged_table_is_refused(table):
    with pytest.raises(Refusal, match="mine has damaged metadata"):
        open_policy(with_tables([{}, table]), "mine")


def test_memory_does_not_grow_with_the_tables_met():
    policy = load(FILE, transfer=True)
    for max_asks in range(1, 80):
        policy.network(Rules(max_asks=max_asks))
    assert len(policy._networks) < 40


@pytest.mark.parametrize("play", ["sample", "greedy"])
@pytest.mark.parametrize("rules", [Rules(), FIVE, *HOUSE_TABLES[2:6]], ids=str)
def test_play_in_place_makes_the_asks_of_act_batch(rules, play):
    master = load("master", play=play)
    assert master.plays_in_place

    def traces(policy):
        given = {"rules": rules, "opponents": [policy, "hard"], "reward": "books"}
        one = gymnasium.make("gofish_env:GoFish-v0", **given)
        many = gymnasium.make_vec("gofish_env:GoFish-v0", 600, threads=2, **given)
        one.reset(seed=1), many.reset(seed=1)
        return trace(one, 80), trace(many, 6)

    assert traces(master) == traces(ThroughViews(master))


@pytest.mark.parametrize("name", ["master", FILE], ids=["master", "file"])
def test_an_environment_that_holds_one_can_be_copied_in_mid_game(name):
    env = gymnasium.make("gofish_env:GoFish-v0", players=3, opponents=name)
    env.reset(seed=0)
    trace(env, 5)
    copies = copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    assert [trace(each) for each in copies] == 2 * [trace(env)]


@pytest.mark.parametrize("method", ["act_batch", "logits"])
def test_a_replaced_way_to_an_ask_is_the_one_that_plays(method):
    other = load(FILE, play="sample")
    borrowed, wrapped = load("master"), load("master")
    setattr(borrowed, method, getattr(other, method))
    replacement = functools.wraps(getattr(Master, method))(
        lambda *arguments: getattr(other, method)(*arguments)
    )
    setattr(wrapped, method, replacement)
    subclass = type("Subclass", (Master,), {method: staticmethod(replacement)})()
    results = [
        evaluate(each, rules=other.rules, games=60).mean_books
        for each in (other, borrowed, wrapped, subclass, "master")
    ]
    assert results[:3] == results[1:4]
    assert results[0] != results[4]


def test_a_bot_that_borrows_the_asks_of_another_does_not_play_in_place():
    bot = load("hard")
    bot.act_batch = load("random").act_batch
    assert not bot.plays_in_place
