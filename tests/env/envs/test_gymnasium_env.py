import random
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from gofish_agents import load
from gofish_env import GoFishEnv, IllegalAction
from playing import ENCODINGS, Scripted, Spy, first_illegal, stacked, trace

pytestmark = pytest.mark.filterwarnings("ignore:An illegal ask")


def make(**settings):
    return gymnasium.make("gofish_env:GoFish-v0", **settings)


def env_at(game, opponents="random", seat=0, **settings):
    env = make(rules=game.rules, opponents=opponents, seat=seat, **settings)
    env.reset(seed=0, options={"deck": game.deck})
    return env


@pytest.mark.parametrize("observation", ENCODINGS)
@pytest.mark.parametrize("on_illegal", ["lose", "random"])
def test_gymnasium_checker_passes_without_a_warning(observation, on_illegal):
    env = make(
        players=3, observation=observation, on_illegal=on_illegal, opponents=["easy", "hard"]
    )
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", "An illegal ask")
        check_env(env.unwrapped)


@pytest.mark.parametrize("observation", ENCODINGS)
@pytest.mark.slow
def test_sb3_checker_passes_without_a_warning(observation):
    checker = pytest.importorskip("stable_baselines3.common.env_checker")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.filterwarnings("ignore", "An illegal ask")
        checker.check_env(make(observation=observation))


@pytest.mark.slow
def test_maskable_ppo_finds_the_masks_through_sb3s_own_helper():
    contrib = pytest.importorskip("sb3_contrib")
    from stable_baselines3.common.env_util import make_vec_env

    envs = make_vec_env("gofish_env:GoFish-v0", 2, seed=0, env_kwargs={"on_illegal": "raise"})
    model = contrib.MaskablePPO("MlpPolicy", envs, n_steps=64, n_epochs=1, seed=0).learn(128)
    assert {abs(episode["r"]) for episode in model.ep_info_buffer} == {1.0}


def test_loss_on_an_opponents_move_reaches_the_learner():
    game = stacked(["A 2", "2 3"], pond="3 A", ranks=3, suits=2)
    env = env_at(game, Scripted([0, 1, 2, 0]))
    _, reward, terminated, truncated, info = env.step(0)
    assert (reward, terminated, truncated, info["win_share"]) == (-1.0, True, False, 0.0)
    assert (type(reward), type(terminated), type(truncated)) == (float, bool, bool)
    assert info["action_mask"].all()


def test_book_made_before_the_first_move_is_paid_with_the_first_step_only():
    game = stacked(["A A A 2", "3 4 5 6"], pond="9 3 4", suits=3)
    env = env_at(game, Scripted([1]), seat=1, reward="books")
    assert [env.step(lucky_rank)[1] for lucky_rank in (2, 3)] == [-1, 0]


def test_truncation_is_not_termination():
    env = env_at(stacked(["A 2", "A 3"], suits=2, max_asks=1))
    assert env.step(0)[1:4] == (0.0, False, True)
    with pytest.raises(RuntimeError, match="call reset"):
        env.step(1)


def test_seat_is_drawn_for_each_game_unless_fixed():
    def seats(env):
        env.reset(seed=0)
        return {env.reset()[1]["seat"] for _ in range(30)}

    assert seats(make(players=3)) == {0, 1, 2}
    assert seats(make(players=3, seat=2)) == {2}


def test_pool_is_drawn_from_for_each_seat_and_game():
    spies = [Spy(), Spy()]
    env, lineups = GoFishEnv(spies, players=3, seat=2), set()
    for seed in range(30):
        env.reset(seed=seed)
        lineups.add(tuple(frozenset(int(v.seat[0]) for v in spy.views) for spy in spies))
        for spy in spies:
            spy.views.clear()
    assert len(lineups) == 4


def test_seed_decides_everything_and_no_global_generator_is_read():
    def run(seed, global_seed):
        np.random.seed(global_seed)  # noqa: NPY002
        random.seed(global_seed)
        env = make(players=3, opponents=["random", "easy"])
        env.reset(seed=seed, options={"options": 1})
        return trace(env, 120)

    assert run(1, global_seed=1) == run(1, global_seed=2) != run(2, global_seed=1)


