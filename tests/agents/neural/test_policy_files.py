import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest

from gofish_agents import evaluate, load, save_onnx
from gofish_env import Encoding, GameBatch, Refusal, Rules, Views
from onnx_models import linear_model, most_held_weights, save_most_held
from playing import ENCODINGS, ROOT, stacked

RULES = Rules(ranks=4, hand_size=3)
ENCODING = Encoding(RULES)
VIEWS = Views.stack([stacked(["A 3 3", "2 2 4"], ranks=4).view(0)])


@pytest.fixture
def path(tmp_path):
    return save_most_held(tmp_path / "policy.onnx", RULES)


def with_metadata(path, change):
    model = onnx.load(path)
    about = change(json.loads(model.metadata_props[0].value))
    onnx.helper.set_model_props(model, {"gofish": json.dumps(about)})
    onnx.save(model, path)
    return path


def test_version_1_file_always_opens():
    policy = load(Path(__file__).parent / "data" / "policy_v1.onnx")
    assert (policy.rules, policy.encoding.name, policy.play) == (RULES, "memory", "sample")
    assert policy.probabilities(VIEWS)[0] == pytest.approx([0.26894, 0, 0.73106, 0], abs=1e-5)


@pytest.mark.parametrize("observation", ENCODINGS)
def test_network_gets_its_own_encoding(tmp_path, observation):
    rules = Rules(players=3)
    encoding = Encoding(rules, observation, history_length=5)
    weights = np.random.default_rng(0).normal(size=(encoding.size, rules.num_actions))
    path = tmp_path / "policy.onnx"
    save_onnx(linear_model(weights), path, rules=rules, observation=observation, history_length=5)
    policy, rng = load(path), np.random.default_rng(0)
    batch = GameBatch(rules, 300, seed=0, observation=observation, history_length=5)
    for _ in range(8):
        observations, masks = batch.observe()
        actions = policy.act_batch(batch.views(), rng)
        assert np.array_equal(actions, np.where(masks, observations @ weights, -np.inf).argmax(1))
        batch.step(actions)
    assert evaluate(policy, "random", games=30).rules == rules


def test_file_records_how_to_play_and_load_overrides_it(path):
    greedy, sampling = load(path), load(path, play="sample")
    assert greedy.probabilities(VIEWS).tolist() == [[0, 0, 1, 0]]
    actions = sampling.act_batch(VIEWS[[0] * 4000], np.random.default_rng(0))
    assert np.bincount(actions) / 4000 == pytest.approx([0.269, 0, 0.731], abs=0.02)
    result = evaluate(sampling, greedy, games=2)
    assert (result.policy, result.against) == (f"{path} (sample)", f"{path} (greedy)")
    assert pickle.loads(pickle.dumps(sampling)).play == "sample"


def test_greedy_network_breaks_ties_at_random(path):
    tied = Views.stack([stacked(["A 2 4", "2 2 4"], ranks=4).view(0)])[[0] * 100]
    assert set(load(path).act_batch(tied, np.random.default_rng(0))) == {0, 1, 3}


def test_run_folder_loads_its_policy(path):
    assert load(path.parent).rules == load(f"{path.parent}/").rules == RULES


@pytest.mark.parametrize("form", ["bytes", "file", "file with weights beside it"])
def test_model_may_come_as_bytes_or_a_file(tmp_path, form):
    model, exported = linear_model(most_held_weights(ENCODING)), tmp_path / "exported.onnx"
    source = model.SerializeToString() if form == "bytes" else exported
    beside = form.endswith("beside it")
    onnx.save(model, exported, save_as_external_data=beside, size_threshold=0)
    save_onnx(source, tmp_path / "out" / "policy.onnx", rules=RULES)
    assert load(tmp_path / "out").probabilities(VIEWS).argmax() == 2


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (linear_model(np.ones((ENCODING.size + 1, 4))), r"shape \(any batch, 39\)"),
        (linear_model(np.ones((ENCODING.size, 5))), r"logits of shape \(batch, 4\)"),
        (linear_model(np.ones((ENCODING.size, 4)), batch=1), "any batch"),
        (b"not a model", "not an ONNX model"),
        (__file__, "not an ONNX model"),
        (object(), "export it first"),
    ],
    ids=["inputs", "outputs", "fixed batch", "bytes", "file", "object"],
)
def test_unfit_model_is_refused_and_the_old_file_kept(path, model, message):
    before = path.read_bytes()
    with pytest.raises(ValueError, match=message):
        save_onnx(model, path, rules=RULES)
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("run/policy.onnx", "policy of a training run"),
        ("run/checkpoint.pt", "not a policy file"),
        ("run/config.toml", "not a policy file"),
        ("other.onnx", "not a policy file"),
    ],
)
def test_only_an_earlier_policy_file_is_replaced(tmp_path, name, message):
    shutil.copytree(ROOT / "tests/train/data/run_version_1", tmp_path / "run")
    onnx.save(linear_model(np.ones((2, 2))), tmp_path / "other.onnx")
    before = (tmp_path / name).read_bytes()
    with pytest.raises(Refusal, match=message):
        save_most_held(tmp_path / name, RULES)
    assert (tmp_path / name).read_bytes() == before


