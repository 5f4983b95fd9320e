import _thread
import csv
import pickle
import re
import threading

import gymnasium
import numpy as np
import pytest

from gofish_agents import (
    Policy,
    compare,
    evaluate,
    from_text,
    load,
    play_tournament,
    read_records,
    save_tournament,
)
from gofish_agents.evaluation.arena import evaluate_each
from gofish_agents.evaluation.recorder import Recorder
from gofish_agents.evaluation.results import StandIns
from gofish_agents.evaluation.series import score_episodes
from gofish_env import Game, GameBatch, Refusal, Rules

SMALL = Rules(players=3, ranks=5, hand_size=3)
VIEW = Game(Rules(), deck=np.arange(52) % 13).view(0)


def first_on_offer(prompt):
    """Plays by reading alone."""
    seat = re.search(r"You may ask (seat \d)", prompt)
    rank = re.search(r"It is your move.* for (\w+)", prompt)[1]
    return f"I hold two kings, not 4s.\nAsk: {rank} from {seat[1]}" if seat else rank


def test_a_reader_can_play_whole_games_and_concurrency_changes_nothing():
    one, many = (evaluate(from_text(first_on_offer, n), "hard", SMALL, 45) for n in (1, 20))
    assert one == many
    assert one.policy == "first_on_offer"
    assert one.stand_ins[0].asks > 100
    assert one.stand_ins[0].random == 0


@pytest.mark.parametrize("concurrency", [1, 5, 24])
def test_just_so_many_calls_run_at_once(concurrency):
    lock, full, calls = threading.Lock(), threading.Event(), {"now": 0, "most": 0}

    def reply(prompt):
        with lock:
            calls["now"] += 1
            calls["most"] = max(calls.values())
            if calls["now"] == concurrency:
                full.set()
        assert full.wait(60)
        with lock:
            calls["now"] -= 1
        return first_on_offer(prompt)

    evaluate(from_text(reply, concurrency), "hard", Rules(max_asks=2), 96)
    assert calls["most"] == concurrency


def test_a_bad_answer_is_asked_again_with_the_reason():
    prompts, answers = [], iter(["hmm", "2s from seat 1", "3s from seat 1"])
    policy = from_text(lambda prompt: prompts.append(prompt) or next(answers))
    assert policy.act(VIEW, np.random.default_rng(0)) == 2
    assert prompts[0].startswith(VIEW.describe())
    assert 'You replied "hmm"' in prompts[1]
    assert "cannot ask for 2: it holds none" in prompts[2].removeprefix(prompts[1])
    assert (policy.asks, policy.stand_ins) == (1, 0)


def test_reports_count_the_random_asks_of_each_match(tmp_path):
    calls = []
    mute = from_text(lambda prompt: calls.append(prompt) or "", retries=1, memory=True, name="mute")
    evaluate(mute, "hard", SMALL, 3)
    earlier = len(calls)
    result = evaluate("hard", mute, SMALL, 3)
    asks = (len(calls) - earlier) // 2
    assert result.stand_ins == (StandIns("mute", asks, asks),)
    assert f"a random ask stood in for {asks} of the {asks} asks of mute (100.0%)" in str(result)
    assert "What everyone can work out" in calls[0]
    save_tournament(play_tournament([mute, "hard", "easy"], SMALL, 3), tmp_path)
    assert (tmp_path / "tournament.json").read_text().count('"stand_ins"') == 4
    for name in ("results.csv", "differences.csv"):
        rows = list(csv.DictReader((tmp_path / name).read_text().splitlines()))
        assert [int(row["stand_ins"]) > 0 for row in rows] == [
            "mute" in row.values() for row in rows
        ]
    assert "a random ask stood in" in str(compare(mute, "easy", rules=SMALL, games=3))


@pytest.mark.parametrize("is_opponent", [False, True])
def test_a_series_credits_stand_ins_to_the_reader_that_needed_them(is_opponent):
    mute, hard = from_text(lambda prompt: "", 1, retries=0, name="mute", model="none"), load("hard")
    players = (hard, mute) if is_opponent else (mute, hard)
    result = score_episodes(*players, 4, 0, rules=SMALL, series=2)
    assert mute.asks > 0
    assert result.stand_ins == (StandIns("mute", mute.asks, mute.asks),)


def test_a_reader_never_meets_a_deal_twice(tmp_path):
    class Wrapper(Policy):
        inner = from_text(first_on_offer)

        def act_batch(self, views, rng):
            return self.inner.act_batch(views, rng)

    path = tmp_path / "games.jsonl"
    results = evaluate_each(Wrapper(), ["hard", "easy"], SMALL, 36, 0, Recorder(path, False, False))
    assert len({record.deck for record in read_records(path)}) == 72
    assert sum(result.stand_ins[0].asks for result in results) == Wrapper.inner.asks


def test_ctrl_c_does_not_wait_for_a_slow_reply():
    answered = threading.Event()

    def reply(prompt):
        _thread.interrupt_main()
        answered.wait(60)
        answered.set()
        return ""

    with pytest.raises(KeyboardInterrupt):
        evaluate(from_text(reply, 2), games=2)
    assert not answered.is_set()
    answered.set()


def test_it_is_an_opponent_in_an_environment_and_can_be_pickled():
    policy = pickle.loads(pickle.dumps(from_text(first_on_offer)))
    gymnasium.make("gofish_env:GoFish-v0", opponents=policy, seat=1).reset(seed=0)
    assert policy.asks > policy.stand_ins == 0


def test_an_error_in_a_reply_is_not_taken_for_a_bad_answer():
    def reply(prompt):
        raise ValueError("no quota")

    views = GameBatch(Rules(), 9, seed=0, keep_log=True).views()
    with pytest.raises(ValueError, match="no quota"):
        from_text(reply).act_batch(views, np.random.default_rng(0))
    with pytest.raises(Refusal, match="must return text, not NoneType"):
        from_text(lambda prompt: None).act_batch(views, np.random.default_rng(0))


def test_bad_arguments_are_refused():
    async def later(prompt):
        return ""

    for arguments, message in [
        (["gpt"], "plain function"),
        ([later], "plain function"),
        ([str, 0], "concurrency"),
    ]:
        with pytest.raises(Refusal, match=message):
            from_text(*arguments)
