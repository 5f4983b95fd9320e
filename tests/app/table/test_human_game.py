import pytest

from gofish_agents import load
from gofish_app.table.coach import legal_asks
from gofish_app.table.human_game import HumanGame, OpponentFailed
from gofish_env import IllegalAction, Rules
from tables import (
    Cheat,
    Crash,
    HeadsUp,
    Wayward,
    first_round,
    nobody_to_ask,
    plain_ask,
    play_out,
    seed_where,
)

# You hold A 2 3 and Otto 4 4 5, and the pond starts with a 6.
SMALL = Rules(ranks=6, suits=3, hand_size=3)
DECK = [0, 3, 1, 3, 2, 4, 5, 5, 5, 4, 4, 3, 2, 2, 1, 1, 0, 0]


@pytest.mark.parametrize("preset", ["classic", "five_card", "draw_five"])
@pytest.mark.parametrize("players", [2, 3, 4])
def test_a_finished_human_game_gives_a_record_of_the_same_game(preset, players):
    human_game = play_out(first_round(Rules.preset(preset, players=players), seed=3))
    record = human_game.record()
    assert record.players == ("human", *["medium"] * (players - 1))
    assert record.replay().view(0) == human_game.view
    assert record.replay().winners == human_game.winners


@pytest.mark.parametrize("opponent", [load("random"), Wayward()], ids=["seeded", "own stream"])
def test_the_same_question_after_undo_gives_the_same_result(opponent):
    human_game = HumanGame(Rules(players=3), [opponent] * 2, seed=1)
    while not human_game.over:
        before, question = human_game.beats(), plain_ask(human_game)
        human_game.ask(*question)
        after = human_game.beats()
        human_game.undo()
        assert human_game.beats() == before
        human_game.ask(*list(legal_asks(human_game.view))[-1])
        human_game.undo()
        human_game.ask(*question)
        assert human_game.beats() == after


def test_undo_goes_back_from_the_end_to_the_deal_and_no_further():
    human_game = first_round(Rules(), seed=2)
    dealt = human_game.view
    play_out(human_game)
    while human_game.can_undo:
        human_game.undo()
    assert human_game.view == dealt
    with pytest.raises(ValueError, match="no question to take back"):
        human_game.undo()


def test_a_seed_repeats_the_deal_and_the_replies():
    first, again, other = (play_out(first_round(Rules(), seed)).record() for seed in (5, 5, 6))
    assert first == again
    assert first.deck != other.deck


def test_no_record_before_the_end():
    with pytest.raises(ValueError, match="until the game is over"):
        first_round(Rules(), seed=0).record()


@pytest.mark.parametrize(
    ("target", "rank", "reason"),
    [
        (1, 3, "you hold no 4s"),
        (0, 0, "you can ask Otto"),
        (None, 0, "you can ask Otto"),
        (7, 0, "you can ask Otto"),
        (1, -1, "from 0 to 5"),
        (1, 6, "from 0 to 5"),
    ],
)
def test_an_illegal_question_says_why_and_changes_nothing(target, rank, reason):
    human_game = HumanGame(SMALL, [load("easy")], deck=DECK)
    with pytest.raises(IllegalAction, match=reason):
        human_game.ask(target, rank)
    assert human_game.view.asks == 0
    assert not human_game.can_undo


@pytest.mark.slow
def test_with_nobody_to_ask_you_can_only_fish():
    rules = Rules(ranks=6, hand_size=3)
    human_game = play_out(first_round(rules, seed_where(rules, nobody_to_ask)), nobody_to_ask)
    rank, told = plain_ask(human_game).rank, len(human_game.beats())
    with pytest.raises(IllegalAction, match="only fish"):
        human_game.ask(1, rank)
    human_game.ask(None, rank)
    assert human_game.beats()[told].text.startswith("With nobody to ask, you fish for")


@pytest.mark.parametrize("broken", [Cheat(), Crash()])
def test_a_failing_opponent_changes_nothing_and_shows_no_cards(broken):
    human_game = HumanGame(SMALL, [broken], deck=DECK)
    before = human_game.view
    with pytest.raises(OpponentFailed) as failure:
        human_game.ask(1, 0)
    assert str(failure.value) == f"Otto ({broken.name}) failed to make a legal ask."
    assert failure.value.__cause__ is not None
    assert human_game.view == before


@pytest.mark.parametrize(
    ("players", "opponents", "reason"),
    [(5, 4, "from 2 to 4"), (3, 2, "two-player games only")],
)
def test_a_table_that_cannot_be_seated_is_refused(players, opponents, reason):
    with pytest.raises(ValueError, match=reason):
        HumanGame(Rules(players=players), [HeadsUp()] * opponents)


def test_a_rank_that_is_a_book_cannot_be_bluffed():
    human_game = play_out(first_round(Rules(must_hold=False), 0), lambda s: s.view.books.any())
    with pytest.raises(IllegalAction, match=r"the book of \w+ is down"):
        human_game.ask(1, int(human_game.view.book_owners.argmax()))
