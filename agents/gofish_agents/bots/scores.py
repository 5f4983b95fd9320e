"""How each bot rates an ask. Results are quoted against these bots, so their play is frozen."""

import numpy as np

from gofish_agents.action_selection import pick_best
from gofish_agents.bots.house_rules import (
    claims,
    first_out_result,
    seems_to_hold,
    sitting_out_result,
)
from gofish_env.engine.jit import kernel
from gofish_env.engine.memory import chance_of_holding
from gofish_env.engine.play import FIRST_OUT, NEVER, can_be_asked, ranks_to_name, seat_after
from gofish_env.engine.simd import bits, count_bits
from gofish_env.engine.state import Struct
from gofish_env.utils.arrays import Array

RANDOM, EASY, MEDIUM, HARD, TIPS, HABITS = range(6)
EASY_MEMORY = 5
# How much of its doubt about a hit `hard` drops for a claim.
TRUST = 0.5
# What `hard` adds for an ask that surely ends the game in its favour.
ENDING = 3.0
# Below the score of any other legal ask.
LAST_RESORT = -100.0


@kernel
def medium_score(public: Struct, hand: Array, target: int, rank: int) -> float:
    """Ask for a card that is known to be there, however long ago it was shown. Guess honestly."""
    if public.known[target, rank] > 0:
        return 1.0
    if hand[rank] == 0:
        return -1.0
    return 0.5 if claims(public, target, rank) else 0.0


@kernel
def easy_score(public: Struct, hand: Array, target: int, rank: int) -> float:
    """As `medium`, but it remembers only what the target asked for a moment ago."""
    if 0 < public.ask_age[target, rank] <= EASY_MEMORY:
        return medium_score(public, hand, target, rank)
    return 0.0 if hand[rank] else -1.0


@kernel
def hard_score(public: Struct, hand: Array, target: int, rank: int, weights: Array) -> float:
    """A weighted sum: `HardWeights` says what each term is."""
    likely, certain, closeness, close_odds, gives_away, exposes = weights
    odds = chance_of_holding(public, hand, int(public.mover), target, rank)
    if claims(public, target, rank):
        odds += TRUST * (1.0 - odds)
    near_book = hand[rank] / (public.suits - 1)
    score = likely * odds + closeness * near_book + close_odds * odds * near_book
    if odds == 1.0:
        score += certain
    elif hand[rank] > 0 and not seems_to_hold(public, public.mover, rank):
        score += gives_away + exposes * near_book
    if public.ends & FIRST_OUT:
        score += ENDING * odds * first_out_result(public, hand, target, rank)
    elif public.refill == 0:
        books_to_come = public.pond_size / public.suits
        score += ENDING * odds * books_to_come * sitting_out_result(public, hand, target, rank)
    return score


@kernel
def tips_score(public: Struct, hand: Array, target: int, rank: int, followed: Array) -> float:
    """The five table tips. Each outweighs all the later ones together."""
    known_there = medium_score(public, hand, target, rank) > 0
    could_be_there = known_there or public.could[target, rank] > 0
    return (
        followed[0] * 8 * known_there
        + followed[1] * 4 * could_be_there
        + followed[2] * 2 * (hand[rank] == 1)
        + followed[3] * seems_to_hold(public, public.mover, rank)
        + followed[4] * public.hand_sizes[target] / (public.ranks * public.suits)
    )


@kernel
def habits_score(public: Struct, hand: Array, target: int, rank: int, weights: Array) -> float:
    """A weighted sum: `Habits` says what each term is."""
    memory, lapse, known, trust, odds, greed, secrecy, bluff, size, distance = weights
    mover = int(public.mover)
    if lapse > 0 and public.asks % lapse == 0:
        return 0.0 if hand[rank] else min(bluff, 0.0)
    score = greed * hand[rank] / public.suits + size * public.hand_sizes[target] / public.hand_size
    score += distance * ((target - mover) % public.players) / public.players
    score += secrecy * seems_to_hold(public, mover, rank)
    if 0 < public.ask_age[target, rank] <= memory:
        if public.known[target, rank] > 0:
            score += known
        elif claims(public, target, rank):
            score += trust
    if odds != 0:
        score += odds * chance_of_holding(public, hand, mover, target, rank)
    return score if hand[rank] else score + bluff


@kernel
def score_asks(public: Struct, hand: Array, style: int, weights: Array, scores: Array) -> None:
    """Rate every action of the mover, whose `hand` this is; illegal ones get -inf."""
    for action in range(len(scores)):
        scores[action] = -np.inf
    nameable = bits(ranks_to_name(public, hand)) & (1 << public.ranks) - 1
    for offset in range(public.players - 1):
        if not can_be_asked(public, offset):
            continue
        target = seat_after(public, public.mover, offset + 1)
        row = scores[offset * public.ranks :]
        # Going from set bit to set bit leaves no test of each rank to mispredict.
        left = nameable
        while left:
            rank = count_bits(~left & (left - 1))
            left &= left - 1
            if style == RANDOM:
                row[rank] = 0.0
            elif public.go_again == NEVER and hand[rank] == 0:
                # With no second ask, cards won by a bluff would be taken back, and so on for ever.
                row[rank] = LAST_RESORT
            elif style == EASY:
                row[rank] = easy_score(public, hand, target, rank)
            elif style == MEDIUM:
                row[rank] = medium_score(public, hand, target, rank)
            elif style == HARD:
                row[rank] = hard_score(public, hand, target, rank, weights)
            elif style == TIPS:
                row[rank] = tips_score(public, hand, target, rank, weights)
            else:
                row[rank] = habits_score(public, hand, target, rank, weights)


@kernel
def score_views(views: Array, style: int, weights: Array, scores: Array) -> None:
    for row in range(len(views)):
        score_asks(views[row].public, views[row].hand, style, weights, scores[row])


@kernel
def choose_asks(
    views: Array, style: int, weights: Array, uniforms: Array, scratch: Array, actions: Array
) -> None:
    for row in range(len(views)):
        score_asks(views[row].public, views[row].hand, style, weights, scratch)
        actions[row] = pick_best(scratch, uniforms[row])
