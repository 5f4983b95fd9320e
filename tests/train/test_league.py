import numpy as np
import pytest

from gofish_agents import load
from gofish_env.turns import LEARNER
from gofish_train import load_config
from gofish_train.league import League
from gofish_train.trainer import Trainer
from small_runs import LEAGUE, SMALL


def league_with(snapshots, share=0.4, size=3, adapt=False):
    league = League([load("easy"), load("hard")], 0.5, share, size, adapt)
    for name in snapshots:
        league.add(name)
    return league


def play(league, member, win_share):
    league.record(np.array([[LEARNER, member]] * 2000), np.full(2000, win_share))


def test_favours_those_that_the_learner_does_worst_against():
    league = league_with("abc", adapt=True)
    for member, share in enumerate([0.6, 0.5, 0.55, 0.45, 0.5]):
        play(league, member, share)
    easy, hard, a, b, c = league.odds()
    assert easy < hard
    assert a < c < b
    assert (easy + hard, a + b + c) == pytest.approx((0.6, 0.4))


@pytest.mark.parametrize(("snapshots", "each"), [("", 0.5), ("ab", 0.3)])
def test_stated_weights_hold_unless_asked_to_adapt(snapshots, each):
    league = league_with(snapshots)
    play(league, 0, 0.9)
    assert league.odds()[:2] == pytest.approx([each, each])


def test_bots_fill_every_seat_until_there_is_a_snapshot():
    assert league_with("", share=1).odds().sum() == pytest.approx(1)


def test_full_league_drops_its_easiest_snapshot_with_its_record():
    league = league_with("abc")
    play(league, 3, 0.7)
    play(league, 4, 0.4)
    league.add("d")
    assert league.snapshots == ["a", "c", "d"]
    assert league.win_shares()[2:] == pytest.approx([0.5, 0.41, 0.5], abs=0.01)


def test_a_bot_named_twice_is_seated_once_with_both_shares():
    easy, hard = load("easy"), load("hard")
    league = League([easy, hard, hard], 0.5, 0, 1)
    assert league.pool()[1] == pytest.approx([1 / 3, 2 / 3, 0])
    league.record(np.array([[LEARNER, 1]]), np.ones(1))
    assert league.state()["wins"] == [0, 1, 1]


@pytest.mark.slow
def test_snapshots_take_seats_in_training():
    trainer = Trainer(load_config(**SMALL | LEAGUE | {"league_size": 2}), [load("hard")])
    for _ in range(2):
        trainer.train_iteration(lambda steps: None)
    met = trainer.league.state()["games"]
    assert [member.name for member in trainer.league.members] == [
        "hard",
        "snapshot at 2048",
        "snapshot at 4096",
    ]
    assert met[1] > 50
    assert met[2] == 0
