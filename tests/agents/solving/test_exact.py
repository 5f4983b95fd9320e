import itertools
import tracemalloc
from collections import defaultdict

import numpy as np
import pytest

from gofish_agents import evaluate, from_function, load
from gofish_agents.bots import HardBot
from gofish_agents.solving import exact
from gofish_agents.solving.exact import best_response
from gofish_agents.solving.game_tree import most_events
from gofish_env import Game, GameBatch, Policy, Rules, Views
from gofish_env.kernel_api import view_states
from playing import first_legal

SMALL = Rules(ranks=3, suits=3, hand_size=2)
ENDLESS = {"must_hold": False, "go_again": "never"}


class FirstDealt(Policy):
    """Favours the rank that it was dealt first, which only its log shows."""

    needs_log = True

    def probabilities(self, views):
        weights = views.action_mask.astype(float)
        for row, view in enumerate(views):
            weights[row, next(event.rank for event in view.log if event.seat == view.seat)] *= 9
        return weights / weights.sum(axis=1, keepdims=True)

    def act_batch(self, views, rng):
        raise AssertionError("the solver needs only probabilities")


def brute_force(policy, rules, seat):
    def value(weighted_games):
        by_view = defaultdict(list)
        for weight, game in weighted_games:
            by_view[game.view(seat).log].append((weight, game))
        return sum(map(value_of_view, by_view.values()))

    def after(game, action):
        game = game.copy()
        game.step(action)
        return game

    def value_of_view(alike):
        first = alike[0][1]
        if first.over:
            return sum(weight * game.win_shares[seat] for weight, game in alike)
        if first.mover == seat:
            return max(value([(w, after(g, a)) for w, g in alike]) for a in first.legal_actions())
        chances = policy.probabilities(Views.stack([game.view(1 - seat) for _, game in alike]))
        return value(
            (alike[row][0] * chances[row, action], after(alike[row][1], action))
            for row, action in zip(*np.nonzero(chances), strict=True)
        )

    decks = set(itertools.permutations(list(range(rules.ranks)) * rules.suits))
    return value((1 / len(decks), Game(rules, deck=deck)) for deck in decks)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("policy", "rules"),
    [
        ("random", Rules(ranks=2, suits=4, hand_size=2)),
        ("hard", Rules(ranks=2, suits=4, hand_size=2, max_asks=3)),
        ("tips", Rules.preset("draw_five", ranks=3, suits=2, hand_size=2)),
        (FirstDealt(), Rules(ranks=2, suits=4, hand_size=2)),
        ("random", Rules(ranks=2, suits=3, hand_size=1, must_hold=False)),
        ("tips", Rules(ranks=2, suits=4, hand_size=2, ends="first_out")),
        ("hard", Rules(ranks=3, suits=2, hand_size=2, must_hold=False, ends="first_out")),
        ("hard", Rules(ranks=2, suits=4, hand_size=2, go_again="hit", ends="empty_pond")),
        ("random", Rules(ranks=3, suits=2, hand_size=2, go_again="never", refill=0)),
        ("random", Rules(ranks=2, suits=3, hand_size=1, **ENDLESS, max_asks=4)),
    ],
    ids=str,
)
def test_the_value_is_that_of_brute_force(policy, rules):
    expected = [brute_force(load(policy), rules, seat) for seat in range(2)]
    assert best_response(policy, rules).seat_shares == pytest.approx(expected, abs=1e-12)


def test_the_value_does_not_depend_on_how_the_tree_is_cut(monkeypatch):
    whole = best_response("tips", SMALL)
    monkeypatch.setattr(exact, "_NODES_AT_ONCE", 200)
    assert best_response("tips", SMALL).seat_shares == pytest.approx(whole.seat_shares)


def test_refills_that_split_a_node_many_ways_are_solved_one_view_at_a_time(monkeypatch):
    rules = Rules.preset("draw_five", ranks=3, suits=2, hand_size=1)
    whole = best_response("random", rules)
    monkeypatch.setattr(exact, "_NODES_AT_ONCE", 1)
    assert best_response("random", rules).seat_shares == pytest.approx(whole.seat_shares)


