import pytest

from gofish_env import Game, Rules
from playing import ask, cards, finished_game, stacked


def test_deal_goes_round_the_table_one_card_at_a_time():
    game = Game(Rules(players=3, ranks=4, suits=2, hand_size=2), deck=[0, 1, 2, 1, 2, 3, 0, 3])
    assert [cards(game, seat) for seat in range(3)] == ["A 2", "2 3", "3 4"]
    assert (game.mover, game.pond_size) == (0, 2)


def test_two_kings_ask_for_the_other_two_and_move_again():
    game = stacked(["K K 2", "K K 3"])
    outcome = ask(game, 1, "K")
    assert (outcome.passed, outcome.drew, outcome.books) == (2, False, ((0, 12),))
    assert (cards(game, 0), cards(game, 1)) == ("2", "3")
    assert (game.books.tolist(), game.mover) == ([1, 0], 0)
    assert str(outcome) == "player_0 asks player_1 for K: gets 2. player_0 lays down K."


def test_dealt_book_goes_down_and_is_not_replaced():
    game = stacked(["2 3 4 5 6", "A A A A 2"])
    assert (cards(game, 1), game.books.tolist(), game.pond_size) == ("2", [0, 1], 42)


def test_lucky_draw_keeps_the_move():
    game = stacked(["A", "2"], pond="A")
    assert ask(game, 1, "A").lucky
    assert (cards(game, 0), game.mover) == ("A A", 0)
    assert game.view(1).known[0, 0] == 2


def test_other_draw_stays_hidden_and_passes_the_move():
    game = stacked(["A", "2"], pond="9")
    outcome = ask(game, 1, "A")
    assert (outcome.drew, outcome.lucky, game.mover) == (True, False, 1)
    assert outcome.events[-1].rank is None
    assert [game.view(seat).log[-1].rank for seat in (0, 1)] == [8, None]


def test_other_draw_passes_the_move_even_when_it_completes_a_book():
    game = stacked(["A 9 9 9", "2 3 4 5"], pond="9")
    assert ask(game, 1, "A").books == ((0, 8),)
    assert game.mover == 1


@pytest.mark.parametrize(("after_miss", "mover"), [("next", 1), ("asked", 2)])
def test_after_miss_names_the_next_mover(after_miss, mover):
    game = stacked(["A", "2", "3"], pond="9", after_miss=after_miss)
    ask(game, 2, "A")
    assert game.mover == mover


def test_miss_on_an_empty_pond_draws_nothing():
    game = stacked(["A 2", "2 3", "3 A"], ranks=3, suits=2)
    assert not ask(game, 1, "A").drew
    assert (cards(game, 0), game.mover) == ("A 2", 1)


def test_empty_hand_draws_only_when_it_is_to_move():
    game = stacked(["A", "A", "2"], pond="5 6 7", refill=2)
    ask(game, 1, "A")
    assert cards(game, 1) == ""
    assert game.legal_actions() == [13]
    assert ask(game, 2, "A").refills == {1: 2}
    assert (cards(game, 1), game.mover) == ("6 7", 1)


def test_refill_at_once_serves_the_asked_seat_before_the_mover():
    game = stacked(["A", "A"], pond="5 6", suits=2, refill_at_once=True)
    ask(game, 1, "A")
    assert (cards(game, 0), cards(game, 1)) == ("6", "5")


def test_refill_that_is_all_book_draws_again():
    game = stacked(["A", "A"], pond="5 5 6 7", suits=2, refill=2)
    assert ask(game, 1, "A").books == ((0, 0), (0, 4))
    assert cards(game, 0) == "6 7"


def test_seat_without_cards_is_skipped_on_an_empty_pond():
    game = stacked(["A A", "2 3", "2 3"], ranks=3, suits=2)
    assert game.mover == 1


def test_with_nobody_to_ask_the_mover_fishes_by_asking_the_next_seat():
    game = stacked(["A 2", "3 3", "4 4"], pond="A", suits=2)
    assert game.legal_actions() == [0, 1]
    outcome = game.step(0)
    assert (outcome.target, outcome.lucky) == (None, True)


def test_game_can_end_at_the_deal_in_a_shared_win():
    game = stacked(["A A", "2 2"], ranks=2, suits=2)
    assert (game.terminated, game.legal_actions(), game.winners) == (True, [], [0, 1])
    assert game.win_shares.tolist() == [0.5, 0.5]


def test_stalled_game_is_truncated_at_max_asks():
    game = stacked(["A 2", "2 3", "3 A"], ranks=3, suits=2, max_asks=600)
    while not game.over:
        ask(game, (game.mover + 1) % 3, "A23"[game.mover])
    assert (game.asks, game.truncated, game.terminated) == (600, True, False)
    assert len(game.actions) == 600


def test_last_book_on_the_last_allowed_ask_terminates():
    full = finished_game(Rules(), seed=1)
    game = Game.replay(Rules(max_asks=full.asks), full.deck, full.actions)
    assert (game.terminated, game.truncated) == (True, False)


@pytest.mark.parametrize(
    ("preset", "hand_sizes", "refill", "at_once", "after_miss"),
    [
        ("classic", [7, 7, 5, 5], 1, False, "next"),
        ("five_card", [7, 5, 5, 5], 1, False, "next"),
        ("draw_five", [7, 7, 5, 5], 5, True, "asked"),
    ],
)
def test_presets(preset, hand_sizes, refill, at_once, after_miss):
    for players, hand_size in zip((2, 3, 4, 10), hand_sizes, strict=True):
        expected = Rules(players, 13, 4, hand_size, refill, at_once, after_miss, 1000)
        assert Rules.preset(preset, players=players) == expected


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"players": 1}, "players must be a whole number from 2 to 10, not 1"),
        ({"players": 11}, "from 2 to 10"),
        ({"players": 2.0}, "whole number"),
        ({"players": "3"}, "whole number"),
        ({"ranks": 14}, "ranks .* from 2 to 13"),
        ({"suits": 5}, "suits .* from 2 to 4"),
        ({"hand_size": 0}, "hand_size"),
        ({"hand_size": True}, "hand_size"),
        ({"refill": -1}, "refill"),
        ({"max_asks": 0}, "max_asks"),
        ({"max_asks": 2**31}, "max_asks"),
        ({"refill_at_once": "no"}, "true or false"),
        ({"after_miss": "nxet"}, 'Did you mean "next"'),
        ({"ranks": 3}, "largest hand_size that fits is 6"),
        ({"players": 5, "ranks": 2, "suits": 2}, "fewer players"),
        ({"player": 3}, 'Did you mean "players"'),
        ({"name": "clasic"}, 'Did you mean "classic"'),
    ],
)
def test_impossible_rules_say_why(fields, message):
    with pytest.raises(ValueError, match=message):
        Rules.preset(**fields)
