"""`privileged`, `set_opponents`, and going on from a position."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from gofish_agents import load
from gofish_env import Game, GameBatch, RecurrentPolicy, Refusal, Rules, gofish_v0, sample_actions

ID, SMALL = "gofish_env:GoFish-v0", Rules(players=3, ranks=5, hand_size=3)


def position(asks, rules=SMALL, seed=0):
    game, rng = Game(rules, seed=seed), np.random.default_rng(seed)
    while game.asks < asks and not game.over:
        game.step(rng.choice(game.legal_actions()))
    return game


def assert_in_step(encoding, observations, hands):
    fields, rules = encoding.decode(np.asarray(observations)), encoding.rules
    assert np.allclose(fields["hand"] * rules.suits, hands[..., 0, :])
    assert np.allclose(fields["hand_sizes"] * rules.deck_size, hands.sum(axis=-1))
    assert (fields["known"] * rules.suits <= hands).all()


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_hands_go_with_the_observation_and_change_nothing_else(mode):
    settings = {"rules": SMALL, "opponents": {"hard": 3, "easy": 1}, "autoreset_mode": mode}
    envs, plain = (gymnasium.make_vec(ID, 32, privileged=p, **settings) for p in (True, False))
    (_, info), rng, names = envs.reset(seed=0), np.random.default_rng(0), []
    assert "hands" not in plain.reset(seed=0)[1]
    for _ in range(60):
        actions, before = sample_actions(info["action_mask"], rng), info["opponents"]
        observations, _, ended, _, info = envs.step(actions)
        assert (plain.step(actions)[0] == observations).all()
        assert_in_step(envs.encoding, observations, info["hands"])
        names.append(info["opponents"])
        if "final_info" in info:
            final = info["final_info"]
            assert_in_step(envs.encoding, list(info["final_obs"][ended]), final["hands"][ended])
            assert (final["opponents"] == before)[ended].all()
    assert np.shape(names) == (60, 32, 2)
    assert np.mean(np.array(names) == "hard") == pytest.approx(0.75, abs=0.06)


def test_names_are_of_those_who_play_the_seats():
    first = load("random")
    first.name, first.act_batch = "first", lambda views, rng: views.action_mask.argmax(axis=1)
    env = gymnasium.make(
        ID, players=4, opponents=[first, "random"], privileged=True, on_illegal="random"
    ).unwrapped
    check_env(env, skip_render_check=True)
    for seed in range(5):
        (_, info), over = env.reset(seed=seed), False
        while not over:
            _, _, over, _, info = env.step(env.action_space.sample(info["action_mask"]))
        game = env._seat_batch.batch.game(0)
        replay, others = Game(game.rules, deck=game.deck), set()
        for action in game.actions:
            others |= {replay.mover} if action != replay.legal_actions()[0] else set()
            replay.step(action)
        seats = (info["seat"] + np.arange(1, 4)) % 4
        assert [("first", "random")[seat in others] for seat in seats] == list(info["opponents"])


def test_sb3_shows_hands_and_takes_new_opponents():
    from stable_baselines3.common.vec_env import VecMonitor

    from gofish_train import GoFishVecEnv

    env = GoFishVecEnv(8, "easy", rules=SMALL, privileged=True)
    env.seed(0)
    env.set_options({"game": (game := position(3))})
    assert (env.reset() == env.encoding.encode(game.view(game.mover))).all()
    assert (env.reset_infos[7]["hands"] == np.roll(game.hands, -game.mover, axis=0)).all()
    VecMonitor(env).env_method("set_opponents", "tips")
    dealt, rng = np.zeros(8, bool), np.random.default_rng(0)
    while not dealt.all():
        observations, _, dones, infos = env.step(sample_actions(env.action_masks(), rng))
        for game, info in enumerate(infos):
            assert_in_step(env.encoding, observations[game], info["hands"])
            if dones[game]:
                assert_in_step(env.encoding, info["terminal_observation"], info["terminal_hands"])
                assert set(info["terminal_opponents"]) == {"tips" if dealt[game] else "easy"}
            dealt[game] |= dones[game]
            assert set(info["opponents"]) == {"tips" if dealt[game] else "easy"}


class Counting(RecurrentPolicy):
    """Fails unless its state has counted its seat's every ask."""

    def initial_state(self, count):
        return np.full(count, 7)

    def act_with_state(self, views, state, rng):
        made = [sum(e.kind == "ask" and e.seat == view.seat for e in view.log) for view in views]
        assert (state - 7).tolist() == made
        return sample_actions(views.action_mask, rng), state + 1