@pytest.mark.slow
@pytest.mark.parametrize("fields", [{}, {"refill": 12, "refill_at_once": True}], ids=str)
def test_the_first_descents_into_the_largest_tree_take_little_memory(fields):
    policy, calls = load("random"), itertools.count()
    chances = policy.probabilities

    def interrupted(views):
        if next(calls) == 40:
            raise KeyboardInterrupt
        return chances(views)

    best_response(policy, Rules(ranks=2, suits=2, hand_size=1))  # compiles
    policy.probabilities = interrupted
    tracemalloc.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            best_response(policy, Rules(ranks=4, suits=3, hand_size=1, **fields))
        assert tracemalloc.get_traced_memory()[1] < 150e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "house",
    [
        *({"go_again": go_again} for go_again in ("hit_or_lucky", "hit", "never")),
        {"must_hold": False},
        {"must_hold": False, "go_again": "hit", "refill": 0},
        {**ENDLESS, "max_asks": exact.MAX_ASKS_IF_ENDLESS},
    ],
    ids=str,
)
@pytest.mark.parametrize("preset", ["classic", "draw_five"])
def test_the_solvers_log_has_room_for_games_in_which_every_card_is_taken_back(preset, house):
    rules = Rules.preset(preset, ranks=3, suits=3, hand_size=1, **house)
    batch, rng = GameBatch(rules, 5000, seed=0, autoreset=False), np.random.default_rng(0)
    while len(live := np.flatnonzero(batch.views().action_mask.any(axis=1))):
        views = batch.views(live)
        there = batch.hands[live, 1 - views.mover]
        takes_back = (there > 0) & (there + views.hand < rules.suits)
        scores = 1 + takes_back + (there == 0) / 2 + rng.random(there.shape)
        batch.step((scores * views.action_mask).argmax(axis=1), live)
    assert view_states(batch.views())["public"]["events"].max() <= most_events(rules)


@pytest.mark.slow
def test_no_bot_wins_more_than_the_best_response():
    best = best_response("random", SMALL)
    assert 0.5 < evaluate("hard", "random", SMALL, games=100_000).low < best.win_share


@pytest.mark.parametrize("rules", [Rules(), Rules(ranks=4), Rules(3, 3, 3, 2)], ids=str)
def test_a_large_game_is_refused_with_the_sizes_that_fit(rules):
    with pytest.raises(ValueError, match="2 players and up to 5 ranks x 2 suits, 4 ranks x 3"):
        best_response("hard", rules)


def test_bluffing_has_lower_limits():
    with pytest.raises(ValueError, match=r"must_hold=False.* up to 3 ranks x 2 suits, 3 ranks x 3"):
        best_response("hard", Rules(ranks=4, suits=2, hand_size=2, must_hold=False))


def test_a_game_that_need_never_end_is_refused():
    with pytest.raises(ValueError, match="set max_asks to 8 or less"):
        best_response("hard", Rules(ranks=2, suits=2, hand_size=1, **ENDLESS))


def test_a_policy_without_probabilities_is_refused():
    with pytest.raises(ValueError, match="does not give the probabilities"):
        best_response(from_function(lambda _, masks: first_legal(masks)), SMALL)


def test_a_subclass_that_asks_otherwise_is_not_solved_as_its_parent():
    class First(HardBot):
        def act_batch(self, views, rng):
            return first_legal(views.action_mask)

    with pytest.raises(ValueError, match="overrides act_batch but inherits probabilities"):
        best_response(First(), SMALL)


@pytest.mark.parametrize(
    "spoil", [lambda p: p / 2, lambda p: p * np.nan, lambda p: p * 0 + 1 / 3, lambda p: p[0]]
)
def test_probabilities_that_are_no_distribution_over_legal_asks_are_refused(spoil):
    policy = FirstDealt()
    policy.probabilities = lambda views: spoil(load("random").probabilities(views))
    with pytest.raises(ValueError, match="sums to 1 over its legal actions"):
        best_response(policy, SMALL)
