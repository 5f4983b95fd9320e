"""The benchmark: frozen tasks, views that hold only the observation, and the scores."""

import dataclasses
import hashlib
import json

import gymnasium
import numpy as np
import pytest

from gofish_agents import BenchmarkResults, TaskScore, benchmark, from_function, from_text, load
from gofish_agents.evaluation import suite
from gofish_agents.fingerprints import fingerprint
from gofish_env import (
    TASKS,
    Encoding,
    Policy,
    RecurrentPolicy,
    Refusal,
    Rules,
    Views,
    sample_actions,
)
from gofish_env.envs.episodes import observed_views
from gofish_env.envs.single_seat_batch import SingleSeatBatch
from gofish_env.tasks import FAMILIES, SUITE

EASY, ADAPT = "GoFishMemoryEasy-v0", "GoFishAdapt-v0"
PLAY2, PLAY3, EASY_1 = "GoFishPlay2-v0", "GoFishPlay3-v0", "GoFishMemoryEasy-v1"
# Of each task: its definition and play, and the win share of the first legal ask on its deals.
PINNED = {
    "GoFishPlay2-v0": ("b6502b1a728d7639", 0.270500),
    "GoFishPlay3-v0": ("9bbb3de182ddd0f4", 0.009500),
    "GoFishMemoryEasy-v0": ("8e4a15f780c06fcf", 0.009500),
    "GoFishMemoryMedium-v0": ("c6e517052662f0ec", 0.001317),
    "GoFishMemoryHard-v0": ("2b5ad5ad12b1fc01", 0.000712),
    "GoFishAdapt-v0": ("294183244031de40", 0.029950),
    "GoFishMemoryEasy-v1": ("c93711da4617fd34", 0.009350),
    "GoFishMemoryMedium-v1": ("1afed92f567ca1fa", 0.018821),
    "GoFishMemoryHard-v1": ("be66ffe3df091d3c", 0.014221),
    "GoFishAdapt-v1": ("15a463d14d3b68e6", 0.031700),
}


def first_legal(observations, masks):
    return masks.argmax(axis=1)


@pytest.fixture
def few_games(monkeypatch):
    monkeypatch.setattr(suite, "GAMES", 200)


def digest_of(task):
    envs, rng = gymnasium.make_vec(task.id, 32), np.random.default_rng(0)
    players = [fingerprint(load(name)) for name in (task.opponents, task.scored_against)]
    fields = dataclasses.asdict(task)
    if not task.every_ask:  # suite 1 was pinned without these
        del fields["every_ask"], fields["validated_against"]
    digest = hashlib.sha256(json.dumps([fields, players]).encode())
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
        PINNED[name][1], abs=3e-4 if "Adapt" in name else 1e-6
    )
    assert TASKS[name].ceiling - TASKS[name].floor >= 0.05 or TASKS[name] not in SUITE


def test_the_population_is_of_different_players_and_split():
    parts = [load(f"population-{part}").members for part in ("train", "validation", "test")]
    different = {fingerprint(each) for part in parts for each in part}
    assert [*map(len, parts), len(different)] == [17, 8, 9, 34]


def test_a_bot_that_counts_the_asks_is_not_scored_without_them():
    with pytest.raises(Refusal, match="reads more"):
        benchmark(load("population-test").members[0], PLAY3)


@pytest.mark.parametrize("name", TASKS)
def test_the_views_follow_from_the_observation_and_give_it_back(name):
    task, rng = TASKS[name], np.random.default_rng(0)
    seat_batch = SingleSeatBatch(50, **task.settings | {"opponents": load("hard")})
    seat_batch.reset(0)
    for _ in range(12):
        games = np.flatnonzero(seat_batch.to_move)
        observations, masks = seat_batch.observe()
        views = observed_views(seat_batch, games)
        assert np.array_equal(seat_batch.encoding.encode(views), observations[games])
        assert np.array_equal(views.action_mask, masks[games])
        seen, public = seat_batch.encoding.decode(observations[games]), views._states["public"]
        shown = seen["ask_rank"].sum(axis=(1, 2)) if "ask_rank" in seen else 0
        assert ((views._logs["kind"] != 0).sum(axis=1) == shown).all()
        assert (public["events"] == shown).all()
        for field in ("asks", *["known", "could", "ask_age"] * ("known" not in seen)):
            assert len(np.unique(public[field])) <= 1
        assert all("? asks" in repr(view) for view in views)
        seat_batch.step(sample_actions(masks, rng))


