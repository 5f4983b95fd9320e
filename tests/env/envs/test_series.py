"""An episode of several games against one opponent."""

import gymnasium
import numpy as np
import pytest

from gofish_env import Refusal, sample_actions

SMALL = {"players": 3, "ranks": 5, "hand_size": 3, "opponents": "easy,hard,tips", "series": 3}


def test_a_series_keeps_its_opponent_and_pays_for_each_game():
    env, rng = gymnasium.make("GoFish-v0", privileged=True, **SMALL), np.random.default_rng(0)
    met, longest = set(), 0
    for seed in range(30):
        _, info = env.reset(seed=seed)
        names, seats, earned, over = set(), [info["seat"]], 0.0, False
        while not over:
            names |= set(info["opponents"])
            _, reward, over, cut_off, info = env.step(sample_actions([info["action_mask"]], rng)[0])
            seats += [info["seat"]] * (info["seat"] != seats[-1])
            earned += reward
            assert not cut_off
            assert ("win_share" in info) == over
        assert len(names) == 1
        assert seats == [(seats[0] + game) % 3 for game in range(3)]
        assert earned == pytest.approx(3 * (3 * info["win_share"] - 1) / 2, abs=1e-5)
        met, longest = met | names, max(longest, info["win_share"])
    assert met == {"easy", "hard", "tips"}
    assert longest > 1 / 3


@pytest.mark.parametrize(("limit", "ending"), [({}, 2), ({"max_episode_steps": 4}, 3)])
def test_a_vector_of_one_plays_the_same_series(limit, ending):
    env = gymnasium.make("GoFish-v0", **SMALL | limit)
    envs = gymnasium.make_vec("GoFish-v0", 1, **SMALL | limit)
    outcome = None, None, False, False, env.reset(seed=1)[1]
    envs.reset(seed=1)
    while not any(outcome[2:4]):
        action = outcome[4]["action_mask"].argmax()
        outcome, batched = env.step(action), envs.step(np.array([action]))
        assert all(np.array_equal(a, b[0]) for a, b in zip(outcome[:4], batched, strict=False))
    assert outcome[ending]


@pytest.mark.parametrize(("name", "series"), [("GoFish-v0", 0), ("GoFishText-v0", 2)])
def test_a_series_that_cannot_be_played_is_refused(name, series):
    with pytest.raises(Refusal, match="series"):
        gymnasium.make(name, series=series)
