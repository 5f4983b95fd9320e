"""The single environment's own path plays the games of the batch's."""

import gymnasium
import numpy as np
import pytest

from gofish_env import Rules, sample_actions
from playing import HOUSE_TABLES, TABLES, Spy

POOLS = ["hard", ["easy", Spy(), "tips"]]
CASES = [(rules, POOLS[nth % 2]) for nth, rules in enumerate([*TABLES, *HOUSE_TABLES])]
CASES += [(Rules(players=4, max_asks=30), "medium"), (Rules(), ["expert", "hard"])]


@pytest.mark.filterwarnings("ignore:An illegal ask")
@pytest.mark.parametrize("on_illegal", ["lose", "random"])
@pytest.mark.parametrize(("rules", "opponents"), CASES, ids=lambda case: str(case)[:40])
def test_steps_and_deals_are_those_of_a_batch_of_one(rules, opponents, on_illegal):
    settings = {"rules": rules, "opponents": opponents, "reward": "books", "on_illegal": on_illegal}
    lone = gymnasium.make("GoFish-v0", **settings)
    batch = gymnasium.make_vec("GoFish-v0", 1, autoreset_mode="Disabled", **settings)
    rng = np.random.default_rng(0)
    for seed in (5, None, None, None):
        (observation, info), (observations, _) = lone.reset(seed=seed), batch.reset(seed=seed)
        assert (observation == observations).all()
        over = False
        while not over:
            masks = info["action_mask"][np.newaxis] | (rng.random() < 0.03)
            actions = sample_actions(masks, rng)
            (*ours, info), (*theirs, infos) = lone.step(actions[0]), batch.step(actions)
            assert all(np.array_equal(one, row[0]) for one, row in zip(ours, theirs, strict=True))
            assert all(np.array_equal(info[key], infos[key][0]) for key in info)
            over = ours[2] or ours[3]
