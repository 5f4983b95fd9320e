import os
import re
import signal
import threading

import numpy as np
import pytest

from gofish_agents import SearchPolicy, compare, evaluate, play_tournament
from gofish_agents.evaluation import progress_bar, schedule
from gofish_env import GameBatch, Refusal, Rules, sample_actions
from playing import Spy

SMALL = Rules(players=3, ranks=5, hand_size=3)


@pytest.fixture(autouse=True)
def short_rounds(monkeypatch):
    monkeypatch.setattr(schedule, "_GAMES_PER_ROUND", 24)


def pool_threads():
    return [each for each in threading.enumerate() if re.match("gofish-(job|part)", each.name)]


@pytest.mark.parametrize(("policy", "rules"), [("expert", Rules()), ("search:32", Rules())])
def test_result_and_records_are_the_same_for_any_number(policy, rules, tmp_path):
    paths = {workers: tmp_path / f"{workers}.jsonl" for workers in (1, 2, 5, None)}
    results = {evaluate(policy, "hard", rules, 100, record=paths[n], workers=n) for n in paths}
    assert len(results) == len({path.read_text() for path in paths.values()}) == 1
    assert not pool_threads()


@pytest.mark.parametrize("rules", [SMALL, Rules()], ids=str)
def test_tournament_and_comparison_are_the_same_too(rules):
    def play(workers):
        given = {"against": "tips", "limits": {"easy": 30}, "workers": workers}
        tournament = play_tournament(["hard", "easy", "random"], rules, 100, **given)
        return tournament, compare("hard", "easy", "tips", rules, 100, workers=workers)

    assert play(3) == play(1)


def test_thread_safe_policy_plays_rounds_at_once():
    both_here = threading.Barrier(2, timeout=30)

    class Sociable(Spy):
        thread_safe = True

        def act_batch(self, views, rng):
            if views.asks.max() == 0:
                both_here.wait()
            return super().act_batch(views, rng)

    assert evaluate(Sociable(), games=48, workers=2) == evaluate(Sociable(), games=48, workers=3)


def test_other_policies_stay_on_the_callers_thread():
    callers = set()

    class Curious(SearchPolicy):
        def act_batch(self, views, rng):
            callers.add(threading.current_thread())
            return super().act_batch(views, rng)

    with pytest.warns(UserWarning, match="one batch at a time.*thread_safe = True") as said:
        evaluate(Curious(1), games=60, workers=2)
    assert callers == {threading.current_thread()}
    assert said[0].filename == __file__


def test_error_in_a_worker_reaches_the_caller_and_stops_the_rest():
    class Broken(Spy):
        thread_safe = True

        def act_batch(self, views, rng):
            raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        evaluate(Broken(), games=10**9, workers=2)
    assert not pool_threads()


@pytest.mark.parametrize("games", [2, 10**6])
def test_ctrl_c_stops_every_worker(games):
    class Endless(SearchPolicy):
        thread_safe = True
        first = threading.Lock()

        def act_batch(self, views, rng):
            if 1 <= views.pond_size.min() < 9 and self.first.acquire(blocking=False):
                threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            return super().act_batch(views, rng)

    with pytest.raises(KeyboardInterrupt):
        evaluate(Endless(10**7), "random", Rules(ranks=5, hand_size=6), games, workers=2)
    assert not pool_threads()


def test_bad_number_of_workers_is_refused():
    with pytest.raises(Refusal, match="workers must be a whole number from 1 to 256"):
        evaluate("hard", workers=0)


def test_progress_rises_through_a_round():
    bar, batch = progress_bar.MatchProgress(8), GameBatch(Rules(), 8, 0, autoreset=False)
    done, rng = [], np.random.default_rng(0)
    with bar.playing(batch):
        while len(games := (~batch.over).nonzero()[0]):
            done.append(bar.games_done())
            batch.step(sample_actions(batch.observe(games)[1], rng), games)
    assert done == sorted(done)
    assert done[0] < 0.5 < done[len(done) // 2] < bar.games_done() == 8


@pytest.mark.parametrize("verb", [("eval", "hard"), ("tournament", "hard", "easy")])
@pytest.mark.parametrize("in_terminal", [True, False])
def test_commands_show_a_bar_in_a_terminal_only(
    gofish, user_folder, monkeypatch, verb, in_terminal
):
    monkeypatch.setattr(progress_bar, "_QUIET_SECONDS", -1)
    monkeypatch.setattr("rich.console.Console.is_terminal", in_terminal)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("rich._console", None)  # or later tests would print in colour too
    finished = gofish(*verb, "--games", 50, "--json")
    assert finished.out.startswith("{")
    assert ("of 50 games" in finished.err.replace("] of 50", "")) == in_terminal