def test_seeding_again_starts_over():
    env = make(players=3, opponents=["random", "easy"])
    env.reset(seed=3)
    first = trace(env, 80)
    env.reset(seed=3)
    assert trace(env, 80) == first


def test_neighbouring_seeds_share_no_game():
    env = make(seat=0, hand_size=20)
    hands = [env.reset(seed=None if n else s)[0].tobytes() for s in range(10) for n in range(10)]
    assert len(set(hands)) == 100


def test_action_masks_match_info_and_are_the_callers():
    env = make()
    _, info = env.reset(seed=0)
    mask = env.unwrapped.action_masks()
    assert mask.dtype == np.int8
    assert np.array_equal(mask, info["action_mask"])
    assert mask[env.action_space.sample(mask)]
    mask[:] = info["action_mask"][:] = 0
    assert env.unwrapped.action_masks().any()


@pytest.mark.parametrize("kind", [int, np.int8, np.uint64, np.array])
def test_action_may_be_any_kind_of_integer(kind):
    env = env_at(stacked(["K 2", "K 3"], suits=2), reward="books")
    assert env.step(kind(12))[1] == 1


def test_game_that_is_cut_off_before_the_learner_moves_is_truncated():
    env = make(seat=1, max_asks=1, on_illegal="raise")
    env.reset(seed=0)
    assert env.step(0)[1:4] == (0.0, False, True)


@pytest.mark.parametrize(("reward", "paid"), [("win", -1.0), ("books", -13.0)])
def test_illegal_ask_loses_and_warns_at_the_callers_line(reward, paid):
    env = env_at(stacked(["A 2", "3 4"]), reward=reward).unwrapped
    with pytest.warns(UserWarning, match=r"action_masks\(\)") as said:
        _, earned, terminated, _, info = env.step(12)
    assert (earned, terminated, info["win_share"]) == (paid, True, 0.0)
    assert said[0].filename == __file__


def test_unmasked_learner_plays_whole_games_with_random_stand_ins():
    env = make(on_illegal="random")
    env.reset(seed=0)
    steps = 1
    while not env.step(first_illegal(env.unwrapped.action_masks()))[2]:
        steps += 1
    assert steps > 10


@pytest.mark.parametrize(("on_illegal", "action"), [("raise", 12), ("lose", 13), ("random", 0.0)])
def test_refused_action_changes_nothing(on_illegal, action):
    env, untouched = (env_at(stacked(["A 2", "3 4"]), on_illegal=on_illegal) for _ in range(2))
    with pytest.raises(IllegalAction):
        env.unwrapped.step(action)
    assert trace(env) == trace(untouched)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"options": {"deck": [0, 0, 1, 1]}, "seed": -1}, "seed must be"),
        ({"seed": 1, "options": {"deck": [0, 1]}}, "shape"),
    ],
)
def test_refused_reset_changes_nothing(arguments, message):
    env, untouched = (env_at(stacked(["A 2", "A 2"], ranks=2, suits=2)) for _ in range(2))
    with pytest.raises(ValueError, match=message):
        env.reset(**arguments)
    assert trace(env) == trace(untouched)


def test_learner_never_inherits_the_move_of_an_opponent_that_failed():
    env = env_at(stacked(["A 2", "3 4"], pond="9"), Scripted([0, 12]))
    with pytest.raises(IllegalAction, match='policy "Scripted" broke the rules'):
        env.step(0)
    with pytest.raises(RuntimeError, match="call reset"):
        env.step(2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: make(opponents="hrad"), 'Did you mean "hard"'),
        (lambda: make(opponents=[]), "opponents must be"),
        (lambda: make(opponent="hard"), 'Did you mean "opponents"'),
        (lambda: make(seat=2), "seat must be a whole number from 0 to 1"),
        (lambda: GoFishEnv("hard"), "gofish_agents.load"),
    ],
)
def test_bad_settings_say_why(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_use_before_reset_says_to_reset():
    env = GoFishEnv(load("random"))
    for use in (lambda: env.step(0), env.action_masks):
        with pytest.raises(RuntimeError, match="call reset"):
            use()
