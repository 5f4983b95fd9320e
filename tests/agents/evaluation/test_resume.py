"""A recorded match that stops, however it stops, goes on to the result of one that never did."""

import itertools
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from gofish_agents import Policy, evaluate, from_text, read_records
from gofish_agents.evaluation import rounds
from gofish_env import Refusal, Rules, sample_actions
from tables import Counting

RULES = Rules(players=3, ranks=6, hand_size=3)
STORED = Path(__file__).parent / "data"


class Dear(Policy):
    """Draws on the generator that the bots share, and fails once it has made `budget` asks."""

    thread_safe = True

    def __init__(self, budget=np.inf, failure=TimeoutError):
        self.budget, self.failure, self.asks, self.name = budget, failure, 0, "dear"

    def act_batch(self, views, rng):
        if self.asks + len(views) > self.budget:
            raise self.failure
        self.asks += len(views)
        return self.choose(views, rng)

    def choose(self, views, rng):
        return sample_actions(views.action_mask, rng)


class Steady(Dear):
    def choose(self, views, rng):
        return views.action_mask.argmax(axis=1)


@pytest.fixture(autouse=True)
def short_rounds(monkeypatch):
    monkeypatch.setattr(rounds, "_GAMES_PER_ROUND", 24)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "games.jsonl"


def play(policy, path, against="hard", **options):
    return evaluate(policy, against, **{"rules": RULES, "games": 60, "record": path} | options)


def stop(policy, path, **options):
    with pytest.raises(policy.failure):
        play(policy, path, **options)


@pytest.mark.parametrize("share", [0.05, 0.37, 0.6, 0.99])
@pytest.mark.parametrize(
    ("name", "failure", "options"),
    [
        ("games.jsonl", TimeoutError, {}),
        ("games.jsonl.gz", KeyboardInterrupt, {"against": ["tips", "random"]}),
        ("games.jsonl", TimeoutError, {"workers": 2}),
    ],
)
def test_no_ask_is_made_twice_and_the_result_is_the_same(tmp_path, share, name, failure, options):
    whole, path = Dear(), tmp_path / "stopped" / name
    wanted = play(whole, tmp_path / name, **options)
    stop(first := Dear(share * whole.asks, failure), path, **options)
    saved = read_records(path) if path.exists() else []
    assert set(saved) < set(read_records(tmp_path / name))
    assert saved or share < 0.5 or "workers" in options
    assert play(second := Dear(), path, resume=True, **options) == wanted
    assert first.asks + second.asks == whole.asks
    assert path.read_bytes() == (tmp_path / name).read_bytes()
    assert list(path.parent.iterdir()) == [path]


def test_it_may_stop_again_and_again(path):
    stop(Dear(50), path)
    for _ in range(3):
        stop(Dear(90), path, resume=True)
    assert play(Dear(), path, resume=True) == play(Dear(), None)


def test_finished_match_is_only_read_and_can_then_be_adjusted(path):
    options = {"rules": Rules(), "games": 6}
    play(Dear(), path, resume=True, **options)
    assert play(Dear(0), path, resume=True, adjust=True, **options) == play(
        Dear(), None, adjust=True, **options
    )


def test_the_records_alone_are_enough_for_a_policy_that_draws_no_random_numbers(path):
    wanted, lines = play(whole := Steady(), path), path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines[:30] + lines[33:40]) + lines[40][:50])
    assert play(rest := Steady(), path, resume=True) == wanted
    assert 0 < rest.asks < 0.5 * whole.asks
    assert path.read_bytes() == b"".join(lines)


def test_a_match_can_be_lengthened(path):
    play(Dear(), path, games=30)
    before = read_records(path)
    assert play(Dear(), path, resume=True).games == 60
    assert read_records(path)[:30] == before


def test_a_policy_that_remembers_gets_its_state_back(path):
    stop(Dear(260), path, against=Counting())
    assert play(Dear(), path, Counting(), resume=True) == play(Dear(), None, Counting())


