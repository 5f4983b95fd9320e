import itertools
import math

import numpy as np
import pytest

from gofish_env import Encoding, Game, GameBatch, Rules, gofish_v0
from playing import ENCODINGS, HOUSE_TABLES, TABLES, ask, positions, stacked


def from_observer(view, by_seat):
    return np.roll(by_seat, -view.seat, axis=0)


def expected_hand(view):
    rules = view.rules
    return {
        "hand": view.hand / rules.suits,
        "books": from_observer(view, view.book_owners == np.arange(rules.players)[:, None]),
        "hand_sizes": from_observer(view, view.hand_sizes) / rules.deck_size,
        "pond_size": [view.pond_size / rules.deck_size],
    }


def expected_memory(view):
    age = view.ask_age
    return expected_hand(view) | {
        "known": from_observer(view, view.known) / view.rules.suits,
        "could": from_observer(view, view.could / (view.could + 4)),
        "recency": from_observer(view, (age > 0) / np.maximum(age, 1)),
    }


def expected_belief(view):
    known, could = (from_observer(view, field)[1:] for field in (view.known, view.could))
    unseen = view.rules.suits - view.hand - known.sum(0)
    places = view.pond_size + could.sum(0)
    chance = (known > 0).astype(float)
    for other, rank in np.argwhere((known == 0) & (could > 0)):
        elsewhere = math.comb(places[rank] - could[other, rank], unseen[rank])
        chance[other, rank] = 1 - elsewhere / math.comb(places[rank], unseen[rank])
    return expected_memory(view) | {"chance": chance}


def expected_history(view, outcomes, length):
    players, ranks, suits = view.rules.players, view.rules.ranks, view.rules.suits
    fields = {
        "ask_seat": np.zeros((length, players)),
        "ask_target": np.zeros((length, players)),
        "ask_rank": np.zeros((length, ranks)),
        "ask_passed": np.zeros(length),
        "ask_draw": np.zeros((length, 2)),
        "ask_book": np.zeros(length),
    }
    for row, outcome in zip(reversed(range(length)), reversed(outcomes), strict=False):
        fields["ask_seat"][row, (outcome.seat - view.seat) % players] = 1
        if outcome.target is not None:
            fields["ask_target"][row, (outcome.target - view.seat) % players] = 1
        fields["ask_rank"][row, outcome.rank] = 1
        fields["ask_passed"][row] = outcome.passed / suits
        fields["ask_draw"][row] = outcome.drew and not outcome.lucky, outcome.lucky
        before_refills = itertools.takewhile(lambda e: e.kind != "refill", outcome.events)
        fields["ask_book"][row] = any(event.kind == "book" for event in before_refills)
    return expected_hand(view) | fields


@pytest.mark.parametrize("name", ENCODINGS)
@pytest.mark.parametrize("rules", TABLES + HOUSE_TABLES[-3:], ids=str)
def test_every_field_decodes_to_the_view(rules, name):
    encoding = Encoding(rules, name, history_length=6)
    for seed in range(1 if rules.ranks == 13 else 8):
        outcomes = []
        for game in positions(rules, seed):
            outcomes += [game.last_outcome] if game.asks else []
            view = game.view((seed + game.asks) % rules.players)
            if name == "history":
                expected = expected_history(view, outcomes, 6)
            else:
                expect = {"hand": expected_hand, "memory": expected_memory}.get(name)
                expected = (expect or expected_belief)(view)
            observation = encoding.encode(view)
            decoded = encoding.decode(observation)
            assert [(k, v.shape) for k, v in decoded.items()] == [
                (k, np.shape(v)) for k, v in expected.items()
            ]
            flat = np.concatenate([np.ravel(field) for field in expected.values()])
            assert np.abs(observation - flat).max() < 1e-6


def test_table_memory_follows_asks_answers_and_draws():
    game = stacked(["A 2", "3 4", "A 5"], pond="9 10")
    ask(game, 1, "A")
    view = game.view(2)
    assert (view.known[0, 0], view.ask_age[0, 0], view.could[1, 0]) == (1, 1, 0)
    ask(game, 2, "3")
    view = game.view(2)
    assert (view.ask_age[0, 0], view.ask_age[1, 2], view.could[1, 0]) == (2, 1, 1)
    ask(game, 0, "A")
    assert game.view(1).known[:, 0].tolist() == [0, 0, 2]


@pytest.mark.parametrize("name", ENCODINGS)
@pytest.mark.parametrize(
    "rules",
    [Rules(players=10), Rules(hand_size=26), Rules(hand_size=1, refill=50, refill_at_once=True)],
    ids=str,
)
def test_observations_stay_in_their_space_with_the_largest_tables_and_hands(rules, name):
    batch = GameBatch(rules, 16, seed=0, observation=name)
    for _ in range(150):
        observations, masks = batch.observe()
        assert 0 <= observations.min() <= observations.max() <= 1
        batch.step(masks.argmax(1))


@pytest.mark.parametrize("name", ENCODINGS)
def test_observations_stay_in_their_space_in_the_longest_game(name):
    start = stacked(["A 2", "2 3", "3 A"], ranks=3, suits=2)
    env = gofish_v0.env(rules=start.rules, observation=name, on_illegal="raise")
    env.reset(options={"deck": start.deck})
    for _ in range(1000):
        env.step(int(env.agent_selection[-1]))
    assert all(env.truncations.values())
    assert all(env.observation_space(a).contains(env.observe(a)) for a in env.agents)
    assert env.state_space.contains(env.state())


def test_ask_age_stops_at_255_and_does_not_wrap():
    game = stacked(["A 2 4", "2 3 5", "3 A 6", "4 5 6"], ranks=6, suits=2)
    ask(game, 1, "4")
    for _ in range(300):
        ask(game, (game.mover + 1) % 4, "A235"[game.mover])
    assert game.view(1).ask_age[0, 3] == 255


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Encoding(Rules(), "memroy"), 'Did you mean "memory"'),
        (lambda: Encoding(Rules(), "history", 0), "history_length"),
        (lambda: Encoding(Rules()).encode(Game(Rules(3)).view(0)), "this encoding is for"),
        (lambda: Encoding(Rules()).encode(Game()), r"game.view\(seat\)"),
        (lambda: Encoding(Rules(), "history").encode(GameBatch(Rules(), 1).views()), "no log"),
        (lambda: Encoding(Rules(), "hand").decode(np.zeros(120)), "has 42 values, not 120"),
    ],
)
def test_misused_encoding_says_why(call, message):
    with pytest.raises(ValueError, match=message):
        call()
