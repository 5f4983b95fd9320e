import itertools

import pytest

from gofish_env import Game, GameBatch, IllegalAction, Refusal, Rules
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


@pytest.mark.parametrize("go_again", ["hit", "never"])
def test_a_draw_of_the_asked_rank_stays_hidden_and_passes_the_move(go_again):
    lucky, plain = (stacked(["A 2", "3 4"], pond=top, go_again=go_again) for top in "A9")
    for game in lucky, plain:
        outcome = ask(game, 1, "A")
        assert (outcome.drew, outcome.lucky, game.mover) == (True, False, 1)
    assert cards(lucky, 0) == "A A 2"
    assert lucky.view(1) == plain.view(1)


@pytest.mark.parametrize(("go_again", "mover"), [("hit", 0), ("never", 1)])
def test_who_moves_after_a_hit_does_not_depend_on_after_miss(go_again, mover):
    game = stacked(["A 2", "3 4", "A 5"], go_again=go_again, after_miss="asked")
    ask(game, 2, "A")
    assert game.mover == mover


def test_the_last_draw_ends_the_game_once_its_book_is_down():
    game = stacked(["A A 2 2", "2 3 3 3"], pond="A", ranks=3, suits=3, ends="empty_pond")
    ask(game, 1, "A")
    assert (game.terminated, game.books.tolist(), cards(game, 0)) == (True, [1, 1], "2 2")


def test_a_refill_that_empties_the_pond_ends_the_game():
    game = stacked(["A", "A"], ranks=2, suits=3, refill=4, refill_at_once=True, ends="empty_pond")
    ask(game, 1, "A")
    assert (game.terminated, game.winners, cards(game, 1)) == (True, [1], "A")


@pytest.mark.parametrize("ends", ["empty_pond", "first_out_or_empty_pond"])
def test_an_ending_on_the_empty_pond_needs_a_pond(ends):
    with pytest.raises(Refusal, match=r"leave the pond.*largest hand_size that fits is 25"):
        Rules(hand_size=26, ends=ends)


def test_without_refills_a_lone_seat_fishes_until_it_is_out_too():
    game = stacked(["A 2", "3 3"], pond="A 2", ranks=4, suits=2, refill=0, after_miss="asked")
    assert (ask(game, 1, "2").target, game.mover) == (None, 0)
    ask(game, 1, "2")
    assert (game.terminated, game.pond_size, game.books.tolist()) == (True, 2, [2, 1])
