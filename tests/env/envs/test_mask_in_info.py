"""With mask="info", the wrappers of PettingZoo and SuperSuit take the environments."""

import numpy as np
import pytest
import supersuit
from gymnasium import spaces
from pettingzoo.test import api_test, parallel_api_test
from pettingzoo.utils import wrappers

from gofish_env import gofish_v0
from playing import first_illegal, first_legal

SETTINGS = {"players": 3, "ranks": 5, "hand_size": 3, "on_illegal": "raise"}
SIZE = gofish_v0.env(**SETTINGS).encoding.size
SUPERSUIT = {
    "frame_stack_v1": ((3,), 3 * SIZE),
    "frame_stack_v2": ((3,), 3 * SIZE),
    "pad_observations_v0": ((), SIZE),
    "pad_action_space_v0": ((), SIZE),
    "dtype_v0": ((np.float64,), SIZE),
    "agent_indicator_v0": ((), SIZE + 3),
}
PETTINGZOO = {
    "FrameStackV3": ((3,), 3 * SIZE),
    "PadObservationsV1": ((), SIZE),
    "DtypeObservationV1": ((np.float64,), SIZE),
    "AgentIndicatorV1": ((), SIZE + 3),
}
WRAPPERS = SUPERSUIT | PETTINGZOO


def wrapped(env, name):
    """The wrapped environment, and the size of its observations."""
    arguments, size = WRAPPERS[name]
    if name in SUPERSUIT:
        return getattr(supersuit, name)(env, *arguments), size
    if not hasattr(wrappers, name):
        pytest.skip("this PettingZoo has no such wrapper")
    parallel = name if hasattr(env, "agent_iter") else name.replace("V1", "ParallelV1")
    return getattr(wrappers, parallel)(env, *arguments), size


def test_masks_and_observations_are_those_of_the_dict():
    plain, in_dict = gofish_v0.env(mask="info", **SETTINGS), gofish_v0.env(**SETTINGS)
    assert isinstance(plain.observation_space("player_0"), spaces.Box)
    plain.reset(seed=0)
    in_dict.reset(seed=0)
    for _ in plain.agent_iter():
        for agent in plain.agents:
            assert (plain.observe(agent) == in_dict.observe(agent)["observation"]).all()
            assert (
                plain.infos[agent]["action_mask"] == in_dict.observe(agent)["action_mask"]
            ).all()
        *_, terminated, _, info = plain.last()
        for env in (plain, in_dict):
            env.step(None if terminated else first_legal(info["action_mask"]))
    assert plain.game.terminated


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_pettingzoos_own_tests_pass():
    api_test(gofish_v0.env(mask="info", **SETTINGS), num_cycles=200)
    parallel_api_test(gofish_v0.parallel_env(mask="info", **SETTINGS), num_cycles=200)


def test_pettingzoos_illegal_move_wrapper_finds_the_mask():
    env = wrappers.TerminateIllegalWrapper(gofish_v0.env(mask="info", **SETTINGS), -1)
    env.reset(seed=0)
    env.step(first_illegal(env.last()[4]["action_mask"]))
    assert all(env.terminations.values())


@pytest.mark.parametrize("name", WRAPPERS)
def test_wrapped_aec_game_plays_to_the_end(name):
    env, size = wrapped(gofish_v0.env(mask="info", **SETTINGS), name)
    env.reset(seed=0)
    for agent in env.agent_iter():
        observation, _, terminated, _, info = env.last()
        assert observation.shape == (size,)
        assert env.observation_space(agent).contains(observation)
        env.step(None if terminated else first_legal(info["action_mask"]))
    assert env.unwrapped.game.terminated


@pytest.mark.parametrize("name", WRAPPERS)
def test_wrapped_parallel_game_plays_to_the_end(name):
    env, size = wrapped(gofish_v0.parallel_env(mask="info", **SETTINGS), name)
    _, infos = env.reset(seed=0)
    while env.agents:
        assert all(info["action_mask"].any() for info in infos.values())
        actions = {agent: first_legal(info["action_mask"]) for agent, info in infos.items()}
        observations, _, terminations, _, infos = env.step(actions)
        assert {each.shape for each in observations.values()} == {(size,)}
    assert all(terminations.values())


def test_forfeit_warning_says_where_the_mask_is():
    env = gofish_v0.env(mask="info")
    env.reset(seed=0)
    with pytest.warns(UserWarning, match=r'info\["action_mask"\]'):
        env.step(first_illegal(env.last()[4]["action_mask"]))
