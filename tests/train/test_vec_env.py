import copy
import pickle

import numpy as np
import pytest
from sb3_contrib.common.maskable.utils import get_action_masks
from stable_baselines3.common.vec_env import VecCheckNan, VecMonitor, VecNormalize

from gofish_agents import load
from gofish_env import GoFishVectorEnv, IllegalAction, sample_actions
from gofish_train import GoFishVecEnv

pytestmark = pytest.mark.slow


def started(games=8, seed=3, **settings):
    env = GoFishVecEnv(games, **{"opponents": "medium", "ranks": 5, "hand_size": 3} | settings)
    env.seed(seed)
    return env, env.reset()


def legal(env, rng):
    return sample_actions(get_action_masks(env), rng)


def test_plays_the_same_games_as_the_gymnasium_vector_env():
    env, observations = started(players=3, reward="books")
    twin = GoFishVectorEnv(
        8, load("medium"), rules=env.rules, reward="books", autoreset_mode="SameStep"
    )
    assert np.array_equal(observations, twin.reset(seed=3)[0])
    rng, endings = np.random.default_rng(0), 0
    for _ in range(40):
        actions = legal(env, rng)
        observations, rewards, done, infos = env.step(actions)
        expected, expected_rewards, terminated, _, info = twin.step(actions)
        assert np.array_equal(observations, expected)
        assert np.array_equal(rewards, expected_rewards)
        assert np.array_equal(done, terminated)
        for game in np.flatnonzero(done):
            assert np.array_equal(infos[game]["terminal_observation"], info["final_obs"][game])
            assert infos[game]["TimeLimit.truncated"] is False
            endings += 1
    assert endings > 8


def test_truncation_asks_sb3_to_bootstrap_and_pays_nothing():
    env, _ = started(ranks=13, max_asks=6, seat=0)
    rng, endings = np.random.default_rng(0), []
    for _ in range(6):
        _, rewards, done, infos = env.step(legal(env, rng))
        assert not rewards.any()
        endings += [infos[game]["TimeLimit.truncated"] for game in np.flatnonzero(done)]
    assert len(endings) >= 8
    assert all(endings)


def test_episode_info_matches_sb3s_own_monitor_and_masks_pass_through_wrappers():
    plain, _ = started(reward="books")
    inner = GoFishVecEnv(8, "medium", rules=plain.rules, reward="books")
    wrapped = VecCheckNan(VecNormalize(VecMonitor(inner)), raise_exception=True)
    wrapped.seed(3)
    wrapped.reset()
    rng, compared = np.random.default_rng(0), 0
    for _ in range(30):
        actions = legal(wrapped, rng)
        for ours, theirs in zip(plain.step(actions)[3], wrapped.step(actions)[3], strict=True):
            if "episode" in theirs:
                assert ours["episode"] == {key: theirs["episode"][key] for key in "rl"}
                compared += 1
    assert compared > 8


def test_returned_arrays_are_the_callers():
    env, observations = started()
    masks = env.action_masks()
    kept = observations.copy(), masks.copy()
    env.step(sample_actions(masks, np.random.default_rng(0)))
    assert np.array_equal(observations, kept[0])
    assert np.array_equal(masks, kept[1])


def test_illegal_action_changes_no_game():
    env, _ = started(on_illegal="raise")
    twin = copy.deepcopy(env)
    actions = legal(env, np.random.default_rng(0))
    with pytest.raises(IllegalAction, match="holds none"):
        env.step(np.append(actions[:-1], env.action_masks()[-1].argmin()))
    assert np.array_equal(env.step(actions)[0], twin.step(actions)[0])


def test_views_are_what_the_observations_encode():
    env, observations = started()
    assert np.array_equal(env.encoding.encode(env.views()), observations)


def through_shared_memory(env):
    """As Ray sends it: the arrays come back read-only."""
    buffers = []
    pickled = pickle.dumps(env, 5, buffer_callback=buffers.append)
    return pickle.loads(pickled, buffers=[bytes(buffer.raw()) for buffer in buffers])


@pytest.mark.parametrize(
    "send", [lambda env: pickle.loads(pickle.dumps(env)), through_shared_memory]
)
def test_pickled_in_mid_game_plays_on_alike(send):
    env, _ = started()
    twin, rng = send(env), np.random.default_rng(0)
    for _ in range(20):
        actions = legal(env, rng)
        assert np.array_equal(env.step(actions)[0], twin.step(actions)[0])


def test_deck_comes_from_the_options():
    env, _ = started(seat=0)
    env.set_options({"deck": [0, 1, 2, 3, 4] * 4})
    hands = env.layout["hand"].read(env.reset()) * 4
    assert hands.tolist() == [[1, 0, 1, 0, 1]] * 8


def test_renders_text_and_one_tiled_picture():
    assert "pond" in started(2, render_mode="ansi")[0].render()[1]
    assert started(2, render_mode="rgb_array")[0].render().shape[2] == 3


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda env: env.set_attr("opponents", "easy"), "opponents cannot be changed"),
        (lambda env: VecMonitor(env).set_attr("rules", None), "rules cannot be changed"),
        (lambda env: env.set_attr("opponent", "easy"), "would do nothing"),
        (lambda env: env.set_options({"decks": []}), 'Did you mean "deck"'),
        (lambda env: env.set_options([{"deck": []}, {}]), "a deck or game for all or none"),
        (lambda env: env.set_options([{}]), "for all 2 games"),
    ],
)
def test_a_change_that_would_do_nothing_is_refused(change, reason):
    with pytest.raises(ValueError, match=reason):
        change(started(2)[0])
