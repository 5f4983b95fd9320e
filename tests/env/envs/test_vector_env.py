import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import DictInfoToList, RecordEpisodeStatistics

from gofish_env import GoFishVectorEnv, IllegalAction
from playing import first_illegal, first_legal, trace

MODES = [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP]
SMALL = {"ranks": 5, "suits": 2, "hand_size": 2}


def make(size=16, seed=0, **settings):
    envs = gymnasium.make_vec("gofish_env:GoFish-v0", size, **settings)
    envs.reset(seed=seed)
    return envs


def test_make_vec_gives_the_native_environment():
    envs = make(opponents=["easy", "hard"], players=3)
    assert type(envs) is GoFishVectorEnv
    assert envs.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP
    observations, rewards, terminated, truncated, info = envs.step(first_legal(envs.action_masks()))
    assert envs.observation_space.contains(observations)
    assert rewards.shape == terminated.shape == truncated.shape == (16,)
    assert terminated.dtype == truncated.dtype == bool
    assert envs.action_space.contains(envs.action_space.sample(tuple(info["action_mask"])))


@pytest.mark.parametrize("mode", MODES)
def test_one_game_steps_as_in_gymnasiums_own_vector_environment(mode):
    native = make(1, autoreset_mode=mode, reward="books", **SMALL)
    stock = make(
        1,
        vectorization_mode="sync",
        vector_kwargs={"autoreset_mode": mode},
        reward="books",
        **SMALL,
    )
    endings = 0
    for _ in range(60):
        actions = first_legal(native.action_masks())
        *ours, our_info = native.step(actions)
        *theirs, their_info = stock.step(actions)
        assert all(map(np.array_equal, ours, theirs))
        assert data_equivalence(our_info, their_info)
        endings += ours[2][0]
    assert endings > 5


@pytest.mark.parametrize("mode", MODES)
def test_gymnasium_wrappers_count_the_episodes(mode):
    envs = DictInfoToList(RecordEpisodeStatistics(make(autoreset_mode=mode, **SMALL)))
    envs.reset(seed=0)
    episodes = 0
    for _ in range(30):
        _, _, terminated, _, infos = envs.step(first_legal(envs.unwrapped.action_masks()))
        for info in np.array(infos)[terminated]:
            assert info["episode"]["r"] == 2 * info.get("final_info", info)["win_share"] - 1
            episodes += 1
    assert episodes > 50


def test_next_step_ignores_the_action_of_an_ended_game():
    envs = make(max_asks=1, seat=0, on_illegal="raise")
    assert envs.step(first_legal(envs.action_masks()))[3].all()
    _, rewards, terminated, truncated, _ = envs.step(np.full(16, 12))
    assert not np.any([rewards, terminated, truncated])


def test_threads_change_nothing():
    one, three = (make(4096, threads=threads, reward="books", **SMALL) for threads in (1, 3))
    assert trace(one, 8) == trace(three, 8)


def test_returned_arrays_are_the_callers():
    envs = make(**SMALL)
    *arrays, info = envs.step(first_legal(envs.action_masks()))
    arrays += [info["action_mask"], info["seat"]]
    kept = [array.copy() for array in arrays]
    trace(envs, 10)
    assert all(map(np.array_equal, arrays, kept))


@pytest.mark.filterwarnings("ignore:An illegal ask")
def test_illegal_ask_loses_only_its_own_game():
    envs = make(2)
    masks = envs.action_masks()
    _, rewards, terminated, _, _ = envs.step([first_legal(masks[0]), first_illegal(masks[1])])
    assert (rewards.tolist(), terminated.tolist()) == ([0, -1], [False, True])


def test_stand_in_asks_leave_the_callers_actions_alone():
    envs = make(on_illegal="random")
    actions = first_illegal(envs.action_masks())
    kept = actions.copy()
    assert not envs.step(actions)[2].any()
    assert np.array_equal(actions, kept)


def test_refused_actions_change_no_game():
    envs, untouched = make(2, on_illegal="raise"), make(2, on_illegal="raise")
    good, bad = first_legal(envs.action_masks()), first_illegal(envs.action_masks())
    for actions in ([good[0], bad[1]], [good[0], 13], good[:1], good.astype(float)):
        with pytest.raises(IllegalAction):
            envs.step(actions)
    assert trace(envs) == trace(untouched)


@pytest.mark.parametrize("kind", [list, np.array])
def test_list_of_seeds_decides_the_games(kind):
    assert trace(make(2, kind([1, 2]))) == trace(make(2, [1, 2])) != trace(make(2, [1, 3]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: make(0), "number of games"),
        (lambda: make(2, seed=[1]), "one for each of the 2 games"),
        (lambda: make(2, seed=[]), "one for each of the 2 games"),
        (lambda: make(autoreset_mode="same"), "SAME_STEP or DISABLED"),
        (lambda: make().reset(options={"reset_mask": np.ones(15, bool)}), "must be 16 bools"),
        (lambda: make().reset(options={"reset_mask": np.ones(16, int)}), "must be 16 bools"),
        (lambda: make(max_episode_steps=0), "max_episode_steps"),
    ],
)
def test_bad_settings_say_why(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("mode", list(AutoresetMode))
def test_step_limit_and_resets_are_as_in_gymnasiums_own_vector_environment(mode):
    settings = {"max_episode_steps": 3, "reward": "books"}
    native = make(1, autoreset_mode=mode, **settings)
    stock = make(1, vectorization_mode="sync", vector_kwargs={"autoreset_mode": mode}, **settings)
    cuts = 0
    for _ in range(20):
        actions = first_legal(native.action_masks())
        ours, theirs = native.step(actions), stock.step(actions)
        assert all(map(np.array_equal, ours[:4], theirs[:4]))
        cuts += ours[3][0]
        if ours[3][0] and mode == AutoresetMode.DISABLED:
            dealt = [envs.reset(options={"reset_mask": ours[3]})[0] for envs in (native, stock)]
            assert np.array_equal(*dealt)
    assert cuts >= 5


def test_reset_mask_deals_only_the_marked_games():
    envs = RecordEpisodeStatistics(make(autoreset_mode=AutoresetMode.DISABLED, **SMALL))
    _, info = envs.reset(seed=0)
    partial_resets = 0
    for _ in range(30):
        before, _, ended, _, info = envs.step(first_legal(info["action_mask"]))
        if ended.any():
            with pytest.raises(RuntimeError, match=f"game {ended.argmax()} is over.*reset_mask"):
                envs.unwrapped.step(first_legal(info["action_mask"]))
            after, info = envs.reset(options={"reset_mask": ended})
            assert ((after != before).any(axis=1) == ended).all()
            partial_resets += not ended.all()
    assert partial_resets > 5


def test_reset_mask_takes_a_deck_and_needs_games_in_play():
    envs, second = make(2, seat=0), np.array([False, True])
    first_hand = envs.views().hand[0]
    envs.reset(options={"reset_mask": second, "deck": list(range(13)) * 4})
    assert envs.views().hand.tolist() == [first_hand.tolist(), [1, 0] * 6 + [1]]
    with pytest.raises(RuntimeError, match=r"call reset\(\)"):
        gymnasium.make_vec("GoFish-v0", 2).reset(options={"reset_mask": second})
