import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gofish_env import Game, GameBatch, IllegalAction, Refusal, Rules
from playing import HOUSE_TABLES
from tables import bot_record, twin_deck

# Seat 0 holds A, 4, 5, 9 and K.
FOUR = Game(Rules(players=4), deck=np.arange(52) % 13).view(0)
HELD = {"4": 3, "K": 12}


def test_description_tells_the_history_the_table_and_the_hand():
    deck = [0, 1, 0, 2, 1, 2, 2, 0, 1]
    game = Game.replay(Rules(ranks=3, suits=3, hand_size=2), deck, [0, 1, 2])
    assert game.view(1).describe(memory=True).split("\n\n")[1:] == [
        "What has happened:\n"
        "Seat 0 started with 2 cards. You started with one 2 and one 3.\n"
        "1. Seat 0 asked you for aces and got none. Seat 0 drew 1 card.\n"
        "2. You asked seat 0 for 2s and got one 2.\n"
        "3. You asked seat 0 for 3s and got none. You drew one 3 and showed it.",
        "The table now:\nSeat 0 has 2 cards and no books.\nYou have 4 cards and no books.\n"
        "The pond has 3 cards.",
        "What everyone can work out:\nSeat 0 holds at least one ace, and no 2s or 3s.\n"
        "You hold at least two 2s and two 3s, and no aces.",
        "Your hand: two 2s and two 3s.\nIt is your move. You may ask seat 0 for 2s or 3s.",
    ]
    assert "can work out" not in game.view(1).describe()
    assert game.view(0).describe().endswith("It is the move of seat 1.")


@pytest.mark.parametrize(
    "rules", [Rules(), Rules.preset("draw_five", players=4), *HOUSE_TABLES], ids=str
)
def test_every_view_of_a_game_is_described_with_a_line_for_each_ask(rules):
    record = bot_record(rules)
    game = Game(rules, deck=record.deck)
    for asks, action in enumerate(record.actions[:150], 1):
        game.step(action)
        history = game.view(asks % rules.players).describe(True).split("\n\n")[1].splitlines()
        assert [line.split(".")[0] for line in history[2:]] == list(map(str, range(1, asks + 1)))
    assert record.replay().view(0).describe().endswith("The game is over.")


def test_each_rule_changes_the_description():
    changes = [{"refill": 5}, {"refill_at_once": True}, {"after_miss": "asked"}, {"suits": 3}]
    changes += [{"must_hold": False}, {"ends": "first_out"}, {"ranks": 9}, {"players": 3}, {}]
    changes += [{"ends": "empty_pond"}, {"ends": "first_out_or_empty_pond"}, {"refill": 0}]
    changes += [{"go_again": "hit"}, {"go_again": "never"}]
    texts = {Game(Rules(**each), seed=0).view(0).describe().split("\n")[0] for each in changes}
    assert len(texts) == len(changes)


def test_description_shows_no_hidden_card():
    record = bot_record(Rules(players=3))
    decks = record.deck, twin_deck(record.rules, record.deck, record.actions[:12])
    one, other = (Game.replay(record.rules, deck, record.actions[:12]) for deck in decks)
    assert one.view(0).describe(True) == other.view(0).describe(True)
    assert any(one.view(seat).describe() != other.view(seat).describe() for seat in (1, 2))


def test_a_view_without_its_log_says_so():
    assert "carries no log" in GameBatch(Rules(), 1, seed=0).views()[0].describe()


@pytest.mark.parametrize(
    "text",
    [
        "ask seat 2 for kings",
        "K 2",
        "I choose Kings, from Player 2!",
        '{"seat": 2, "rank": "K"}',
        '{"Rank": "king", "target_player": "seat 2", "reason": "not 4s, nor seat 1"}',
        '```json\n{\n  "action": "ask",\n  "target": 2,\n  "card": "kings"\n}\n```',
        'Seat 1 has no aces, so: {"move": {"player": "player_2", "rank": "k"}} is best.',
        '{"thought": "4s or 5s?", "ask": "kings from seat 2"}',
        "{'seat': 2, 'rank': 'K'}",
        "Seat 1 took my 4s, and I have no 9s left.\n\n**Ask:** kings from seat 2",
        "<think>Ask: aces from seat 1? No.</think>Seat 2, do you have any kings?",
        "I have thought about it at length. " * 20 + "I ask seat 2 for kings.",
    ],
    ids=lambda text: text[:30],
)
def test_an_ask_is_found_in_a_sentence_or_in_json(text):
    assert FOUR.parse_ask(text) == FOUR.rules.action(0, 2, HELD["K"])


def test_a_number_in_json_is_the_name_of_a_rank_and_not_its_index():
    assert FOUR.parse_ask('{"rank": 4, "seat": 3}') == FOUR.rules.action(0, 3, HELD["4"])


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("2 3", "two ways"),
        ("[2, 3]", "two ways"),
        ('{"seat": 1, "rank": 12}', "no rank 12"),
        ('{"seat": -1, "rank": "K"}', "must name one"),
        ('{"seat": 1, "rank": ["K", "A"]}', "must name one"),
        ('{"seat": 1, "rank": "K", "rank": "A"}', "just one"),
        ('{"seat": 1, "rank": "K"} or {"seat": 2, "rank": "K"}', "names both"),
        ("Ask: kings from seat 1\nAsk: aces from seat 1", "names both"),
        ('{"action": 4}', "number of an action"),
        ("Ask: <rank> from seat <number>", "name a rank"),
        ("kings", "say whom"),
        ("kings from seat 0", "cannot ask itself"),
        ("kings from seat 4", "no seat 4"),
        ("", "name a rank"),
        ("k " * 60_000, "at most 100,000"),
        ('{"a":' * 5000, "nested too deep"),
        ("Ask: K 2\n" * 51, "too many"),
        (None, "read from text"),
    ],
    ids=lambda text: str(text)[:30],
)
def test_an_unclear_reply_is_explained(text, reason):
    with pytest.raises(ValueError, match=reason):
        FOUR.parse_ask(text)


def test_an_illegal_ask_says_why():
    with pytest.raises(IllegalAction, match="cannot ask for Q: it holds none"):
        FOUR.parse_ask("queens from seat 1")
    with pytest.raises(Refusal, match="seat 1 is not to move"):
        Game(Rules(), seed=0).view(1).parse_ask("kings")


@given(st.lists(st.sampled_from([*'{}[]:,"\n 19k', '"rank"', '"seat"', "Ask:", "null", "\u0663"])))
def test_any_text_gives_a_legal_action_or_a_refusal(parts):
    with contextlib.suppress(Refusal):
        assert FOUR.parse_ask("".join(parts)) in FOUR.legal_actions()