class Reader(Policy):
    needs_log = True

    def __init__(self, read):
        self.read = read

    def act_batch(self, views, rng):
        self.read(views)
        return views.action_mask.argmax(axis=1)


@pytest.mark.parametrize(
    ("read", "played"),
    [
        (lambda views: Views.stack([views, views]).hand, {PLAY3, EASY, EASY_1}),
        (lambda views: views.ask_age, {PLAY3}),
        (lambda views: views.recent_asks(1), {EASY, EASY_1}),
        (Encoding(Rules(3), "since_last", 12).encode, {EASY}),
        (Encoding(Rules(3), "since_last", 13).encode, set()),
        (Encoding(Rules(3), "history", 12).encode, set()),
        (Encoding(Rules(3), lambda views: views.known[:, 0]).encode, {PLAY3}),
        (lambda views: views.recent_asks(2), set()),
        (lambda views: views.asks, set()),
        (lambda views: views[0].asks, set()),
        (lambda views: views.has_log, set()),
        (lambda views: views[0].log, set()),
        (lambda views: views[0].prompt(), set()),
    ],
)
def test_a_policy_that_reads_more_is_skipped_and_never_blinded(read, played, few_games):
    outcomes = {name: suite._try(Reader(read), TASKS[name]) for name in (PLAY3, EASY, EASY_1)}
    reasons = {name: each for name, each in outcomes.items() if isinstance(each, str)}
    assert outcomes.keys() - reasons.keys() == played
    assert all("reads more" in each for each in reasons.values())


def test_a_text_player_is_not_scored_without_its_history():
    with pytest.raises(Refusal, match=r"can play no task.*reads more"):
        benchmark(from_text(lambda prompt: "", 1, retries=0), PLAY2)


def test_a_policys_own_fault_is_no_skip(few_games):
    with pytest.raises(ZeroDivisionError):
        benchmark(Reader(lambda views: 1 / 0))


def test_families_that_a_policy_skips_have_no_score(few_games):
    results = benchmark(["expert", "hard"])
    assert len(results.scores) + len(results.skipped) == 2 * len(SUITE)
    assert results.families.keys() == results.to_json()["families"].keys() == {"play"}
    lines = repr(results).splitlines()
    for policy, task, _ in results.skipped:
        assert any(line.startswith(f"Not {task}: it ") and policy in line for line in lines)
    assert f"No score on memory: no policy has played {EASY_1}." in lines
    assert f"Mean score on play: {results.mean('play')}." in lines
    assert benchmark("random").families.keys() == FAMILIES.keys()


def test_a_run_of_suite_1_is_scored_on_its_task_unasked(few_games):
    results = benchmark(from_function(first_legal, "since_last", history_length=12))
    report = results.to_json()
    assert (report["results"][0]["task"], report["suite_version"]) == (EASY, 1)
    assert report["families"] == {}
    assert repr(results).startswith("Go Fish benchmark, suite 1")
    mixed = benchmark("random", [PLAY2, EASY, EASY_1]).to_json()
    assert {each["task"]: each["suite_version"] for each in mixed["results"]} == {
        PLAY2: 2,
        EASY: 1,
        EASY_1: 2,
    }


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


@pytest.fixture
def results_of(few_games):
    """From {policy: {task: score}}."""
    result = benchmark("random", PLAY2).scores[0].result

    def score(policy, task, value):
        share = task.floor + value * (task.ceiling - task.floor)
        return TaskScore(task, dataclasses.replace(result, policy=policy, win_share=share))

    return lambda runs: BenchmarkResults(
        tuple(score(name, *each) for name, run in runs.items() for each in run.items())
    )