def test_stand_ins_are_counted_once(path):
    def reader(calls):
        def reply(prompt):
            if next(calls, None) is None:
                raise TimeoutError
            return "kings" if len(prompt) % 2 else "2s from seat 1"

        return from_text(reply, 1, retries=0)

    wanted = play(reader(itertools.count()), None)
    with pytest.raises(TimeoutError):
        play(reader(iter(range(wanted.stand_ins[0].asks * 3 // 4))), path)
    assert len(read_records(path)) >= 30
    assert play(reader(itertools.count()), path, resume=True) == wanted
    assert play(reader(iter(())), path, resume=True) == wanted


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_finished_games_survive_a_kill(path):
    script = f"""
import os, time, test_resume as t
class Killed(t.Dear):
    def choose(self, views, rng):
        time.sleep(0.01)
        if os.path.exists({str(path)!r}):
            os.kill(os.getpid(), 9)
        return super().choose(views, rng)
t.rounds._GAMES_PER_ROUND = 24
t.play(Killed(), {str(path)!r}, games=6000)
"""
    here = Path(__file__).parent
    paths = os.pathsep.join([str(here), str(here.parents[1]), *sys.path])
    done = subprocess.run([sys.executable, "-c", script], env=os.environ | {"PYTHONPATH": paths})
    assert done.returncode == -9
    games = 24 * (len(read_records(path)) // 24 + 3)
    assert play(Dear(), path, resume=True, games=games) == play(Dear(), None, games=games)


def test_starting_over_keeps_the_unfinished_match(path, caplog):
    stop(Dear(300), path)
    saved, aside = read_records(path), path.with_name("unfinished-1.games.jsonl")
    assert f"stopped with {len(saved)} finished games" in caplog.text
    play("easy", path)
    assert read_records(aside) == saved
    assert str(aside) in caplog.text
    assert play(Dear(), aside, resume=True) == play(Dear(), None)


def test_an_earlier_file_stays_until_a_game_has_finished(path):
    path.write_text("earlier")
    stop(Dear(20), path)
    assert path.read_text() == "earlier"
    assert play(Dear(), path, resume=True) == play(Dear(), None)


@pytest.mark.parametrize("keeps_progress", [True, False])
@pytest.mark.parametrize(
    "change", [{"seed": 1}, {"against": "tips"}, {"rules": Rules(3)}, {"games": 9}], ids=str
)
def test_another_match_is_refused_and_nothing_changes(path, change, keeps_progress):
    stop(Dear(300), path)
    if not keeps_progress:
        path.with_name("games.jsonl.resume").unlink()
    before = {file: file.read_bytes() for file in path.parent.iterdir()}
    with pytest.raises(Refusal, match="Resume with the settings that it began with"):
        play(Dear(), path, resume=True, **change)
    assert {file: file.read_bytes() for file in path.parent.iterdir()} == before


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda stored: stored.update(format_version=2), "format version 2"),
        (lambda stored: stored.pop("rounds"), "is damaged"),
        (lambda stored: stored["rounds"][0].update(laps=999), "is damaged"),
        (lambda stored: stored["rounds"][0].update(rng={}), "is damaged"),
        (lambda stored: stored["rounds"][0].update(actions=["7f"] * 24), "is damaged"),
    ],
)
def test_damaged_progress_says_what_to_do(path, damage, message):
    stop(Dear(300), path)
    progress = path.with_name("games.jsonl.resume")
    damage(stored := json.loads(progress.read_text()))
    progress.write_text(json.dumps(stored))
    with pytest.raises(Refusal, match=message):
        play(Dear(), path, resume=True)


def test_progress_of_version_1_resumes(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    resumed, whole = Dear(), Dear()
    assert play(resumed, tmp_path / "match_v1.jsonl", resume=True) == play(whole, None)
    assert whole.asks - 300 <= resumed.asks < whole.asks - 280


def test_resume_needs_a_file():
    with pytest.raises(Refusal, match="which match to resume"):
        play(Dear(), None, resume=True)
