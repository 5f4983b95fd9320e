import numpy as np
import pytest

from gofish_app.table.narration import narrate, verdict
from gofish_env import Game, Rules
from playing import ask, stacked
from tables import bot_record

RULE_SETS = [
    Rules(),
    Rules.preset("draw_five", players=4),
    Rules(players=10, hand_size=5),
    Rules.preset("draw_five", players=3, ranks=5, suits=2, hand_size=2),
    Rules(players=3, max_asks=7),
    Rules.preset("draw_five", players=3, must_hold=False),
    Rules.preset("draw_five", ends="first_out"),
    Rules(players=3, ranks=6, hand_size=2, go_again="never", refill=0, ends="empty_pond"),
]


@pytest.mark.parametrize("rules", RULE_SETS, ids=str)
@pytest.mark.parametrize("seat", [None, 1])
def test_the_scene_after_each_ask_is_the_engines(rules, seat):
    for seed in range(5):
        record = bot_record(rules, seed)
        scenes = {b.ask: b.scene for b in narrate(record.replay(), record.players, seat)}
        assert len(scenes) == len(record.actions) + 1
        game = Game(rules, deck=record.deck)
        for asks, scene in scenes.items():
            assert scene.pond == game.pond_size
            for each, hand in enumerate(game.hands):
                cards = tuple(np.arange(rules.ranks).repeat(hand))
                assert scene.hands[each] == (cards if seat in (None, each) else None)
                assert scene.hand_sizes[each] == len(cards)
                assert sorted(scene.books[each]) == list(np.flatnonzero(game.book_owners == each))
            if not game.over:
                game.step(record.actions[asks])


def test_a_game_in_words():
    # Ann holds A 2 and Bo A 3.
    rules = Rules(ranks=4, suits=2, hand_size=2)
    game = Game.replay(rules, [0, 0, 1, 2, 3, 2, 1, 3], [0, 1, 2])
    assert [beat.text for beat in narrate(game, ["Ann", "Bo"], 0, you=0)] == [
        "Everyone is dealt two cards.",
        "You ask Bo for aces.",
        "Bo hands over an ace.",
        "You lay down the book of aces.",
        "You ask Bo for 2s.",
        "Bo has none. Go fish!",
        "You draw a 4.",
        "Bo asks you for 3s.",
        "You have none. Go fish!",
        "Bo draws a 3: a lucky catch!",
        "Bo lays down the book of 3s.",
        "Out of cards, Bo draws a card.",
    ]
    assert narrate(game, ["Ann", "Bo"])[-1].text == "Out of cards, Bo draws a 2."


@pytest.mark.parametrize(
    ("deck", "you", "words"),
    [
        ([0, 1, 0, 1], 1, "You and Ann tie with 1 book each."),
        ([0, 1, 0, 1], None, "Ann and Bo tie with 1 book each."),
        ([0, 0, 1, 1], 0, "You win with 2 books."),
        ([0, 0, 1, 1], 1, "Ann wins with 2 books."),
    ],
)
def test_the_verdict_names_the_winner_or_the_tie(deck, you, words):
    game = Game(Rules(ranks=2, suits=2, hand_size=2), deck=deck)
    while not game.over:
        game.step(game.legal_actions()[0])
    assert verdict(game, ["Ann", "Bo"], you) == words


def test_the_verdict_says_that_a_stalled_game_was_stopped():
    game = bot_record(Rules(max_asks=1)).replay()
    assert verdict(game, ["Ann", "Bo"]).startswith("Play stopped after 1 ask. ")


def test_a_bluff_is_told_only_to_those_who_see_the_hand():
    # Ann holds A 2 and Bo A 3.
    rules = Rules(ranks=4, suits=2, hand_size=2, must_hold=False)
    game = Game.replay(rules, [0, 0, 1, 2, 3, 2, 1, 3], [2, 0])
    told = {
        seat: [beat.text for beat in narrate(game, ["Ann", "Bo"], seat) if beat.kind == "ask"]
        for seat in (None, 0, 1)
    }
    assert told[None] == told[0] == ["Ann asks Bo for 3s, holding none.", "Ann asks Bo for aces."]
    assert told[1] == ["Ann asks Bo for 3s.", "Ann asks Bo for aces."]


@pytest.mark.parametrize(
    ("deck", "actions", "you", "words"),
    [
        ([0, 0, 1, 2, 1, 2], [0, 1], 0, "You are out of cards. You win with 2 books."),
        ([0, 1, 2, 1, 0, 2], [], 0, "Bo is out of cards. Bo wins with 1 book."),
        ([0, 1, 0, 1, 2, 2], [], 1, "You and Ann are out of cards. You and Ann tie with"),
    ],
)
def test_the_verdict_says_who_was_first_out(deck, actions, you, words):
    game = Game.replay(Rules(ranks=3, suits=2, hand_size=2, ends="first_out"), deck, actions)
    assert verdict(game, ["Ann", "Bo"], you).startswith(words)


def test_the_verdict_says_that_the_pond_ended_the_game():
    game = stacked(["A 2 2 3", "A A 3 3"], ranks=3, suits=3, ends="empty_pond")
    ask(game, 1, "2")
    assert verdict(game, ["Ann", "Bo"]).startswith("The pond is empty. ")


def test_seats_are_said_to_sit_out_and_the_verdict_that_nobody_is_left():
    game = stacked(["A", "A"], suits=2, refill=0)
    ask(game, 1, "A")
    assert [beat.text for beat in narrate(game, ["Ann", "Bo"], you=0)[-2:]] == [
        "Bo hands over an ace. Out of cards, Bo sits out.",
        "You lay down the book of aces. Out of cards, you sit out.",
    ]
    assert verdict(game, ["Ann", "Bo"]) == "Nobody has any cards left. Ann wins with 1 book."
