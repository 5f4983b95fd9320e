"""What other seats' choices suggest about their cards. Unlike constraints, it proves nothing.

A *guess* is an ask that was not a sure hit. A seat that guesses probably had no sure hit to take,
and probably holds more of the guessed rank than of its others.
"""

import numpy as np

from gofish_env.engine.jit import kernel
from gofish_env.engine.simd import count_bits
from gofish_env.engine.state import Struct
from gofish_env.rules import MAX_RANKS, MAX_SUITS
from gofish_env.utils.arrays import Array

_GUESSES_KEPT = 4

# Sets of places are bit masks, as in `constraints`.
EVIDENCE = np.dtype(
    [
        ("likings", "f8", (MAX_SUITS + 1,)),  # by cards held: the odds of guessing that rank
        ("oversights", "f8", (MAX_SUITS + 1,)),  # by cards held: the odds of passing them over
        ("passed_over", "i8", (MAX_RANKS,)),  # a card of the rank here had a sure hit to take
        ("guesses", "i8"),
        # The latest guesses, each with the hand that its seat then had.
        ("ranks", "i1", (_GUESSES_KEPT,)),
        ("seen", "i1", (_GUESSES_KEPT, MAX_RANKS)),
        ("taken", "i8", (_GUESSES_KEPT, MAX_RANKS)),
    ],
    align=True,
)


@kernel
def note_guess(constraints: Struct, players: int, ask: Struct) -> None:
    evidence, seat, hidden = constraints.evidence, ask.seat, 0
    for rank in range(MAX_RANKS):
        hidden |= constraints.taken[seat, rank]
        for other in range(players):
            if other != seat and rank != ask.rank and constraints.proved[other, rank]:
                evidence.passed_over[rank] |= constraints.taken[seat, rank]
    if hidden:
        nth = evidence.guesses % _GUESSES_KEPT
        evidence.guesses += 1
        evidence.ranks[nth] = ask.rank
        for rank in range(MAX_RANKS):
            evidence.seen[nth, rank] = constraints.seen[seat, rank]
            evidence.taken[nth, rank] = constraints.taken[seat, rank]


@kernel
def likelihood(evidence: Struct, rank_places: Array) -> float:
    """How well a deck explains the guesses, given the places of its unseen cards by rank."""
    odds = 1.0
    for rank in range(MAX_RANKS):
        odds *= evidence.oversights[count_bits(rank_places[rank] & evidence.passed_over[rank])]
    for nth in range(min(evidence.guesses, _GUESSES_KEPT)):
        chosen = total = 0.0
        for rank in range(MAX_RANKS):
            hidden = count_bits(rank_places[rank] & evidence.taken[nth, rank])
            held = evidence.seen[nth, rank] + hidden
            total += evidence.likings[held]
            chosen = evidence.likings[held] if rank == evidence.ranks[nth] else chosen
        odds *= chosen / total
    return odds
