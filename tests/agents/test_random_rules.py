"""What must hold at any table that `Rules` accepts."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gofish_agents import BOTS, evaluate, load, win_chances
from gofish_agents.values.value_functions import critic_chances
from gofish_env import GameBatch, Rules
from gofish_env.rules import RULE_FIELDS

GAMES = 20


def any_value(field):
    if field.kind is int:
        return st.integers(field.low, field.high or 6)
    return st.sampled_from(field.choices or (False, True))


@st.composite
def tables(draw, most_ranks=7):
    """A rule that is added to `Rules` is drawn here at once."""
    fields = {name: draw(any_value(field)) for name, field in RULE_FIELDS.items()}
    fewest_ranks = max(fields["players"] // fields["suits"] + 1, 2)
    fields["ranks"] = draw(st.integers(fewest_ranks, most_ranks))
    dealable = fields["ranks"] * fields["suits"] - fields["ends"].endswith("empty_pond")
    fields["hand_size"] = draw(st.integers(1, dealable // fields["players"]))
    return Rules(**fields | {"max_asks": Rules.max_asks})


def stalled(policy, rules):
    return evaluate(policy, policy, rules, games=GAMES).truncated


@pytest.mark.parametrize(
    ("name", "play"),
    [
        *((name, None) for name in (*BOTS, "master", "population-train", "population-test")),
        ("master", "greedy"),
    ],
)
@settings(max_examples=25)
@given(tables())
def test_a_built_in_finishes_nearly_all_its_games(name, play, rules):
    assert stalled(load(name, play=play), rules) <= 1


@settings(max_examples=5)
@given(tables(most_ranks=6))
def test_search_finishes_nearly_all_its_games(rules):
    assert stalled("search:64", rules) <= 1


@pytest.mark.parametrize("play", ["greedy", "sample"])
@pytest.mark.parametrize("preset", ["classic", "five_card", "draw_five"])
@pytest.mark.parametrize("players", [2, 3, 4])
def test_expert_finishes_nearly_all_its_games(play, preset, players):
    assert stalled(load("expert", play=play), Rules.preset(preset, players=players)) <= 1


@settings(max_examples=25)
@given(tables(), st.sampled_from([1000, 3, 10]))
def test_a_seat_that_cannot_win_has_no_chance_and_one_that_does_win_had_some(rules, max_asks):
    batch = GameBatch(dataclasses.replace(rules, max_asks=max_asks), GAMES, seed=0, autoreset=False)
    rng, expected = np.random.default_rng(0), []
    while len(live := np.flatnonzero(~batch.over)):
        books = batch.views().books
        is_beaten = (books.max(axis=1) + books.sum(axis=1) - rules.ranks)[:, np.newaxis] > books
        for chances in (win_chances(batch), critic_chances(batch)):
            assert not chances[is_beaten].any()
            assert np.allclose(chances.sum(axis=1), 1)
            expected.append(chances)
        batch.step(load("medium").act_batch(batch.views(live), rng), live)
    assert all(chances[batch.win_shares() > 0].all() for chances in expected)
