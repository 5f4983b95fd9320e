"""What Gymnasium and PettingZoo promise of any environment."""

import copy

import gymnasium
import numpy as np
import pytest

from gofish_env import gofish_v0
from playing import first_illegal, first_legal, trace

ID = "gofish_env:GoFish-v0"
single_seat = pytest.mark.parametrize(
    "make", [lambda: gymnasium.make(ID), lambda: gymnasium.make_vec(ID, 3)], ids=["one", "vector"]
)


def games_after_reset(env, **keywords):
    return env.reset(**keywords)[0].tobytes(), trace(env)


@single_seat
def test_a_generator_set_as_np_random_decides_the_games(make):
    def games(env, seed):
        env.np_random = np.random.default_rng(seed)
        return games_after_reset(env)

    used = make()
    used.reset(seed=9)
    assert games(make(), 1) == games(used, 1) != games(make(), 2)


@single_seat
@pytest.mark.parametrize("read_first", [False, True])
def test_np_random_seed_repeats_an_unseeded_start(make, read_first):
    env = make()
    if read_first:
        env.np_random.random()
    first = games_after_reset(env)
    assert games_after_reset(env) != first
    assert games_after_reset(env, seed=env.np_random_seed) == first


@single_seat
def test_copies_of_an_unseeded_environment_play_other_games(make):
    env = make()
    assert games_after_reset(copy.deepcopy(env)) != games_after_reset(env)


def test_max_cycles_counts_the_steps_of_the_parallel_environment():
    env = gofish_v0.parallel_env(players=3, max_cycles=4)
    (observations, _), steps = env.reset(seed=0), 0
    while env.agents:
        actions = {agent: first_legal(seen["action_mask"]) for agent, seen in observations.items()}
        observations, _, _, truncations, _ = env.step(actions)
        steps += 1
    assert (steps, all(truncations.values())) == (4, True)


def test_forfeit_warning_names_what_a_made_environment_has():
    env = gymnasium.make(ID)
    info = env.reset(seed=0)[1]
    assert np.array_equal(env.unwrapped.action_masks(), info["action_mask"])
    with pytest.warns(UserWarning, match=r'info\["action_mask"\] or env.unwrapped.action_masks'):
        env.step(first_illegal(info["action_mask"]))


@pytest.mark.parametrize("name", ["rules", "encoding"])
def test_settings_that_the_kernels_trust_cannot_be_assigned(name):
    single, vector = gymnasium.make(ID).unwrapped, gymnasium.make_vec(ID, 2)
    for env in (gofish_v0.env(), gofish_v0.parallel_env(), single, vector):
        with pytest.raises(AttributeError):
            setattr(env, name, getattr(env, name))
