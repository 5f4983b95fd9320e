import re

import pytest

from gofish_env import Game, GameBatch, Rules
from tables import bot_record, twin_deck


def words(drawn):
    return " ".join(re.sub("<[^>]*>", " ", drawn._repr_html_()).split())


def test_a_game_shows_every_hand_and_a_view_only_its_own():
    deck = [0, 1, 0, 0, 1, 2, 2, 2, 1]
    game = Game.replay(Rules(ranks=3, suits=3, hand_size=3), deck, [0])
    said = "player_0 asks player_1 for A: gets 1. player_0 lays down A."
    assert words(game).endswith(
        f"player_0 1 card, to move 2 books A player_1 2 cards 2 3 pond 3 cards Last ask: {said}"
    )
    assert words(game.view(1)).startswith("View of player_1 after 1 ask")
    assert "player_0 1 card, to move books A player_1 2 cards 2 3 pond" in words(game.view(1))
    assert str(game.view(1)).splitlines() == [
        said,
        "> player_0: 1 hidden | books: A",
        "  player_1: 2, 3 | books: -",
        "  pond: 3",
    ]


@pytest.mark.parametrize("asks", [0, 1, 5, 12])
def test_a_view_is_drawn_alike_whatever_the_hidden_cards(asks):
    record = bot_record(Rules(players=3))
    actions = record.actions[:asks]
    decks = record.deck, twin_deck(record.rules, record.deck, actions)
    one, other = (Game.replay(record.rules, deck, actions) for deck in decks)
    assert one._repr_html_() != other._repr_html_()
    assert one.view(0)._repr_html_() == other.view(0)._repr_html_()
    assert str(one.view(0)) == str(other.view(0))


def test_the_end_names_the_winners():
    game = bot_record(Rules(players=3)).replay()
    ending = f"Game over: won by {' and '.join(f'player_{seat}' for seat in game.winners)}."
    assert words(game).endswith(ending)
    assert str(game.view(2)).endswith(ending)
    assert "to move" not in words(game)


def test_a_view_without_its_log_is_drawn_without_the_last_ask():
    batch = GameBatch(Rules(), 1, seed=0)
    batch.step([batch.views()[0].legal_actions()[0]])
    assert "pond" in words(batch.views()[0])
    assert "Last ask" not in words(batch.views()[0])
