"""`Counting` fails whenever it is given a state that is not its seat's, in that game, just then."""

import numpy as np
import pytest

from gofish_app.table.coach import advise, legal_asks
from gofish_app.table.human_game import HumanGame, OpponentFailed
from gofish_app.table.menu import Menu
from gofish_app.table.review import Review
from gofish_app.table.warm_up import warm_up
from gofish_env import Rules
from onnx_models import save_counting
from tables import Counting, CountingAloud, bot_record, first_round, plain_ask, play_out

RULES = Rules(players=3, ranks=7, hand_size=4)


def favourites(advice):
    assert advice.note is None or "gives no probabilities" in advice.note
    return [(option.target, option.rank) for option in advice.options if option.favourite]


def test_one_policy_has_a_state_in_each_seat_of_each_game_and_undo_takes_it_back():
    policy, undone = Counting(), 0
    human_games = [HumanGame(RULES, [policy] * 2, seed) for seed in (0, 1)]
    while playing := [human_game for human_game in human_games if not human_game.over]:
        for human_game in playing:
            # Another question than the one that stays, so that the replies are chosen anew.
            before = human_game.view.asks
            human_game.ask(*list(legal_asks(human_game.view))[-1])
            undone += human_game.view.asks - before - 1
            human_game.undo()
            human_game.ask(*plain_ask(human_game))
    assert undone > 10
    assert human_games[0].record() == play_out(HumanGame(RULES, [policy] * 2, 0)).record()


def test_a_question_that_fails_leaves_every_state_as_it_was(monkeypatch):
    second = Counting()
    human_game = HumanGame(RULES, [Counting(), second], 0)
    with monkeypatch.context() as patch:
        patch.setattr(second, "act_with_state", lambda views, state, rng: (0, state[:, :1]))
        with pytest.raises(OpponentFailed, match="Coral"):
            play_out(human_game)
    assert play_out(human_game).record() == play_out(HumanGame(RULES, [second] * 2, 0)).record()


@pytest.mark.parametrize("coach", [Counting(), CountingAloud()], ids=str)
def test_the_coach_remembers_your_asks_however_often_it_is_consulted(coach):
    human_game, asked = first_round(RULES, 0), 0
    while not human_game.over:
        asks = list(legal_asks(human_game.view))
        for _ in range(asked % 3):
            advice = advise(human_game.view, coach, human_game.earlier_views())
            assert favourites(advice) == [asks[asked % len(asks)]]
            human_game.ask(*asks[0])
            human_game.undo()
        human_game.ask(*plain_ask(human_game))
        asked += 1
    assert asked > 3


@pytest.mark.parametrize("coach", [Counting(), CountingAloud()], ids=str)
def test_a_replay_rebuilds_the_state_at_any_step_in_any_order(coach):
    review = Review(bot_record(RULES, bot="random"))
    positions = {step: review.position(step, coach) for step in reversed(range(review.asks))}
    differing = [s for s, p in sorted(positions.items()) if p.played not in favourites(p.advice)]
    assert 0 < len(differing) < review.asks
    assert review.differences(coach) == differing
    own = [step for step in differing if positions[step].mover == 1]
    assert Review(review.record, 1).differences(coach) == own


def test_a_policy_agrees_with_the_replay_of_its_own_asks():
    record = play_out(HumanGame(RULES, [Counting()] * 2, 0)).record()
    assert [bool(Review(record, seat).differences(Counting())) for seat in range(3)] == [1, 0, 0]


def test_a_coach_that_spoils_its_state_leaves_a_note(monkeypatch):
    coach, human_game = CountingAloud(), first_round(RULES, 0)
    monkeypatch.setattr(coach, "act_with_state", lambda views, state, rng: ([0], np.zeros(5)))
    human_game.ask(*plain_ask(human_game))
    assert "returned a state of" in advise(human_game.view, coach, human_game.earlier_views()).note


def test_a_file_with_a_state_plays_and_advises(tmp_path):
    name = str(save_counting(tmp_path / "policy.onnx", RULES))
    menu = Menu([name])
    warm_up([menu[name]], [RULES])
    record = play_out(HumanGame(RULES, [menu[name]] * 2, 0)).record()
    assert Review(record, 1).differences(menu.adviser(name)) == []
    options = Review(record).position(0, menu.adviser(name)).advice.options
    assert all(option.probability > 0 for option in options)
