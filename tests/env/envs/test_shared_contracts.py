"""What Gymnasium and PettingZoo promise of any environment."""

import copy

import gymnasium
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode

from gofish_env import GameBatch, Refusal, Rules, gofish_v0
from gofish_env.rules import RULE_FIELDS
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


@pytest.mark.parametrize("at_first", [2, 4, 9])
def test_max_cycles_counts_the_steps_of_the_parallel_environment(at_first):
    env = gofish_v0.parallel_env(players=3, max_cycles=at_first)
    if at_first != 4:
        env.reset()
        env.max_cycles = 4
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
    with pytest.warns(UserWarning, match=r'info\["action_mask"\] or env.unwrapped.*GoFishUnmasked'):
        env.step(first_illegal(info["action_mask"]))


def every_environment(**keywords):
    single, vector = gymnasium.make(ID, **keywords), gymnasium.make_vec(ID, 2, **keywords)
    return gofish_v0.env(**keywords), gofish_v0.parallel_env(**keywords), single.unwrapped, vector


def test_every_setting_reads_back_and_refuses_a_change():
    given = {"players": 3, "reward": "books", "observation": "hand", "on_illegal": "raise"}
    names = ["rules", "encoding", "preset", "history_length", "opponents", "seat", "threads"]
    names += ["keep_log", "mask", "max_episode_steps", "autoreset_mode", *RULE_FIELDS]
    for env in every_environment(**given):
        for name in [*given, *names]:
            with pytest.raises(Refusal, match=f"{name} cannot be changed"):
                setattr(env, name, 2)
        assert {name: getattr(env, name) for name in given} == given
    with pytest.raises(Refusal, match="autoreset cannot be changed"):
        GameBatch(Rules(), 1).autoreset = False


def test_opponents_cannot_be_changed_through_wrappers():
    env = gymnasium.make(ID, opponents="easy")
    with pytest.raises(Refusal, match="opponents cannot be changed"):
        env.set_wrapper_attr("opponents", "hard")
    with pytest.raises(Refusal, match="opponents cannot be changed"):
        gymnasium.make_vec(ID, 2, vectorization_mode="sync").set_attr("opponents", "hard")
    assert [each.name for each in env.get_wrapper_attr("opponents")] == ["easy"]


def test_a_render_mode_that_is_set_takes_effect():
    for env in every_environment():
        env.reset(seed=0)
        env.render_mode = "ansi"
        assert "pond" in str(env.render())
        with pytest.raises(Refusal, match="no render_mode named"):
            env.render_mode = "text"


@pytest.mark.parametrize("options", [{"decks": []}, {"actions": [1]}, {"games": None}, ["deck"]])
def test_unknown_reset_options_are_refused(options):
    for env in every_environment():
        with pytest.raises(Refusal, match="option"):
            env.reset(options=options)


@pytest.mark.parametrize(
    ("make", "keywords"),
    [
        (gymnasium.make, {"rules": Rules(players=3), "seat": np.int64(1)}),
        (gymnasium.make, {"rules": Rules.preset("five_card", players=3), "refill": 2}),
        (gymnasium.make, {"rules": Rules(players=10, ranks=5, hand_size=2)}),
        (gymnasium.make_vec, {"rules": Rules(players=3), "opponents": ("easy", "hard")}),
        (gymnasium.make_vec, {"num_envs": 2, "autoreset_mode": AutoresetMode.SAME_STEP}),
    ],
)
def test_a_spec_comes_back_from_json(make, keywords):
    env = make(ID, **keywords)
    twin = make(EnvSpec.from_json(env.spec.to_json()))
    assert twin.unwrapped.rules == env.unwrapped.rules
    assert twin.metadata == env.metadata
    assert twin.spec.to_json() == env.spec.to_json()
    assert games_after_reset(twin, seed=1) == games_after_reset(env, seed=1)


@pytest.mark.filterwarnings("error:An illegal ask")
def test_a_learner_that_cannot_mask_plays_whole_games():
    env = gymnasium.make("gofish_env:GoFishUnmasked-v0")
    env.reset(seed=0)
    while not env.step(0)[2]:
        pass
    assert env.unwrapped.views().books.sum() == 13
