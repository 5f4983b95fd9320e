"""The scores of `bots/scores.py`, for all the mover's asks at once, as [opponent, rank]."""

import jax.numpy as jnp
from jax import Array

from gofish_agents.bots import scores
from gofish_agents.bots.scores import EASY_MEMORY, ENDING, LAST_RESORT, TRUST
from gofish_env import Rules
from gofish_env.jax.table import View, chances_of_holding, round_from


def _others(rules: Rules, view: View, by_seat: Array) -> Array:
    return by_seat[round_from(rules, view.seat)[1:]]


def _claims(rules: Rules, view: View) -> Array:
    """[seat, rank]: the latest ask for the rank was the seat's, and may or may not be true."""
    ages = view.table.ask_age
    latest = jnp.where(ages > 0, ages, ages.max()).min(axis=0)
    return (ages > 0) & (ages == latest) & (view.table.could > 0) & (not rules.must_hold)


def _seems_to_hold(rules: Rules, view: View) -> Array:
    return ((view.table.known > 0) | _claims(rules, view))[view.seat]


def _medium(rules: Rules, view: View) -> Array:
    guess = jnp.where(view.hand == 0, -1.0, 0.5 * _others(rules, view, _claims(rules, view)))
    return jnp.where(_others(rules, view, view.table.known) > 0, 1.0, guess)


def _easy(rules: Rules, view: View) -> Array:
    ages = _others(rules, view, view.table.ask_age)
    is_recent = (ages > 0) & (ages <= EASY_MEMORY)
    return jnp.where(is_recent, _medium(rules, view), -1.0 * (view.hand == 0))


def _hard(rules: Rules, view: View, weights: Array) -> Array:
    likely, certain, closeness, close_odds, gives_away, exposes = weights
    odds = chances_of_holding(rules, view)
    odds += TRUST * (1 - odds) * _others(rules, view, _claims(rules, view))
    near_book = view.hand / (rules.suits - 1)
    score = likely * odds + closeness * near_book + close_odds * odds * near_book
    is_secret = (view.hand > 0) & ~_seems_to_hold(rules, view)
    score += jnp.where(odds == 1, certain, is_secret * (gives_away + exposes * near_book))
    return score + ENDING * odds * _worth_of_emptying_a_hand(rules, view)


def _worth_of_emptying_a_hand(rules: Rules, view: View) -> Array | float:
    """If the smallest hit would: the game's result, or the books to come that change hands."""
    table = view.table
    passed = jnp.maximum(_others(rules, view, table.known), 1)
    makes_book = view.hand + passed == rules.suits
    mover_out = makes_book & (view.hand == table.hand_sizes[view.seat])
    target_out = passed == _others(rules, view, table.hand_sizes)[:, None]
    if rules.ends.startswith("first_out"):
        lead = table.books[view.seat] + makes_book - _others(rules, view, table.books).max()
        return jnp.sign(lead) * (mover_out | target_out)
    if rules.refill > 0:
        return 0.0
    seats_in = (table.hand_sizes > 0).sum()
    gained = jnp.where(target_out, 1 / (seats_in - 1) - 1 / seats_in, 0)
    return table.pond_size / rules.suits * jnp.where(mover_out, -1 / seats_in, gained)


def _tips(rules: Rules, view: View, followed: Array) -> Array:
    known_there = _medium(rules, view) > 0
    could_be_there = known_there | (_others(rules, view, view.table.could) > 0)
    cards = _others(rules, view, view.table.hand_sizes)[:, None] / rules.deck_size
    tips = 8 * known_there, 4 * could_be_there, 2 * (view.hand == 1), _seems_to_hold(rules, view)
    return sum(
        (weight * tip for weight, tip in zip(followed, tips, strict=False)), followed[4] * cards
    )


def _habits(rules: Rules, view: View, weights: Array) -> Array:
    memory, lapse, known, trust, odds, greed, secrecy, bluff, size, distance = weights
    table, lacks = view.table, view.hand == 0
    cards, places = _others(rules, view, table.hand_sizes), jnp.arange(1, rules.players)
    score = (size * cards / rules.hand_size + distance * places / rules.players)[:, None]
    score += greed * view.hand / rules.suits + secrecy * _seems_to_hold(rules, view) + bluff * lacks
    heard = jnp.where(table.known > 0, known, trust * _claims(rules, view))
    score += _others(rules, view, heard * ((table.ask_age > 0) & (table.ask_age <= memory)))
    score += odds * chances_of_holding(rules, view)
    return jnp.where((lapse > 0) & (table.asks % lapse == 0), lacks * bluff.clip(max=0), score)


def score_asks(style: int, rules: Rules, view: View, weights: Array) -> Array:
    if style == scores.RANDOM:
        return jnp.zeros((rules.players - 1, rules.ranks))
    if weighted := {scores.HARD: _hard, scores.TIPS: _tips, scores.HABITS: _habits}.get(style):
        rated = weighted(rules, view, weights)
    else:
        rated = {scores.EASY: _easy, scores.MEDIUM: _medium}[style](rules, view)
    return jnp.where((view.hand == 0) & (rules.go_again == "never"), LAST_RESORT, rated)
