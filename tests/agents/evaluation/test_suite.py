"""The benchmark: frozen tasks, views that hold only the observation, and the scores."""

import dataclasses
import hashlib
import json

import gymnasium
import numpy as np
import pytest

from gofish_agents import BenchmarkResults, TaskScore, benchmark, from_function, from_text, load
from gofish_agents.evaluation import suite
from gofish_agents.evaluation.statistics import interquartile_mean
from gofish_agents.fingerprints import fingerprint
from gofish_env import TASKS, Encoding, RecurrentPolicy, Refusal, sample_actions
from gofish_env.envs.episodes import observed_views
from gofish_env.envs.single_seat_batch import SingleSeatBatch

EASY, ADAPT = "GoFishMemoryEasy-v0", "GoFishAdapt-v0"
# Of each task: its definition and play, and the win share of the first legal ask on its deals.
PINNED = {
    "GoFishPlay2-v0": ("b6502b1a728d7639", 0.270500),
    "GoFishPlay3-v0": ("9bbb3de182ddd0f4", 0.009500),
    "GoFishMemoryEasy-v0": ("8e4a15f780c06fcf", 0.009500),
    "GoFishMemoryMedium-v0": ("c6e517052662f0ec", 0.001317),
    "GoFishMemoryHard-v0": ("2b5ad5ad12b1fc01", 0.000712),
    "GoFishAdapt-v0": ("294183244031de40", 0.029950),
}


def first_legal(observations, masks):
    return masks.argmax(axis=1)


@pytest.fixture
def few_games(monkeypatch):
    monkeypatch.setattr(suite, "GAMES", 200)


def digest_of(task):
    envs, rng = gymnasium.make_vec(task.id, 32), np.random.default_rng(0)
    players = [fingerprint(load(name)) for name in (task.opponents, task.scored_against)]
    digest = hashlib.sha256(json.dumps([dataclasses.asdict(task), players]).encode())
    # The rounding of a network may differ between processors, and its fingerprint pins it.
    members = getattr(load(task.opponents), "members", [load(task.opponents)])
    envs.unwrapped.set_opponents([each for each in members if each.play is None])
    envs.reset(seed=0)
    for _ in range(150):
        outcome = envs.step(rng.integers(task.rules.num_actions, size=32))
        digest.update(b"".join(each.tobytes() for each in outcome[:4]))
    return digest.hexdigest()[:16]


@pytest.mark.slow
@pytest.mark.parametrize("name", TASKS)
def test_a_task_never_changes_under_its_name(name):
    [score] = benchmark(from_function(first_legal, "hand"), name).scores
    assert (digest_of(TASKS[name]), score.result.games) == (PINNED[name][0], 20_000)
    assert score.result.win_share == pytest.approx(
        PINNED[name][1], abs=3e-4 if name == ADAPT else 1e-6
    )
    assert TASKS[name].ceiling - TASKS[name].floor >= 0.05


def test_the_population_is_of_different_players_and_split():
    train, test = (load(f"population-{part}").members for part in ("train", "test"))
    assert (len(train), len(test), len(set(map(fingerprint, train + test)))) == (17, 9, 26)


@pytest.mark.parametrize("name", TASKS)
def test_the_views_follow_from_the_observation_and_give_it_back(name):
    task, rng = TASKS[name], np.random.default_rng(0)
    settings = task.settings | {"opponents": load("hard")}
    seat_batch, hidden = SingleSeatBatch(50, **settings), 0
    seat_batch.reset(0)
    for _ in range(12):
        games = np.flatnonzero(~seat_batch.over)
        observations, masks = seat_batch.observe()
        views = observed_views(seat_batch, games, 40)
        assert np.array_equal(seat_batch.encoding.encode(views), observations[games])
        assert np.array_equal(views.action_mask, masks[games])
        seen = seat_batch.encoding.decode(observations[games])
        if task.observation == "since_last":
            shown = seen["ask_rank"].sum(axis=(1, 2))
            assert np.array_equal((views.recent_asks(40)["rank"] >= 0).sum(axis=1), shown)
            assert np.array_equal(views.asks, shown)
            for field in ("known", "could", "ask_age"):
                assert np.ptp(views._states["public"][field]) == 0
                with pytest.raises(Refusal, match="no table memory"):
                    getattr(views[0], field)
            with pytest.raises(Refusal, match="no table memory"):
                Encoding(task.rules).encode(views)
        else:
            assert views._logs.size == views.asks.max() == 0
        with pytest.raises(Refusal, match="no log"):
            views[0].log  # noqa: B018
        hidden += (seat_batch.views().asks[games] - views.asks).sum()
        seat_batch.step(sample_actions(masks, rng))
    assert hidden > 1000


