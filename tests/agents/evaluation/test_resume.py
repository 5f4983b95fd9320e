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

from gofish_agents import (
    Policy,
    analyse,
    evaluate,
    from_function,
    from_text,
    load,
    read_records,
    to_arrays,
    write_records,
)
from gofish_agents.evaluation import schedule
from gofish_env import Refusal, Rules, sample_actions
from onnx_models import save_most_held
from tables import Counting

RULES = Rules(players=3, ranks=6, hand_size=3)
STORED = Path(__file__).parent / "data"


class Dear(Policy):
    """Draws on the generator that the bots share, and fails once it has made `budget` asks."""

    thread_safe, name = True, "dear"

    def __init__(self, budget=np.inf, failure=TimeoutError, model="dear, version 1"):
        self.budget, self.failure, self.model, self.asks = budget, failure, model, 0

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
    monkeypatch.setattr(schedule, "_GAMES_PER_ROUND", 24)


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


def test_short_games_are_not_kept_without_the_rest_of_their_round(path):
    wanted = play(whole := Dear(), None, games=24)
    stop(Dear(whole.asks - 20), path, games=24)
    assert read_records(path)
    path.with_name("games.jsonl.resume").unlink()
    with pytest.raises(Refusal, match='another "dear"'):
        play(Dear(model="another"), path, games=24, resume=True)
    result = play(Dear(), path, games=24, resume=True)
    assert (result, result.resumed_games) == (wanted, 0)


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

        return from_text(reply, 1, retries=0, model="kings or twos")

    wanted = play(reader(itertools.count()), None)
    with pytest.raises(TimeoutError):
        play(reader(iter(range(wanted.stand_ins[0].asks * 3 // 4))), path)
    assert len(read_records(path)) >= 30
    assert play(reader(itertools.count()), path, resume=True) == wanted
    assert play(reader(iter(())), path, resume=True) == wanted
    assert list(path.parent.iterdir()) == [path]
    [analysis] = analyse(read_records(path), "reply", rated_games=0)
    assert (analysis.players[0].stand_ins,) == wanted.stand_ins
    assert "random ask stood in for" in str(analysis)


@pytest.mark.slow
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
t.schedule._GAMES_PER_ROUND = 24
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
        (lambda stored: stored.update(format_version=3), "format version 3"),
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


def test_resume_needs_a_file():
    with pytest.raises(Refusal, match="which match to resume"):
        play(Dear(), None, resume=True)


@pytest.mark.parametrize("version", [1, 2])
def test_stored_match_resumes(tmp_path, version):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    path, resumed, whole = tmp_path / f"match_v{version}.jsonl", Dear(), Dear()
    [stopped] = analyse(path, rated_games=0)
    assert (stopped.games, stopped.left_out) == (24, len(read_records(path)) - 24)
    with pytest.raises(Refusal, match=r'a "dear" that cannot be checked.*--allow-changes'):
        play(resumed, path, resume=True)
    assert play(resumed, path, resume=True, allow_changes=True) == play(whole, None)
    assert whole.asks - 300 <= resumed.asks < whole.asks - 280


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("games", [60, 600])
def test_stored_match_of_an_own_policy_is_checked_by_repeating_its_asks(tmp_path, version, games):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    path = tmp_path / f"match_v{version}.jsonl"
    with pytest.raises(Refusal, match='another "dear": one that made other asks'):
        play(Steady(model=None), path, resume=True, games=games)
    result = play(Dear(model=None), path, resume=True, games=games)
    assert result == play(Dear(), None, games=games)
    assert result.resumed_games >= 24


def test_stored_text_match_keeps_its_games_and_its_stand_ins(tmp_path):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    path, mute = tmp_path / "text_v1.jsonl", from_text(lambda _: "", retries=0, name="mute")
    before, options = read_records(path), {"rules": Rules(ranks=4, hand_size=2), "games": 4}
    with pytest.raises(Refusal, match="states no model"):
        play(mute, path, resume=True, **options)
    options["allow_changes"] = True
    [counts] = (result := play(mute, path, resume=True, **options)).stand_ins
    assert (result.resumed_games, mute.asks) == (4, 0)
    assert counts.random == counts.asks == len(to_arrays(before, player="mute").actions)
    assert analyse(path, "mute", rated_games=0)[0].players[0].stand_ins == counts
    longer = play(mute, path, resume=True, **options | {"games": 40})
    assert longer.stand_ins[0].random == counts.random + mute.asks
    assert read_records(path)[:4] == before


def chooser(weights):
    return from_function(lambda seen, masks: (masks * weights).argmax(axis=1))


@pytest.mark.parametrize("is_finished", [True, False])
def test_another_player_of_the_same_name_is_refused(path, is_finished):
    play(chooser(np.ones(12)), path, games=60 if is_finished else 30)
    before = path.read_bytes()
    with pytest.raises(Refusal, match=r'another "<lambda>".*--allow-changes'):
        play(chooser(np.arange(1, 13)), path, resume=True)
    assert path.read_bytes() == before
    result = play(chooser(np.arange(1, 13)), path, resume=True, allow_changes=True)
    assert result.resumed_games == (60 if is_finished else 30)
    assert f"{result.resumed_games} of the games were taken from the file" in str(result)


def test_the_same_player_resumes_under_another_name(path):
    save_most_held(path.with_name("policy.onnx"), Rules())
    play(f"{path.parent}", path, rules=None, games=10)
    assert play(f"{path.parent}/", path, rules=None, games=20, resume=True).resumed_games == 10
    assert len({name for record in read_records(path) for name in record.players}) == 2


def test_two_players_of_one_name_stay_two(path, tmp_path):
    one, other = chooser(np.ones(12)), chooser(np.arange(1, 13))
    result = play(one, path, other)
    assert (result.policy, result.against) == ("<lambda>", "<lambda> #2")
    [analysis] = analyse(path, "<lambda>", rated_games=0)
    assert analysis.players[0].figures["win_share"].value == pytest.approx(result.win_share)
    joined = []
    for policy in (one, other):
        play(policy, path, games=3)
        joined += read_records(path)
    assert set(to_arrays(joined, player="<lambda> #2").games) == {3, 4, 5}
    assert len(analyse(joined, rated_games=0)[0].players) == 3


def test_a_stopped_match_is_analysed_on_its_whole_rounds_alone(path):
    whole = Dear()
    first_round = play(whole, None, games=24)
    stop(Dear(whole.asks - 3), path)
    [analysis] = analyse(path, "dear", rated_games=0)
    assert analysis.left_out > analysis.games == 0
    assert analysis.players[0].figures == {}
    play(longer := Dear(), None, games=48)
    stop(Dear(longer.asks - whole.asks), path, resume=True)
    [analysis] = analyse(read_records(path), "dear", rated_games=0)
    assert analysis.players[0].figures["win_share"].value == pytest.approx(first_round.win_share)
    assert (analysis.games, analysis.left_out > 0) == (24, True)
    assert "games are left out" in str(analysis)


def test_an_earlier_result_is_set_aside_and_another_kind_of_file_is_refused(path, caplog):
    play("easy", path)
    before = path.read_bytes()
    stop(Dear(20), path)
    assert path.with_name("earlier-1.games.jsonl").read_bytes() == before
    assert "earlier-1.games.jsonl" in caplog.text
    for content in (b"PK\x03\x04\xff", b"\x1f\x8b damaged", b'{"note": 1}'):
        (other := path.with_name("checkpoint.pt")).write_bytes(content)
        for write in (lambda file: play("easy", file), lambda file: write_records(file, [])):
            with pytest.raises(Refusal, match="not a file of game records"):
                write(other)
        assert other.read_bytes() == content


def test_a_second_match_on_one_file_is_refused(path):
    class Intruder(Steady):
        def choose(self, views, rng):
            with pytest.raises(Refusal, match="another match is being recorded"):
                play("easy", path)
            return super().choose(views, rng)

    play(Intruder(), path, games=3)
    assert {name for record in read_records(path) for name in record.players} == {"dear", "hard"}


def test_a_users_keys_and_mode_stay(path):
    play("easy", path, games=30)
    path.write_text(path.read_text().replace("{", '{ "note": 1,', 1))
    path.chmod(0o600)
    before = path.read_bytes()
    play("easy", path, games=30, resume=True)
    assert path.read_bytes() == before
    play("easy", path, resume=True)
    assert (read_records(path)[0].extra["note"], path.stat().st_mode & 0o777) == (1, 0o600)


def test_resuming_looks_only_at_the_rounds_that_were_begun(path):
    stop(Dear(300), path, games=10**10)
    stop(Dear(10), path, games=10**10, resume=True)
    with pytest.raises(Refusal, match="began with"):
        play(load("easy"), path, games=10**10, resume=True)


@pytest.mark.parametrize("is_finished", [False, True])
def test_the_games_of_the_first_master_are_mixed_in_only_on_request(tmp_path, is_finished):
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    path, stopped = tmp_path / "match_v1.jsonl", tmp_path / "match_v1.jsonl.resume"
    for file in path, stopped:
        file.write_text(file.read_text().replace('"dear"', '"master (sample)"'))
    if is_finished:
        stopped.unlink()
    before = path.read_bytes()
    with pytest.raises(Refusal, match=r'another "master \(sample\)": that of release 0.1.0'):
        play("master", path, resume=True)
    assert path.read_bytes() == before
    assert play("master", path, resume=True, allow_changes=True).resumed_games >= 24


def test_the_odds_of_a_changed_player_do_not_adjust_its_earlier_games(tmp_path):
    path, first, second = tmp_path / "games.jsonl", load("random"), load("medium")
    first.name = second.name = "dear"
    play(first, path)
    shutil.copy(path, other := tmp_path / "copy.jsonl")
    given = {"resume": True, "allow_changes": True, "adjust": True}
    assert play(second, path, **given).adjusted == play(Dear(), other, **given).adjusted
