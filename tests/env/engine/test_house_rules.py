import itertools

import pytest

from gofish_env import Game, GameBatch, IllegalAction, Rules
from playing import ask, cards, stacked


def test_bluff_that_hits_takes_the_cards_and_shows_only_those():
    game = stacked(["A 2 3", "K K 4"], must_hold=False)
    assert ask(game, 1, "K").passed == 2
    assert (cards(game, 0), game.mover, game.view(1).known[0, 12]) == ("A 2 3 K K", 0, 2)


def test_bluff_that_is_drawn_is_shown_and_keeps_the_move():
    game = stacked(["A", "2"], pond="K", must_hold=False)
    assert ask(game, 1, "K").lucky
    assert (game.mover, game.view(1).known[0, 12]) == (0, 1)


def test_bluff_looks_like_an_honest_ask():
    honest, bluff = (stacked([own, "2"], pond="9", must_hold=False) for own in "KA")
    for game in honest, bluff:
        ask(game, 1, "K")
    assert honest.view(1) == bluff.view(1)
    assert (honest.view(1).known[0, 12], honest.view(1).ask_age[0, 12]) == (0, 1)


def test_no_bluff_names_a_book_or_a_seat_without_cards():
    game = stacked(["A 2", "3 3", "A 4"], ranks=4, suits=2, must_hold=False)
    assert game.legal_actions() == [4, 5, 7]
    with pytest.raises(IllegalAction, match="cannot ask for 3: that book is already down"):
        ask(game, 2, "3")
    with pytest.raises(IllegalAction, match="cannot ask player_1, who has no cards"):
        ask(game, 1, "4")


@pytest.mark.parametrize("refill_at_once", [False, True])
@pytest.mark.parametrize(
    ("hands", "pond", "asks", "winners"),
    [
        (["A 2 3", "4 4 4"], "", "", [1]),
        (["A 2", "A A"], "", "A", [0]),
        (["A A", "A 2"], "", "A", [0]),
        (["A A", "2 3"], "A", "A", [0]),
        (["A", "A"], "", "A", [0, 1]),
    ],
    ids=["deal", "asked seat", "mover's book", "drawn book", "no book"],
)
def test_first_empty_hand_ends_the_game_with_no_refill(hands, pond, asks, winners, refill_at_once):
    game = stacked(hands, pond, suits=3, ends="first_out", refill_at_once=refill_at_once)
    for card in asks:
        ask(game, 1, card)
    assert (game.terminated, game.winners, game.legal_actions()) == (True, winners, [])
    assert "refill" not in {event.kind for event in game.log}


def test_first_out_on_the_last_allowed_ask_terminates():
    game = stacked(["A", "A"], ends="first_out", max_asks=1)
    ask(game, 1, "A")
    assert (game.terminated, game.truncated) == (True, False)


def test_under_all_rules_some_deal_outlives_itself():
    """A batch deals until one does. Only a hand of whole books can be empty at the deal."""
    for players, ranks, suits in itertools.product(range(2, 11), range(2, 14), range(2, 5)):
        for books in range(1, ranks // players + 1):
            rules = Rules(players, ranks, suits, books * suits, ends="first_out")
            # The sorted deck, turned by one card and cut into hands, splits a rank at every cut.
            turned = [(card + 1) // suits % ranks for card in range(rules.deck_size)]
            size = rules.hand_size
            dealt = [turned[seat * size + lap] for lap in range(size) for seat in range(players)]
            assert not Game(rules, deck=dealt + turned[len(dealt) :]).over


def test_batch_passes_over_deals_that_end_the_game():
    rules = Rules(players=10, ranks=10, suits=2, hand_size=2, ends="first_out")
    assert any(Game(rules, seed=seed).over for seed in range(10))
    assert GameBatch(rules, 100, seed=0).views().action_mask.any(axis=1).all()
