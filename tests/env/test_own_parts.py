"""A user's observation and reward, wherever a built-in's name is taken."""

import functools
import pickle
import traceback

import gymnasium
import numpy as np
import pytest

from gofish_agents import Record, evaluate, from_function, to_arrays
from gofish_env import Encoding, Game, GameBatch, Refusal, Rules, gofish_v0, sample_actions
from gofish_env.utils.user_code import is_import_path, name_of
from playing import TABLES, Spy, finished_game, first_illegal, first_legal, positions, trace

THREE = Rules(players=3, ranks=6, hand_size=3)


def last_four(views):
    return np.hstack([views.hand, views.recent_asks(4)["rank"]])


def as_history(views):
    return Encoding(views.rules, "history", 5).encode(views)


def as_win(step):
    return step.win_reward


def as_books(step):
    return step.book_reward


def started(env):
    env.reset(seed=3)
    return env


def parallel_trace(**settings):
    env, seen = gofish_v0.parallel_env(**settings), []
    observations, _ = env.reset(seed=3)
    while env.agents:
        actions = {agent: first_legal(each["action_mask"]) for agent, each in observations.items()}
        observations, rewards, *_ = env.step(actions)
        seen.append(([each["observation"].tobytes() for each in observations.values()], rewards))
    return seen


def batch_trace(rules, **settings):
    batch, rng, seen = GameBatch(rules, 8, seed=3, **settings), np.random.default_rng(0), []
    for _ in range(60):
        observations, masks = batch.observe()
        seen += [observations, masks, *batch.step(sample_actions(masks, rng))]
    return [each.tobytes() for each in seen]


def dataset_trace(rules, observation, **settings):
    records = [Record.from_game(finished_game(rules, seed), ["a", "b", "c"]) for seed in range(3)]
    return [column.tobytes() for column in to_arrays(records, observation, **settings)]


TRACES = {
    "aec": lambda **given: trace(started(gofish_v0.env(**given)), 80),
    "parallel": parallel_trace,
    "gymnasium": lambda **given: trace(started(gymnasium.make("GoFish-v0", **given))),
    "vector": lambda **given: trace(
        started(gymnasium.make_vec("GoFish-v0", 8, opponents=["hard", Spy()], **given))
    ),
    "batch": batch_trace,
    "to_arrays": dataset_trace,
}


@pytest.mark.parametrize(("own", "built_in"), [(as_win, "win"), (as_books, "books")])
@pytest.mark.parametrize("path", TRACES)
def test_functions_that_copy_the_built_ins_give_the_same_games(path, own, built_in):
    theirs = TRACES[path](rules=THREE, observation=as_history, reward=own)
    assert theirs == TRACES[path](
        rules=THREE, observation="history", history_length=5, reward=built_in
    )


@pytest.mark.filterwarnings("ignore:An illegal ask")
@pytest.mark.parametrize(("own", "built_in"), [(as_win, "win"), (as_books, "books")])
def test_forfeit_is_paid_by_the_function(own, built_in):
    def paid(reward):
        envs = started(gymnasium.make_vec("GoFish-v0", 4, players=3, reward=reward))
        env = started(gofish_v0.env(players=3, reward=reward))
        env.step(first_illegal(env.last()[0]["action_mask"]))
        return envs.step(first_illegal(envs.action_masks()))[1].tolist(), env.rewards

    assert paid(own) == paid(built_in)
    assert paid(own)[1]["player_0"] < 0


def test_reward_sees_every_ask_of_every_seat():
    steps = []

    def watch(step):
        steps.append(step)
        return np.ones_like(step.win_reward)

    deck = Game(THREE, seed=1).deck
    env = gymnasium.make("GoFish-v0", rules=THREE, seat=1, reward=watch)
    _, info = env.reset(seed=0, options={"deck": deck})
    total, over = 0, False
    while not over:
        _, reward, over, _, info = env.step(first_legal(info["action_mask"]))
        total += reward
    game = Game(THREE, deck=deck)
    for step in steps:
        assert (step.hands_before == game.hands).all()
        seat, target, rank = step.asks[0][["seat", "target", "rank"]].tolist()
        outcome = game.step(THREE.action(seat, (seat + 1) % 3 if target < 0 else target, rank))
        assert (seat, step.asks["passed"][0]) == (outcome.seat, outcome.passed)
        assert (step.hands == game.hands).all()
        assert (step.books == game.books).all()
        assert step.over == [game.over]
    assert game.over
    assert total == game.asks


def test_observation_may_have_any_size_and_range():
    envs = gymnasium.make_vec("GoFish-v0", 5, observation=last_four, seat=0)
    observations, _ = envs.reset(seed=0)
    assert envs.observation_space.contains(observations)
    assert observations.shape == (5, 17)
    assert (observations[:, 13:] == -1).all()
    assert (observations == last_four(envs.unwrapped.views())).all()


def test_function_may_say_how_few_asks_it_reads():
    def frugal(views):
        assert not views.has_log
        return last_four(views)

    frugal.asks_read = 4
    assert batch_trace(THREE, observation=frugal) == batch_trace(THREE, observation=last_four)
    assert from_function(first_legal, frugal).asks_read == 4
    frugal.asks_read = 3
    with pytest.raises(RuntimeError, match="latest 3 asks, not 4: raise asks_read"):
        Encoding(THREE, frugal)


def test_returned_observation_is_not_the_functions_buffer():
    buffer = np.zeros((3, 13), np.float32)

    def into_buffer(views):
        buffer[: len(views)] = views.hand
        return buffer[: len(views)]

    env = started(gofish_v0.env(observation=into_buffer))
    first = env.observe("player_0")["observation"]
    env.observe("player_1")
    assert (first == env.game.hands[0]).all()


