import pytest
from hypothesis import given
from hypothesis import strategies as st

from gofish_app.table.human_game import NAMES
from gofish_env import RANK_NAMES, Game, Refusal, Rules
from gofish_env.text.ask_reader import Ask, read_ask


def read(text, players, **fields):
    return read_ask(text, Game(Rules(players=players, **fields), seed=0).view(0), NAMES[:players])


@pytest.mark.parametrize(
    ("players", "seat", "rank", "texts"),
    [
        (4, 2, "K", ["K 2", "k, 2", "2 K", "2k", "K2", "Ks 2", "kings coral", "Coral King"]),
        (4, 1, "J", ["1 J", "  j\t1 ", "player_1 JACKS", "Otto's jacks", "seat one, a jack"]),
        (4, 1, "K", ["ask seat 1 for kings", "I'd like to ask Otto whether he has any kings."]),
        (4, 1, "4", ["Otto, any 4s?", "otto, got any 4\u2019s", "4 1", "1 4", "Otto, a 4?"]),
        (4, 3, "2", ["2s 3", "3 twos", "ask 3 for 2", "2 from 3", "seat 3 2", "shelly 2"]),
        (4, 2, "2", ["2 2", "ask two for a 2"]),
        (4, 2, "A", ["A 2", "2 a", "as 2", "a coral", "ask A 2", "ask 2 for an ace", "A from 2"]),
        (4, 1, "6", ["otto sixes", "Otto, do you have a 6 as well?", "\uff16 \uff11"]),
        (3, 2, "3", ["2 3", "3 2"]),
        (2, 1, "10", ["ten", "10", "TENS", "10s", "1 10", "do you have a ten?", "go fish for 10"]),
        (2, 1, "2", ["2", "two", "1 2", "any 2s", "ask 2"]),
        (2, 1, "A", ["a", "As", "ace", "a please"]),
    ],
    ids=str,
)
def test_an_ask_is_read_as_people_write_it(players, seat, rank, texts):
    expected = Ask(seat, RANK_NAMES.index(rank))
    assert {text: read(text, players) for text in texts} == dict.fromkeys(texts, expected)


@pytest.mark.parametrize(
    ("players", "text", "reason"),
    [
        (4, "2 3", 'two ways: write "3s from seat 2" or "2s from seat 3"'),
        (3, "K", 'say whom to ask, such as "kings from seat 1"'),
        (3, "do you have a 2", "say whom"),
        (3, "K 3", "no seat 3 at a table of 3"),
        (2, "A 2", "no seat 2"),
        (3, "two kings", "just one rank"),
        (3, "otto coral K", "just one rank and one seat"),
        (2, "kings or queens", "in doubt"),
        (2, "don't ask for kings", "in doubt"),
        (2, "ask for 11", "no rank 11"),
        (2, "ask otto for a kign", "name a rank"),
        (2, "kigns", 'Did you mean "kings"'),
        (2, "undo 2", '"undo" is neither'),
        (2, "otto", "name a rank"),
        (2, ",", "name a rank"),
        (2, "9" * 5000, "at most 300"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_unclear_ask_is_explained_and_not_guessed(players, text, reason):
    with pytest.raises(Refusal, match=reason):
        read(text, players)


def test_a_rank_outside_the_deck_is_refused():
    with pytest.raises(Refusal, match="this deck has no kings"):
        read("K", 2, ranks=7)


def test_any_seat_can_ask_any_other_without_names():
    view = Game(Rules(players=10), seed=0).view(4)
    assert read_ask("0 q", view) == Ask(0, 11)
    assert read_ask("9s from seat 8", view) == Ask(8, 8)


@given(st.lists(st.sampled_from(["k", "2", "3", "10", "4s", "ten", "otto", "Shelly"]), max_size=3))
def test_the_order_of_ranks_and_seats_does_not_matter(words):
    def outcome(order):
        try:
            return read(" ".join(order), 4)
        except Refusal:
            return None

    assert outcome(words) == outcome(reversed(words))
