import copy
import pickle

import numpy as np
import pytest

from gofish_env import Game, IllegalAction, Rules, Views
from playing import TABLES, ask, finished_game, positions, stacked


@pytest.mark.parametrize("rules", TABLES, ids=str)
def test_game_replays_from_its_deck_and_actions(rules):
    for seed in range(5):
        game = finished_game(rules, seed)
        assert Game.replay(rules, game.deck, game.actions).log == game.log


@pytest.mark.parametrize(
    "duplicate", [Game.copy, copy.copy, copy.deepcopy, lambda g: pickle.loads(pickle.dumps(g))]
)
def test_copy_plays_on_alike_and_apart(duplicate):
    full = finished_game(Rules(players=4), seed=2)
    game = Game.replay(full.rules, full.deck, full.actions[:10])
    twin = duplicate(game)
    for action in full.actions[10:]:
        twin.step(action)
    assert twin.log == full.log
    assert game.actions == full.actions[:10]


def test_seed_decides_the_deal():
    assert Game(seed=5).deck == Game(seed=np.uint8(5)).deck != Game(seed=6).deck
    assert Game().deck != Game().deck


@pytest.mark.parametrize("kind", [int, np.int8, np.uint64, np.array])
def test_action_may_be_any_kind_of_integer(kind):
    game = stacked(["K", "K"])
    assert game.step(kind(12)).hit


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (11, "player_0 cannot ask for Q: it holds none. It holds A, A, 4."),
        (3, "player_0 cannot ask player_1, who has no cards. It can ask player_2."),
        (26, "from 0 to 25, not 26"),
        (-1, "from 0 to 25, not -1"),
        (2**70, "from 0 to 25"),
        (13.0, "whole number"),
        (True, "whole number"),
        (None, "whole number"),
        ("13", "whole number"),
        (np.array([13]), "whole number"),
    ],
)
def test_illegal_action_says_why_and_changes_nothing(action, message):
    game = stacked(["A A 4", "5 5 5", "6 7 8"], suits=3)
    before = pickle.dumps(game.view(0)), game.log
    with pytest.raises(IllegalAction, match=message):
        game.step(action)
    assert (pickle.dumps(game.view(0)), game.log) == before


def test_nobody_asks_after_the_end():
    with pytest.raises(IllegalAction, match="the game is over"):
        finished_game(Rules(), seed=0).step(0)


def test_replay_names_the_ask_that_is_illegal():
    game = stacked(["A", "2"], pond="9")
    with pytest.raises(IllegalAction, match="at ask 2, player_1 cannot ask for A"):
        Game.replay(game.rules, game.deck, [0, 0])


@pytest.mark.parametrize(
    ("deck", "message"),
    [
        ([0, 0, 1], r"shape \(4,\)"),
        ([0, 0, 0, 1], "holds 3 of rank 0"),
        ([0, 0, 1, 2], "from 0 to 1, not 2"),
        ([0, 0, 1, -1], "from 0 to 1, not -1"),
        ([0, 0, 1, 257], "not 257"),
        ([0.0, 0.0, 1.0, 1.0], "must be integers"),
        (["A", "A", "2", "2"], "must be integers"),
    ],
)
def test_impossible_deck_says_why(deck, message):
    with pytest.raises(ValueError, match=message):
        Game(Rules(ranks=2, suits=2, hand_size=1), deck=deck)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Game("classic"), "rules must be a Rules"),
        (lambda: Game(seed=-1), "seed must be"),
        (lambda: Game(seed=0, deck=Game().deck), "not both"),
        (lambda: Game().view(2), "seat must be a whole number from 0 to 1"),
        (lambda: Views.stack([]), "at least one view"),
        (lambda: Views.stack([Game().view(0), Game(Rules(3)).view(0)]), "same rules"),
    ],
)
def test_bad_arguments_say_why(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_arrays_from_a_game_are_copies():
    game = Game(seed=0)
    before = str(game)
    for array in (game.hands, game.books, game.book_owners, game.view(0).hand):
        array[:] = 1
    assert str(game) == before


def test_stacked_views_give_each_view_back():
    views = [game.view(game.mover) for game in positions(Rules(players=3), seed=0)]
    stack = Views.stack(views)
    assert list(stack) == views
    assert stack[-1] == views[-1]
    assert np.array_equal(stack.known, [view.known for view in views])


def test_views_can_be_sliced_and_picked_from():
    views = [game.view(0) for game in positions(Rules(), seed=0)]
    stack = Views.stack(views)
    assert list(stack[3:9:2]) == views[3:9:2]
    assert list(stack[[5, 1]]) == [views[5], views[1]]
    assert list(stack[stack.mover == 0]) == [view for view in views if view.mover == 0]
    assert np.array_equal(stack[::2].action_mask, stack.action_mask[::2])


def test_text_shows_the_last_ask_and_every_hand():
    game = stacked(["K K 2", "K K 3"])
    ask(game, 1, "K")
    assert str(game).splitlines() == [
        "player_0 asks player_1 for K: gets 2. player_0 lays down K.",
        "> player_0: 2 | books: K",
        "  player_1: 3 | books: -",
        "  pond: 46",
    ]


def test_text_tells_a_refill_before_the_book_that_it_made():
    game = stacked(["A", "A"], pond="5 5 6 7", suits=2, refill=2)
    assert str(ask(game, 1, "A")) == (
        "player_0 asks player_1 for A: gets 1. player_0 lays down A. "
        "player_0 ran out and draws 2. player_0 lays down 5. player_0 ran out and draws 2."
    )