@pytest.mark.parametrize("rules", TABLES, ids=str)
def test_recent_asks_are_the_end_of_the_log(rules):
    for game in positions(rules, 2):
        view = game.view(1)
        asks = [
            (e.seat, -1 if e.target is None else e.target, e.rank, e.passed)
            for e in view.log
            if e.kind == "ask"
        ]
        recent = view.recent_asks(3)[["seat", "target", "rank", "passed"]]
        assert recent.tolist() == ([(-1, -1, -1, 0)] * 3 + asks)[-3:]


@pytest.mark.parametrize(
    "make", [gymnasium.make, functools.partial(gymnasium.make_vec, num_envs=3)]
)
def test_single_seat_environments_give_the_learners_views(make):
    env = make("GoFish-v0", players=3, seat=2)
    observations, info = env.reset(seed=0)
    views = env.unwrapped.views()
    assert (env.unwrapped.encoding.encode(views) == observations).all()
    assert (views.seat == info["seat"]).all()
    assert (views.recent_asks(1)["seat"] == 1).all()
    with pytest.raises(Refusal, match="keep_log=True"):
        started(make("GoFish-v0", keep_log=False)).unwrapped.views().recent_asks(1)


@pytest.mark.parametrize("rules", TABLES, ids=str)
def test_since_last_is_history_from_the_seats_own_last_ask(rules):
    history, since_last = Encoding(rules, "history", 6), Encoding(rules, "since_last", 6)
    for game in positions(rules, 4):
        whole = history.decode(history.encode(game.view(1)))
        own = np.flatnonzero(whole["ask_seat"][:, 0])
        for name, field in since_last.decode(since_last.encode(game.view(1))).items():
            if name.startswith("ask_") and len(own):
                whole[name][: own[-1]] = 0
            assert (field == whole[name]).all(), name


def test_from_function_takes_an_observation_made_for_one_table():
    def third_seat(views):
        return views.known[:, 2]

    def choose(observations, masks):
        assert observations.shape == (len(masks), THREE.ranks)
        return first_legal(masks)

    result = evaluate(from_function(choose, third_seat), "hard", THREE, 30)
    assert result.win_share == evaluate(Spy(), "hard", THREE, 30).win_share


def test_parts_are_named_by_module_and_pickle(user_folder):
    (user_folder / "parts.py").write_text(
        "see = lambda views: views.hand\npay = lambda step: step.hands.sum(axis=2)\n"
    )
    envs = started(gymnasium.make_vec("GoFish-v0", 2, observation="parts:see", reward="parts:pay"))
    assert envs.encoding.name == "parts:see"
    assert trace(pickle.loads(pickle.dumps(envs))) == trace(envs)


def test_only_a_name_that_leads_back_is_an_import_path():
    assert name_of(finished_game) == "playing:finished_game"
    assert name_of(Spy) == "playing:Spy"
    nested = [lambda: 0, functools.partial(finished_game), Spy(), Spy().act_batch]
    assert not any(is_import_path(name_of(each)) for each in nested)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda rows: rows[:, 0], r"shape \(\d,\)"),
        (lambda rows: rows[:1], r"shape \(1, 2\) for a batch of"),
        (lambda rows: rows[:, :, None], r"shape \(\d, 2, 1\)"),
        (lambda rows: rows * np.nan, "nan in row 0, column 0"),
        (lambda rows: rows + 1e300, "finite float32"),
        (lambda rows: None, "NoneType, not an array"),
        (lambda rows: [[1], [1, 2]], "not an array of numbers"),
    ],
)
@pytest.mark.parametrize("job", ["observation", "reward"])
def test_wrong_result_names_the_function(job, spoil, message):
    def mine(batch):
        return spoil(batch.books.astype(float))

    with pytest.raises(Refusal, match=rf'{job} ".*mine" \(.*test_own_parts.py, line .*{message}'):
        trace(started(gymnasium.make_vec("GoFish-v0", 4, **{job: mine})))


def test_observation_that_changes_size_is_refused():
    def growing(views):
        return np.zeros((len(views), 1 + views.asks.max()))

    with pytest.raises(Refusal, match=r"growing.* not \(1, 1\)"):
        trace(started(gofish_v0.env(observation=growing)))


@pytest.mark.parametrize("path", TRACES)
@pytest.mark.parametrize("job", ["observation", "reward"])
def test_exception_keeps_the_users_traceback(path, job):
    def broken(batch):
        return batch.books[:, 99]

    with pytest.raises(RuntimeError, match=rf'{job} ".*broken".* raised IndexError') as caught:
        TRACES[path](rules=THREE, **{"observation": "hand", job: broken})
    assert "batch.books[:, 99]" in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    "make", [gofish_v0.env, lambda **given: gymnasium.make("GoFish-v0", seat=0, **given)]
)
def test_environment_needs_a_reset_after_its_reward_raised(make):
    env = started(make(reward=lambda step: 1 / 0))
    with pytest.raises(RuntimeError, match="ZeroDivisionError"):
        trace(env)
    with pytest.raises(RuntimeError, match=r"call reset\(\)"):
        trace(env)


def test_unknown_name_says_that_a_function_will_do():
    with pytest.raises(Refusal, match=r'Did you mean "since_last".* "module:function"'):
        Encoding(Rules(), "since-last")
    with pytest.raises(Refusal, match="not a function, but float"):
        GameBatch(Rules(), 1, reward="math:pi")