@pytest.mark.parametrize(
    ("policy", "tasks"),
    [
        ("random", 6),
        ("hard", 3),
        ("master", 3),
        ("expert", 2),
        (from_function(first_legal, "since_last"), 3),
    ],
)
def test_a_policy_skips_the_tasks_that_it_cannot_play(policy, tasks, few_games):
    results = benchmark(policy)
    assert (len(results.scores), len(results.skipped)) == (tasks, 6 - tasks)
    assert all(f"Not {name}: it " in repr(results) for _, name, _ in results.skipped)


class Counter(RecurrentPolicy):
    """Counts its deals by the pond, which only a deal fills again."""

    most = 0

    def initial_state(self, count):
        return np.zeros((count, 2), int)

    def act_with_state(self, views, state, rng):
        deals = state[:, 0] + (views.pond_size > state[:, 1])
        self.most = max(self.most, deals.max())
        return views.action_mask.argmax(axis=1), np.column_stack([deals, views.pond_size])


@pytest.mark.parametrize(("name", "deals"), [(EASY, 1), (ADAPT, 4)])
def test_a_state_lasts_through_a_series(name, deals, few_games):
    assert benchmark(counter := Counter(), name).scores[0].result.games == 200
    assert counter.most == deals


def test_a_text_players_stand_ins_are_counted(monkeypatch):
    monkeypatch.setattr(suite, "GAMES", 2)
    assert "(100.0%)" in repr(benchmark(from_text(lambda prompt: "", 1, retries=0), EASY))


def test_the_interquartile_mean_drops_the_extremes_and_resamples_each_task():
    assert interquartile_mean([np.array([-9.0, 1, 2, 3]), np.array([4.0, 5, 6, 99])]).value == 3.5
    assert interquartile_mean([np.zeros(4), np.ones(4)]) == (0.5, 0.5, 0.5)
    assert interquartile_mean([np.arange(4.0), np.ones(1)]).low is None
    value, low, high = interquartile_mean([np.random.default_rng(0).normal(size=400)])
    assert low < value < high
    assert high - low == pytest.approx(2 * 1.96 * 1.09 / 20, rel=0.2)


def test_a_score_runs_from_floor_to_ceiling(few_games):
    [played], task = benchmark("random", EASY).scores, TASKS[EASY]
    ends = [dataclasses.replace(played.result, win_share=w) for w in (task.floor, task.ceiling)]
    results = BenchmarkResults(tuple(TaskScore(task, each) for each in ends))
    assert [each.score for each in results.scores] == [0, 1]
    assert results.interquartile_mean(EASY) == (0.5, 0, 1)
    with pytest.raises(Refusal, match="no policy has played"):
        results.interquartile_mean(ADAPT)


def test_the_command_lists_and_scores(gofish, few_games):
    listed = json.loads(gofish("benchmark", "--list", "--json").out)["tasks"]
    assert [(each["id"], each["floor"]) for each in listed] == [
        (t.id, t.floor) for t in TASKS.values()
    ]
    assert EASY in gofish("benchmark", "--list").out
    report = json.loads(gofish("benchmark", "easy", "tips", "--task", ADAPT, "--json").out)
    assert report == benchmark(["easy", "tips"], f"gofish_env:{ADAPT}").to_json()
    assert (report["suite_version"], len(report["results"])) == (1, 2)
    assert report["interquartile_mean"]["low"] < report["interquartile_mean"]["high"]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ([], "either a policy"),
        (["hard", "--task", "GoFishPlay"], "no task named"),
        (["hard", "--task", EASY], 'reads more than the observation "since_last"'),
        (["master", "master-v1"], "are the same"),
    ],
)
def test_the_command_says_what_is_wrong(gofish, arguments, reason):
    finished = gofish("benchmark", *arguments)
    assert (finished.code, finished.out) == (2, "")
    assert reason in finished.err
