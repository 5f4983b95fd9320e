import itertools
from collections import defaultdict

import numpy as np
import pytest

from gofish_agents import evaluate, exact, from_function, load
from gofish_agents.solving.exact import best_response
from gofish_env import Game, Policy, Rules, Views
from playing import first_legal

SMALL = Rules(ranks=3, suits=3, hand_size=2)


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


@pytest.mark.parametrize(
    ("policy", "rules"),
    [
        ("random", Rules(ranks=2, suits=4, hand_size=2)),
        ("hard", Rules(ranks=2, suits=4, hand_size=2, max_asks=3)),
        ("tips", Rules.preset("draw_five", ranks=3, suits=2, hand_size=2)),
        (FirstDealt(), Rules(ranks=2, suits=4, hand_size=2)),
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


def test_no_bot_wins_more_than_the_best_response():
    best = best_response("random", SMALL)
    assert 0.5 < evaluate("hard", "random", SMALL, games=100_000).low < best.win_share


@pytest.mark.parametrize("rules", [Rules(), Rules(ranks=4), Rules(3, 3, 3, 2)], ids=str)
def test_a_large_game_is_refused_with_the_sizes_that_fit(rules):
    with pytest.raises(ValueError, match="2 players and up to 5 ranks x 2 suits, 4 ranks x 3"):
        best_response("hard", rules)


def test_a_policy_without_probabilities_is_refused():
    with pytest.raises(ValueError, match="does not give the probabilities"):
        best_response(from_function(lambda _, masks: first_legal(masks)), SMALL)


@pytest.mark.parametrize(
    "spoil", [lambda p: p / 2, lambda p: p * np.nan, lambda p: p * 0 + 1 / 3, lambda p: p[0]]
)
def test_probabilities_that_are_no_distribution_over_legal_asks_are_refused(spoil):
    policy = FirstDealt()
    policy.probabilities = lambda views: spoil(load("random").probabilities(views))
    with pytest.raises(ValueError, match="sums to 1 over its legal actions"):
        best_response(policy, SMALL)