def test_model_may_become_a_policy_file_in_its_place(path):
    onnx.save(linear_model(most_held_weights(ENCODING)), path)
    save_onnx(path, path, rules=RULES)
    assert load(path).probabilities(VIEWS).argmax() == 2


@pytest.mark.parametrize("kept", [0, 1, 0.5, 0.99])
def test_cut_off_file_is_refused_in_one_line(path, kept):
    content = path.read_bytes()
    path.write_bytes(content[: kept if isinstance(kept, int) else int(kept * len(content))])
    with pytest.raises(ValueError, match=r"\A.*policy.onnx is damaged .*\.\Z"):
        load(path)


@pytest.mark.parametrize("holder", ["initializer", "node"])
def test_model_that_is_parted_from_its_weights_is_refused(user_folder, holder):
    model = linear_model(most_held_weights(ENCODING))
    if holder == "node":
        weights = model.graph.initializer.pop()
        model.graph.node.insert(
            0, onnx.helper.make_node("Constant", [], ["weights"], value=weights)
        )
    apart = {"location": "weights.bin", "size_threshold": 0, "convert_attribute": True}
    onnx.save(model, "exported.onnx", save_as_external_data=True, **apart)
    for source in (model, Path("exported.onnx").read_bytes()):
        with pytest.raises(Refusal, match=r"weights in another file.* the path"):
            save_onnx(source, "policy.onnx", rules=RULES)
    save_onnx("exported.onnx", "whole.onnx", rules=RULES)
    Path("weights.bin").unlink()
    assert load("whole.onnx").probabilities(VIEWS).argmax() == 2
    with pytest.raises(Refusal, match=r"cannot read the weights .*weights\.bin"):
        save_onnx("exported.onnx", "policy.onnx", rules=RULES)
    assert not Path("policy.onnx").exists()


def test_sb3_zip_and_torch_file_are_named(path):
    sb3_zip = ROOT / "tests/released/data/shared_policy.zip"
    for attempt in (lambda: load(sb3_zip), lambda: save_onnx(sb3_zip, path, rules=RULES)):
        with pytest.raises(Refusal, match=r"Baselines3 .* gofish export MODEL\.zip POLICY\.onnx"):
            attempt()
    with pytest.raises(Refusal, match="a torch file, not an ONNX model"):
        load(ROOT / "tests/train/data/run_version_1/checkpoint.pt")


@pytest.mark.parametrize("newer", ["opset", "IR version"])
def test_model_of_a_newer_onnx_asks_for_an_upgrade(path, newer):
    model = onnx.load(path)
    if newer == "opset":
        model.opset_import[0].version = 999
    else:
        model.ir_version = 999
    path.write_bytes(model.SerializeToString())
    with pytest.raises(Refusal, match=rf"newer ONNX .* up to {newer} \d+: upgrade onnxruntime"):
        load(path)


def test_model_without_metadata_points_to_save_onnx(path):
    onnx.save(linear_model(most_held_weights(ENCODING)), path)
    with pytest.raises(ValueError, match="save_onnx"):
        load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda about: {"format_version": 4}, "version 4, .* upgrade"),
        (lambda about: about | {"format_version": "1"}, "damaged metadata"),
        (lambda about: [], "damaged metadata"),
        (lambda about: {"format_version": 1}, '"rules" is missing'),
        (lambda about: about | {"rules": {"players": 2}}, '"ranks" is missing'),
        (lambda about: about | {"play": "best"}, "damaged metadata: no way to play"),
        (lambda about: about | {"observation": "hand"}, "must map one float32 input"),
    ],
)
def test_bad_metadata_says_why(path, change, message):
    with pytest.raises(ValueError, match=message):
        load(with_metadata(path, change))


def test_network_plays_only_its_own_rules_but_any_max_asks(path):
    assert evaluate(path, "random", Rules(ranks=4, hand_size=3, max_asks=2), games=20).truncated
    for other in (Rules(), Rules(ranks=4, hand_size=3, refill=2)):
        with pytest.raises(ValueError, match=r"was made for \(classic, 2 players, ranks=4"):
            evaluate(path, "random", other)


def test_logit_that_is_not_a_number_is_refused(path):
    save_onnx(linear_model(np.full((ENCODING.size, 4), np.nan)), path, rules=RULES)
    with pytest.raises(ValueError, match="not a finite number"):
        evaluate(path, "random", games=2)
