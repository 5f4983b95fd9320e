import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gofish_env import Game, Rules
from gofish_env.rules import RULE_FIELDS
from oracle import Oracle
from playing import HOUSE_RULES, PRESETS


@st.composite
def any_rules(draw):
    ranks, suits = draw(st.integers(2, 13)), draw(st.integers(2, 4))
    ends = draw(st.sampled_from(["all_books", *RULE_FIELDS["ends"].choices]))
    most_dealt = ranks * suits - ("empty_pond" in ends)
    players = draw(st.integers(2, min(10, most_dealt)))
    return Rules(
        players,
        ranks,
        suits,
        hand_size=draw(st.integers(1, most_dealt // players)),
        refill=draw(st.sampled_from([1, 0, 0, 2, 3, 4, 5, 300])),
        refill_at_once=draw(st.booleans()),
        after_miss=draw(st.sampled_from(["next", "asked"])),
        max_asks=draw(st.sampled_from([300, 300, 1, 9])),
        must_hold=draw(st.booleans()),
        ends=ends,
        go_again=draw(st.sampled_from(RULE_FIELDS["go_again"].choices)),
    )


def assert_same(game, oracle):
    assert game.hands.tolist() == oracle.hand_table()
    assert game.book_owners.tolist() == [oracle.owners.get(r, -1) for r in range(game.rules.ranks)]
    assert game.books.tolist() == oracle.books
    assert game.deck[game.rules.deck_size - game.pond_size :] == oracle.pond
    assert (game.terminated, game.truncated) == (oracle.terminated, oracle.truncated)
    assert game.legal_actions() == oracle.legal_actions()
    assert game.terminated or game.mover == oracle.mover
    view = game.view(0)
    assert ((view.known <= game.hands) & (game.hands <= view.known + view.could)).all()


def play_both(rules, seed):
    game, chooser = Game(rules, seed=seed), random.Random(seed)
    oracle = Oracle(rules, game.deck)
    assert_same(game, oracle)
    while not oracle.over:
        action = chooser.choice(oracle.legal_actions())
        outcome = game.step(action)
        assert (outcome.target, outcome.passed, outcome.drew, outcome.lucky) == oracle.step(action)
        assert_same(game, oracle)
    assert np.allclose(game.win_shares, oracle.win_shares)


@pytest.mark.parametrize("players", range(2, 11))
@pytest.mark.parametrize("preset", PRESETS)
def test_every_preset_and_table_size_plays_as_the_oracle(preset, players):
    for seed in range(4):
        play_both(Rules.preset(preset, players=players), seed)


@pytest.mark.parametrize("house", HOUSE_RULES, ids=str)
@pytest.mark.parametrize("preset", PRESETS)
def test_house_rules_play_as_the_oracle(preset, house):
    for players in (2, 3, 4):
        play_both(Rules.preset(preset, players=players, max_asks=200, **house), seed=players)


@pytest.mark.slow
@settings(max_examples=400)
@given(any_rules(), st.integers(0, 2**64 - 1))
def test_any_rules_play_as_the_oracle(rules, seed):
    play_both(rules, seed)
