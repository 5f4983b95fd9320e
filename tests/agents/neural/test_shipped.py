import dataclasses
import hashlib
import subprocess
import sys

import numpy as np
import pytest

from gofish_agents import evaluate, load
from gofish_agents.fingerprints import fingerprint
from gofish_agents.neural.policy_file import open_policy
from gofish_agents.neural.shipped import FOLDER, expert_model
from gofish_env import GameBatch, Rules
from gofish_env.rules import MAX_PLAYERS, PRESETS
from playing import HOUSE_RULES, HOUSE_TABLES

EVERY_SIZE = [Rules(players=players) for players in range(2, MAX_PLAYERS + 1)]


def test_the_experts_are_those_that_the_docs_measured():
    networks = b"".join(each.read_bytes() for each in sorted((FOLDER / "experts").iterdir()))
    assert hashlib.sha256(networks).hexdigest()[:16] == "ae73dc18f9b298c1"


def test_master_and_the_value_networks_are_frozen():
    files = (FOLDER / f"{name}.npz" for name in ("master-v1", "values-v1", "critic-v1"))
    digests = [hashlib.sha256(each.read_bytes()).hexdigest()[:16] for each in files]
    assert digests == ["2809a1bfa1279c98", "8d9283972a87037c", "0958901523a3a074"]


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("players", [2, 3, 4])
def test_each_table_has_its_own_expert(preset, players):
    rules = Rules.preset(preset, players=players)
    assert open_policy(expert_model(rules), "expert").rules == rules


@pytest.mark.parametrize(
    "rules", [Rules(players=5), Rules(ranks=12), Rules(hand_size=5), Rules(after_miss="asked")]
)
def test_under_other_rules_it_says_what_it_covers(rules):
    with pytest.raises(ValueError, match="expert covers 2, 3 and 4 players under the presets"):
        evaluate("expert", rules=rules)


@pytest.mark.parametrize("house", HOUSE_RULES[:2], ids=str)
def test_under_a_house_rule_it_names_the_rule(house):
    [(name, value)] = house.items()
    with pytest.raises(ValueError, match=rf"no house rule, not \(classic, .*{name}={value}\)"):
        evaluate("expert", rules=Rules(**house))


def test_max_asks_does_not_matter():
    assert evaluate("expert", rules=Rules(max_asks=5), games=10).truncated == 10


def test_can_be_told_to_sample():
    views = GameBatch(Rules(), 50, seed=0).views()
    greedy, sampled = (load("expert", play=play).probabilities(views) for play in (None, "sample"))
    assert np.array_equal(sampled > 0, views.action_mask)
    assert (greedy > 0).sum() < (sampled > 0).sum()


@pytest.mark.parametrize("name", ["expert", "master", "master-v1"])
def test_it_keeps_its_weights_when_renamed_or_told_how_to_play(name):
    policy = load(name)
    policy.name = "mine"
    assert fingerprint(load(policy, play="greedy")) == fingerprint(load(name, play="greedy"))


def test_the_newest_master_is_the_first():
    assert fingerprint(load("master")) == fingerprint(load("master-v1"))


@pytest.mark.parametrize("rules", [*EVERY_SIZE, *HOUSE_TABLES, Rules(2, 2, 2, 1)], ids=str)
def test_master_makes_legal_asks_at_any_table(rules):
    batch, master = GameBatch(rules, 7, seed=0), load("master")
    rng = np.random.default_rng(0)
    for _ in range(60):
        chances = master.probabilities(views := batch.views())
        assert chances.sum(axis=1) == pytest.approx(1)
        assert not chances[views.action_mask == 0].any()
        batch.step(master.act_batch(views, rng))


@pytest.mark.slow
@pytest.mark.parametrize("rules", [*EVERY_SIZE[:5], EVERY_SIZE[-1], *HOUSE_TABLES], ids=str)
def test_master_beats_a_table_of_medium(rules):
    result = evaluate("master", "medium", dataclasses.replace(rules, max_asks=400), games=1000)
    assert result.low > rules.par


@pytest.mark.slow
def test_master_and_the_value_network_need_neither_torch_nor_onnx():
    script = """
import sys
from gofish_agents import evaluate
evaluate("master", games=2, adjust=True)
assert not {"torch", "onnx", "onnxruntime"} & set(sys.modules)
assert evaluate(sys.argv[1], games=2) and "torch" not in sys.modules"""
    subprocess.run([sys.executable, "-c", script, FOLDER / "experts/classic_2p.onnx"], check=True)
