"""With `every_ask=True` a step is one ask at the table, and the observation shows it."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from gofish_agents import from_function
from gofish_env import Encoding, Game, Refusal, Rules, gofish_v0, sample_actions
from gofish_train import GoFishVecEnv

ID = "gofish_env:GoFish-v0"
FIRST_LEGAL = from_function(lambda _, masks: masks.argmax(axis=1))


def episode(env, seed, choose=lambda info: info["action_mask"].argmax(), **options):
    """The parts of each observation with its info, and the rewards."""
    observation, info = env.reset(seed=seed, options=options)
    seen, rewards, done = [(env.unwrapped.encoding.decode(observation), info)], [], False
    while not done:
        observation, reward, terminated, truncated, info = env.step(choose(info))
        seen.append((env.unwrapped.encoding.decode(observation), info))
        rewards.append(reward)
        done = terminated or truncated
    return seen, rewards


@pytest.mark.parametrize("observation", ["hand", "belief", "since_last"])
def test_each_step_plays_and_shows_one_ask(observation):
    rules, deck = Rules(4), np.random.default_rng(0).permutation(np.arange(52) // 4)
    settings = {"rules": rules, "observation": observation, "reward": "books", "seat": 2}
    env = gymnasium.make(ID, every_ask=True, opponents=FIRST_LEGAL, **settings)
    seen, rewards = episode(env, 0, deck=deck)
    game = Game(rules, deck=deck)
    assert not seen[0][0]["ask_seat"].any()
    for (before, info), (after, _), reward in zip(seen[:-1], seen[1:], rewards, strict=True):
        mover, books = game.mover, game.view(2).books
        assert info["to_move"] is (mover == 2)
        assert before["to_move"] == (mover == 2)
        assert not before["over"]
        allowed = np.flatnonzero(info["action_mask"]).tolist()
        assert allowed == (game.legal_actions() if mover == 2 else [0])
        game.step(game.legal_actions()[0])
        [ask], gained = game.view(2).recent_asks(1), game.view(2).books - books
        assert after["ask_seat"][-1].argmax() == (mover - 2) % 4
        assert after["ask_rank"][-1].argmax() == ask["rank"]
        assert after["ask_passed"][-1] * 4 == ask["passed"]
        assert (after["hand"] * 4 == game.view(2).hand).all()
        assert reward == pytest.approx(gained[2] - (gained.sum() - gained[2]) / 3)
    assert game.view(2).over
    assert seen[-1][0]["over"] == 1
    assert seen[-1][0]["win_share"] == pytest.approx(seen[-1][1]["win_share"])


def test_action_does_nothing_while_others_move():
    env = gymnasium.make(ID, players=3, every_ask=True, on_illegal="raise")
    noisy = episode(env, 1, lambda info: info["action_mask"].argmax() if info["to_move"] else 25)
    np.testing.assert_equal(noisy, episode(env, 1))


def test_games_are_those_of_the_usual_environment():
    usual, every = (gymnasium.make(ID, players=3, series=3, every_ask=e) for e in (False, True))
    for seed in range(5):
        (few, paid), (many, paid_by_ask) = episode(usual, seed), episode(every, seed)
        own = [parts["known"] for parts, info in many if info["to_move"]]
        np.testing.assert_equal(own, [parts["known"] for parts, _ in few[:-1]])
        assert sum(paid) == pytest.approx(sum(paid_by_ask))
        assert few[-1][1]["win_share"] == many[-1][1]["win_share"]


def test_series_shows_each_last_ask_and_result_before_the_next_deal():
    seen, rewards = episode(gymnasium.make(ID, players=3, series=4, every_ask=True), 3)
    ends = [step for step, (parts, _) in enumerate(seen) if parts["over"]]
    assert len(ends) == 4
    assert ends[-1] == len(seen) - 1
    shares = [seen[step][0]["win_share"].item() for step in ends]
    assert np.mean(shares) == pytest.approx(seen[-1][1]["win_share"])
    assert [rewards[step - 1] for step in ends] == pytest.approx([(3 * s - 1) / 2 for s in shares])
    for step in ends[:-1]:
        (last, info), (dealt, _) = seen[step : step + 2]
        assert last["ask_book"] == 1
        assert not info["to_move"]
        assert info["action_mask"].sum() == 1
        assert not dealt["ask_seat"].any()
        assert rewards[step] == 0


@pytest.mark.parametrize("series", [1, 3])
def test_equal_players_win_par_although_games_end_at_the_deal(series):
    rules = Rules(3, ranks=3, suits=2, hand_size=2, ends="first_out")
    envs = gymnasium.make_vec(
        ID, 500, rules=rules, opponents="random", every_ask=True, series=series
    )
    rng, (_, info), shares, paid = np.random.default_rng(0), envs.reset(seed=0), [], np.zeros(500)
    for _ in range(100):
        _, rewards, ended, _, info = envs.step(sample_actions(info["action_mask"], rng))
        paid += rewards
        if ended.any():
            shares += list(info["win_share"][ended])
            assert paid[ended] == pytest.approx(series * (3 * info["win_share"][ended] - 1) / 2)
            paid[ended] = 0
    assert np.mean(shares) == pytest.approx(1 / 3, abs=0.015)


@pytest.mark.parametrize("every_ask", [False, True])
def test_info_says_what_replaced_an_illegal_ask(every_ask):
    settings = {"every_ask": every_ask, "on_illegal": "random", "seat": 0, "observation": "history"}
    env = gymnasium.make(ID, **settings)
    mask = env.reset(seed=0)[1]["action_mask"]
    observation, *_, info = env.step(mask.argmin())
    ranks = env.unwrapped.encoding.decode(observation)["ask_rank"]
    assert info["replaced_by"] == ranks[ranks.any(axis=1)][0].argmax()
    assert "replaced_by" not in env.step(info["action_mask"].argmax())[-1]

    envs, for_sb3 = gymnasium.make_vec(ID, 2, **settings), GoFishVecEnv(2, **settings)
    masks = envs.reset(seed=0)[1]["action_mask"]
    actions = np.array([masks[0].argmax(), masks[1].argmin()])
    info = envs.step(actions)[-1]
    assert info["_replaced_by"].tolist() == [False, True]
    assert masks[1, info["replaced_by"][1]]
    for_sb3.seed(0)
    for_sb3.reset()
    replaced = [each.get("replaced_by") for each in for_sb3.step(actions)[-1]]
    assert replaced == [None, info["replaced_by"][1]]


def test_sb3s_environment_plays_the_vector_environments_games():
    settings = {"players": 3, "series": 2, "every_ask": True}
    envs = gymnasium.make_vec(ID, 8, autoreset_mode="SameStep", **settings)
    for_sb3 = GoFishVecEnv(8, **settings)
    for_sb3.seed(0)
    (observations, info), theirs, infos = envs.reset(seed=0), for_sb3.reset(), for_sb3.reset_infos
    for _ in range(300):
        assert (observations == theirs).all()
        assert (observations == envs.unwrapped.encoding.encode(envs.unwrapped.views())).all()
        assert info["to_move"].tolist() == [each["to_move"] for each in infos]
        actions = for_sb3.action_masks().argmax(axis=1)
        (observations, *_, info), (theirs, *_, infos) = envs.step(actions), for_sb3.step(actions)


def test_step_limit_counts_every_ask_and_leaves_one_action():
    envs = gymnasium.make_vec(ID, 32, every_ask=True, max_episode_steps=3)
    info = envs.reset(seed=0)[1]
    for _ in range(3):
        *_, truncated, info = envs.step(info["action_mask"].argmax(axis=1))
    assert truncated.all()
    assert (envs.unwrapped.views().asks == 3).all()
    assert not info["to_move"].any()
    assert (info["action_mask"] == (np.arange(13) == 0)).all()


def test_gymnasiums_checker_passes():
    check_env(gymnasium.make("gofish_env:GoFishMemoryEasy-v1").unwrapped, skip_render_check=True)


def test_observation_keeps_its_fields_in_place():
    plain, longer = (Encoding(Rules(), "memory", every_ask=each) for each in (False, True))
    assert {name: longer.layout[name] for name in plain.layout} == plain.layout
    assert plain != longer


def test_environments_without_it_refuse_it():
    with pytest.raises(Refusal, match="every_ask"):
        gofish_v0.env(every_ask=True)
    with pytest.raises(Refusal, match="every_ask"):
        gymnasium.make("gofish_env:GoFishText-v0", every_ask=True)
    with pytest.raises(Refusal, match="every_ask"):
        gymnasium.make(ID, every_ask="yes")
