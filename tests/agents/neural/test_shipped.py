import hashlib
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest

from gofish_agents import evaluate, load
from gofish_env import GameBatch, Rules
from gofish_env.rules import PRESETS
from playing import HOUSE_RULES


@pytest.mark.parametrize(
    ("folder", "digest"), [("experts", "ae73dc18f9b298c1"), ("masters", "5962dd442345ab78")]
)
def test_the_files_are_those_that_the_docs_measured(folder, digest):
    networks = sorted(Path(str(files("gofish_agents.neural")), folder).glob("*.onnx"))
    assert hashlib.sha256(b"".join(map(Path.read_bytes, networks))).hexdigest()[:16] == digest


@pytest.mark.parametrize("name", ["expert", "master"])
@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("players", [2, 3, 4])
def test_each_table_has_its_own_network(name, preset, players):
    rules = Rules.preset(preset, players=players)
    assert load(name).network(rules).rules == rules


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


@pytest.mark.parametrize("name", ["expert", "master"])
def test_it_keeps_its_family_when_renamed_or_told_how_to_play(name):
    policy = load(name)
    policy.name = "mine"
    assert load(policy, play="greedy").network(Rules()).model == load(name).network(Rules()).model
    with pytest.raises(ValueError, match=f"{name} covers"):
        policy.check_rules(Rules(players=5))


def test_networks_take_under_6_mb():
    networks = list(Path(str(files("gofish_agents.neural"))).glob("*/*.onnx"))
    assert len(networks) == 4 * 7
    assert sum(network.stat().st_size for network in networks) < 6e6