@pytest.mark.parametrize("vectorization", ["vector_entry_point", "sync"])
def test_games_in_play_keep_their_opponents_and_those_keep_their_state(vectorization):
    settings = {"rules": SMALL, "privileged": True, "vectorization_mode": vectorization}
    envs, rng = (
        gymnasium.make_vec(ID, 6, opponents=Counting(), **settings),
        np.random.default_rng(0),
    )
    info, seated, ended = envs.reset(seed=0)[1], np.full(6, "Counting", object), np.zeros(6, bool)
    for step in range(60):
        new = [Counting(), load("easy"), load("hard")][step // 2 % 3]
        for env in getattr(envs, "envs", [envs]):
            env.unwrapped.set_opponents(new)
            assert env.unwrapped.opponents == (new,)
            assert len(env.unwrapped._seat_batch.policies) <= 7
        seated[ended] = new.name
        _, _, ended, _, info = envs.step(sample_actions(info["action_mask"], rng))
        assert (info["opponents"] == seated[:, np.newaxis]).all()


@pytest.mark.parametrize(
    ("opponents", "cause"),
    [
        ("expert", "expert covers"),
        ({"hard": -1}, "weight"),
        ([], "a list"),
        (Counting(), "keep_log"),
    ],
)
def test_refused_opponents_change_nothing(opponents, cause):
    env = gymnasium.make(ID, rules=SMALL, keep_log=False).unwrapped
    env.reset(seed=0)
    twin = pickle.loads(pickle.dumps(env))
    with pytest.raises(Refusal, match=cause):
        env.set_opponents(opponents)
    assert env.opponents[0].name == "hard"
    assert all((env.reset()[0] == twin.reset()[0]).all() for _ in range(5))


def test_batch_of_positions_plays_on_as_its_games_do():
    endless = Rules(must_hold=False, go_again="never", max_asks=600)
    games = [Game(endless, seed=1), Game(endless, seed=2)]
    for _ in range(300):  # past the room that a new log has
        games[1].step(games[1].legal_actions()[0])
    batch = GameBatch.from_games(games, observation="history").take([1, 0, 1])
    games = [games[slot].copy() for slot in (1, 0, 1)]
    for _ in range(290):
        assert list(batch.views()) == [game.view(game.mover) for game in games]
        actions = [game.legal_actions()[-(row > 1)] for row, game in enumerate(games)]
        batch.step(actions)
        for game, action in zip(games, actions, strict=True):
            game.step(action)
    assert [batch.game(slot).log for slot in range(3)] == [game.log for game in games]


def test_copies_are_independent():
    game = position(4)
    batch = GameBatch.from_games([game])
    batch.take([0]).step(game.legal_actions()[:1])
    assert batch.asks[0] == 4
    batch.step(game.legal_actions()[:1])
    assert game.asks == 4


def test_books_that_were_down_are_not_paid_again():
    game = position(40, Rules())
    before = game.books
    assert before[0] != before[1]
    batch, env = GameBatch.from_games([game], reward="books"), gofish_v0.env(reward="books")
    env.reset(options={"game": game})
    env.step(action := game.legal_actions()[0])
    paid = batch.step([action])[0][0]
    gained = batch.books[0] - before
    assert paid.tolist() == list(env.rewards.values()) == (gained - gained[::-1]).tolist()


def test_pettingzoo_goes_on_from_a_position_and_shares_the_batchs_state():
    game = position(5)
    batch = GameBatch.from_games([position(1), game])
    for env in (gofish_v0.env(rules=SMALL), gofish_v0.parallel_env(rules=SMALL)):
        env.reset(seed=0, options={"game": game})
        assert env.game.log == game.log
        assert (env.state() == batch.state()[1]).all()
        env.reset()
        assert (env.game.asks, game.asks) == (0, 5)
    hands = batch.state()[1, batch.state_layout["hands"].slice]
    assert (hands * SMALL.suits == game.hands.ravel()).all()


@pytest.mark.parametrize("seat", [None, 0, 1, 2])
def test_gymnasium_goes_on_from_a_position_with_opponents_that_remember_it(seat):
    game, env = (
        position(9, Rules(players=3)),
        gymnasium.make(ID, players=3, seat=seat, opponents=Counting()),
    )
    (_, info), over = env.reset(seed=0, options={"game": game}), False
    view = env.unwrapped.views()[0]
    assert view.seat == info["seat"] == (game.mover if seat is None else seat)
    told = game.view(view.seat)
    assert view == told if view.seat == game.mover else view.log[: len(told.log)] == told.log
    while not over:
        _, _, over, _, info = env.step(env.action_space.sample(info["action_mask"]))


def test_vector_takes_a_position_for_each_marked_game():
    envs, games = gymnasium.make_vec(ID, 3, rules=SMALL), [position(2), None, position(6, seed=1)]
    envs.reset(seed=0)
    kept = envs.views()[1]
    envs.reset(options={"game": games, "reset_mask": np.array([True, False, True])})
    assert list(envs.views()) == [game.view(game.mover) if game else kept for game in games]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"game": position(999)}, "is over"),
        ({"game": Game(seed=0)}, "cannot go on under the rules"),
        ({"game": position(1).view(0)}, "must be a Game, not View"),
        ({"game": position(1), "deck": position(1).deck}, "not both"),
    ],
)
def test_refused_position_changes_nothing(options, cause):
    envs = [gymnasium.make(each, rules=SMALL) for each in (ID, "gofish_env:GoFishText-v0")]
    for env in (*envs, gymnasium.make_vec(ID, 2, rules=SMALL), gofish_v0.parallel_env(rules=SMALL)):
        env.reset(seed=0)
        twin = copy.deepcopy(env)
        with pytest.raises(Refusal, match=cause):
            env.reset(seed=1, options=options)
        assert str(env.reset()) == str(twin.reset())
    if "deck" not in options:
        with pytest.raises(Refusal, match=cause):
            GameBatch.from_games([position(1), options["game"]])
