from importlib.resources import files

import numpy as np
import pytest

from gofish_agents import evaluate, load
from gofish_env import GameBatch, Rules
from playing import HOUSE_RULES


@pytest.mark.parametrize("players", [2, 3, 4])
@pytest.mark.parametrize("preset", ["classic", "five_card", "draw_five"])
def test_expert_beats_medium(preset, players):
    result = evaluate("expert", "medium", Rules.preset(preset, players=players), games=2400)
    assert result.low > result.par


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


def test_networks_take_under_3_mb():
    networks = list((files("gofish_agents.networks") / "experts").iterdir())
    assert 0 < sum(len(network.read_bytes()) for network in networks) < 3e6
