import pytest

from gofish_agents import load
from gofish_app.table.coach import legal_asks
from gofish_app.table.sitting import OpponentFailed, Sitting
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
def test_a_finished_sitting_gives_a_record_of_the_same_game(preset, players):
    sitting = play_out(first_round(Rules.preset(preset, players=players), seed=3))
    record = sitting.record()
    assert record.players == ("human", *["medium"] * (players - 1))
    assert record.replay().view(0) == sitting.view
    assert record.replay().winners == sitting.winners


@pytest.mark.parametrize("opponent", [load("random"), Wayward()], ids=["seeded", "own stream"])
def test_the_same_question_after_undo_gives_the_same_result(opponent):
    sitting = Sitting(Rules(players=3), [opponent] * 2, seed=1)
    while not sitting.over:
        before, question = sitting.beats(), plain_ask(sitting)
        sitting.ask(*question)
        after = sitting.beats()
        sitting.undo()
        assert sitting.beats() == before
        sitting.ask(*list(legal_asks(sitting.view))[-1])
        sitting.undo()
        sitting.ask(*question)
        assert sitting.beats() == after


def test_undo_goes_back_from_the_end_to_the_deal_and_no_further():
    sitting = first_round(Rules(), seed=2)
    dealt = sitting.view
    play_out(sitting)
    while sitting.can_undo:
        sitting.undo()
    assert sitting.view == dealt
    with pytest.raises(ValueError, match="no question to take back"):
        sitting.undo()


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
    sitting = Sitting(SMALL, [load("easy")], deck=DECK)
    with pytest.raises(IllegalAction, match=reason):
        sitting.ask(target, rank)
    assert sitting.view.asks == 0
    assert not sitting.can_undo


def test_with_nobody_to_ask_you_can_only_fish():
    sitting = play_out(first_round(Rules(), seed_where(Rules(), nobody_to_ask)), nobody_to_ask)
    rank, told = plain_ask(sitting).rank, len(sitting.beats())
    with pytest.raises(IllegalAction, match="only fish"):
        sitting.ask(1, rank)
    sitting.ask(None, rank)
    assert sitting.beats()[told].text.startswith("With nobody to ask, you fish for")


@pytest.mark.parametrize("broken", [Cheat(), Crash()])
def test_a_failing_opponent_changes_nothing_and_shows_no_cards(broken):
    sitting = Sitting(SMALL, [broken], deck=DECK)
    before = sitting.view
    with pytest.raises(OpponentFailed) as failure:
        sitting.ask(1, 0)
    assert str(failure.value) == f"Otto ({broken.name}) failed to make a legal ask."
    assert failure.value.__cause__ is not None
    assert sitting.view == before


@pytest.mark.parametrize(
    ("players", "opponents", "reason"),
    [(5, 4, "from 2 to 4"), (3, 1, "2 against you"), (3, 2, "two-player games only")],
)
def test_a_table_that_cannot_be_seated_is_refused(players, opponents, reason):
    with pytest.raises(ValueError, match=reason):
        Sitting(Rules(players=players), [HeadsUp()] * opponents)


def test_a_rank_that_is_a_book_cannot_be_bluffed():
    sitting = play_out(first_round(Rules(must_hold=False), 0), lambda s: s.view.books.any())
    with pytest.raises(IllegalAction, match=r"the book of \w+ is down"):
        sitting.ask(1, int(sitting.view.book_owners.argmax()))