def test_a_score_runs_from_floor_to_ceiling(results_of):
    task = TASKS[EASY]
    results = results_of({"a": {task: 0}, "b": {task: 1}})
    assert [each.result.win_share for each in results.scores] == [task.floor, task.ceiling]
    assert [each.score for each in results.scores] == [0, 1]
    assert results.mean(EASY) == pytest.approx((0.5, -5.853, 6.853), abs=1e-3)
    with pytest.raises(Refusal, match="no policy has played"):
        results.mean(ADAPT)


def test_a_family_weighs_its_tasks_alike_and_needs_whole_runs(results_of):
    two, three = FAMILIES["play"]
    apart = {"a": {two: 0}, "b": {two: 0.2}, "c": {two: 0.7}, "d": {three: 1}}
    assert results_of(apart).families == {"play": (pytest.approx(0.65), None, None)}
    partial = results_of({"a": {two: 0, three: 0}, "b": {two: 1}})
    assert partial.families == {}
    assert "No score on play: a run has played only some" in repr(partial)


@pytest.mark.parametrize(
    ("runs", "deviations"),
    [
        (2, (1, 1, 1)),
        (5, (1, 1, 1)),
        ((2, 2, 2), (1, 0.1, 0.1)),
        ((5, 5, 3), (1, 1, 1)),
        ((5, 5, 2), (0.1, 0.1, 1)),
    ],
)
def test_a_familys_interval_covers_95_percent(results_of, runs, deviations):
    """One number is of policies that play all the tasks, and whose scores go together."""
    rng, tasks, trials, covered = np.random.default_rng(0), FAMILIES["memory"], 1500, 0
    for _ in range(trials):
        if isinstance(runs, int):
            scores = rng.normal((0, 3, 6), deviations, (runs, 3)) + rng.normal(0, 2, (runs, 1))
            drawn = [dict(zip(tasks, each, strict=True)) for each in scores]
        else:
            drawn = [
                {tasks[n]: each}
                for n in range(3)
                for each in rng.normal(3 * n, deviations[n], runs[n])
            ]
        _, low, high = results_of({str(n): run for n, run in enumerate(drawn)}).mean("memory")
        covered += low <= 3 <= high
    assert 0.935 < covered / trials < (0.965 if isinstance(runs, int) else 0.995 + (runs[0] == 2))


def test_runs_of_one_name_are_told_apart(few_games):
    def run(task, sign):
        return from_function(
            lambda _, masks: (masks * (99 + sign * np.arange(masks.shape[1]))).argmax(1), task=task
        )

    results = benchmark([run(PLAY2, 1), run(PLAY2, -1), run(PLAY3, 1)], [PLAY2, PLAY3])
    assert len({each.result.policy for each in results.scores}) == 3
    assert "play" in results.families


def test_the_command_lists_and_scores(gofish, few_games):
    listed = json.loads(gofish("benchmark", "--list", "--json").out)["tasks"]
    assert [(each["id"], each["floor"]) for each in listed] == [(t.id, t.floor) for t in SUITE]
    for each in listed:
        assert gymnasium.make(each["id"]).observation_space.shape == (each["size"],)
    row = gofish("benchmark", "--list", "--task", EASY).out.splitlines()[-1]
    assert row.split()[:5] == [EASY, "since_last", "12", "False", "332"]
    report = json.loads(gofish("benchmark", "easy", "tips", "--task", ADAPT, "--json").out)
    assert report == benchmark(["easy", "tips"], f"gofish_env:{ADAPT}").to_json()
    assert (report["format_version"], report["suite_version"], len(report["results"])) == (2, 1, 2)
    assert report["tasks"][ADAPT]["low"] < report["tasks"][ADAPT]["high"]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ([], "either a policy"),
        (["hard", "--task", "GoFishPlay"], "no task named"),
        (
            ["hard", "--task", EASY],
            'reads more than the observation "since_last" (history_length=12',
        ),
        (["master", "master-v1"], "are the same"),
    ],
)
def test_the_command_says_what_is_wrong(gofish, arguments, reason, few_games):
    finished = gofish("benchmark", *arguments)
    assert (finished.code, finished.out) == (2, "")
    assert reason in finished.err
