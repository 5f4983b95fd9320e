import copy
import multiprocessing
import pickle

import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo import test as conformance

from gofish_env import IllegalAction, gofish_v0


def choose(observations, rng):
    return {
        agent: rng.choice(np.flatnonzero(seen["action_mask"]))
        for agent, seen in observations.items()
    }


def play_on(env, observations, seed=0):
    """Every step from here to the end of the game."""
    rng, steps = np.random.default_rng(seed), []
    while env.agents:
        steps.append(env.step(choose(observations, rng)))
        observations = steps[-1][0]
    return steps


def started(seed=0, **settings):
    env = gofish_v0.parallel_env(**{"players": 3, "on_illegal": "raise"} | settings)
    return env, env.reset(seed=seed)[0]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"players": 4, "preset": "draw_five", "reward": "books", "observation": "belief"},
        {"players": 10, "observation": "history"},
        {"players": 3, "max_cycles": 2},
        {"ranks": 2, "hand_size": 2},
    ],
)
def test_passes_parallel_api_test(settings):
    conformance.parallel_api_test(gofish_v0.parallel_env(on_illegal="raise", **settings))


def test_passes_parallel_seed_test():
    conformance.parallel_seed_test(lambda: gofish_v0.parallel_env(players=3, on_illegal="random"))


@pytest.mark.parametrize("reward", ["win", "books"])
@pytest.mark.parametrize("players", [2, 4])
def test_plays_the_same_game_as_the_aec_environment(players, reward):
    env, observations = started(5, players=players, reward=reward)
    turns = gofish_v0.env(players=players, reward=reward)
    turns.reset(seed=5)
    steps = play_on(env, observations)
    for action, (seen, rewards, terminated, *_) in zip(env.game.actions, steps, strict=True):
        turns.step(action)
        assert (rewards, terminated) == (turns.rewards, turns.terminations)
        for agent in turns.agents:
            assert np.array_equal(seen[agent]["observation"], turns.observe(agent)["observation"])
    assert np.array_equal(env.state(), turns.state())
    assert all(steps[-1][2].values())


def test_only_the_mover_has_a_choice():
    env, observations = started()
    rng = np.random.default_rng(0)
    while env.agents:
        observations, *_, infos = env.step(choose(observations, rng))
        game = env.game
        for seat, agent in enumerate(env.possible_agents):
            to_move = seat == game.mover and not game.over
            allowed = np.flatnonzero(observations[agent]["action_mask"]).tolist()
            assert infos[agent]["to_move"] is to_move
            assert allowed == (game.legal_actions() if to_move else [0])
            assert env.observation_space(agent).contains(observations[agent])


@pytest.mark.parametrize("others", [{}, {"player_1": None, "player_2": 17}])
def test_what_waiting_seats_send_is_ignored(others):
    (env, observations), (twin, _) = started(), started()
    actions = choose(observations, np.random.default_rng(0))
    assert data_equivalence(
        env.step({"player_0": actions["player_0"]} | others), twin.step(actions)
    )


@pytest.mark.parametrize("actions", [{}, {"player_1": 0}, [0, 0, 0], 3])
def test_a_step_without_the_movers_action_is_refused(actions):
    env, _ = started()
    with pytest.raises(ValueError, match="player_0 is to move"):
        env.step(actions)
    assert env.game.asks == 0


def test_an_illegal_ask_raises_or_loses():
    env, observations = started()
    illegal = {"player_0": observations["player_0"]["action_mask"].argmin()}
    with pytest.raises(IllegalAction, match="holds none"):
        env.step(illegal)
    assert env.agents == env.possible_agents

    env, _ = started(on_illegal="lose")
    with pytest.warns(UserWarning, match="illegal ask"):
        observations, rewards, terminated, *_ = env.step(illegal)
    assert rewards["player_0"] == -1
    assert all(terminated.values())
    assert [seen["action_mask"].sum() for seen in observations.values()] == [1, 1, 1]


def test_a_stalled_game_is_truncated_for_every_seat():
    steps = play_on(*started(max_asks=4))
    _, rewards, terminated, truncated, _ = steps[-1]
    assert len(steps) == 4
    assert all(truncated.values())
    assert not any(terminated.values())
    assert not any(rewards.values())


def test_a_step_outside_a_game_is_refused():
    with pytest.raises(RuntimeError, match="call reset"):
        gofish_v0.parallel_env().step({"player_0": 0})
    env, observations = started()
    play_on(env, observations)
    with pytest.raises(RuntimeError, match="call reset"):
        env.step({"player_0": 0})


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_plays_on_alone_and_alike(clone):
    env, observations = started()
    observations = env.step(choose(observations, np.random.default_rng(1)))[0]
    twin = clone(env)
    steps = play_on(env, observations)
    assert twin.game.asks == 1
    assert data_equivalence(tuple(play_on(twin, observations)), tuple(steps))
    assert data_equivalence(twin.reset(), env.reset())


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.slow
def test_plays_alike_in_another_process(method):
    if method not in multiprocessing.get_all_start_methods():
        pytest.skip(f"this platform has no {method}")
    env, observations = started()
    actions = choose(observations, np.random.default_rng(0))
    with multiprocessing.get_context(method).Pool(1) as pool:
        there = pool.apply(env.step, (actions,))
    assert data_equivalence(there, env.step(actions))
