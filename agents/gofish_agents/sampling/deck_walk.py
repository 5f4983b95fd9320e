"""A random walk over the decks that fit a seat's constraints. In the long run all are as likely.

A step moves a few unseen cards round in a ring, each to a place in its window, and is undone if
it leaves a need unmet. A step and its reverse are equally likely, so the even distribution is
stationary. The fitting decks are the flows of a network, so rings connect them all.

A walk that `leans` weighs each deck by the likelihood of the evidence, with the Metropolis rule.
"""

import numpy as np

from gofish_agents.sampling.ask_evidence import likelihood
from gofish_agents.sampling.constraints import CONSTRAINTS, read_constraints
from gofish_env.engine.jit import kernel
from gofish_env.engine.shuffle import below, mix
from gofish_env.engine.state import MAX_CARDS, NOBODY, Struct
from gofish_env.rules import MAX_RANKS
from gofish_env.utils.arrays import Array

EMPTY = -1
# One ring in this many grows by another card.
_GROWTH = 3

WALK = np.dtype(
    [
        ("constraints", CONSTRAINTS),
        ("leans", "?"),
        ("likelihood", "f8"),
        ("repairing", "?"),
        ("key", "u8"),
        ("draws", "i8"),
        ("places", "i1", (MAX_CARDS,)),  # by unseen card
        ("cards", "i1", (MAX_CARDS,)),  # by place
        ("rank_places", "i8", (MAX_RANKS,)),
        ("choice_counts", "i1", (MAX_CARDS,)),
        ("choices", "i1", (MAX_CARDS, MAX_CARDS)),  # each card's window, as a list
        ("ring", "i1", (MAX_CARDS + 1,)),
        ("ring_places", "i1", (MAX_CARDS + 1,)),
        ("wanted_by", "i1", (MAX_CARDS,)),
    ],
    align=True,
)


@kernel
def uniform(bits: np.uint64) -> float:
    return float((bits >> np.uint64(11)) / 2.0**53)


@kernel
def random_bits(walk: Struct) -> np.uint64:
    walk.draws += 1
    return mix(walk.key, walk.draws)


@kernel
def find_place(walk: Struct, newcomer: int) -> None:
    """Place one more card, shifting others along the shortest path that ends at a free place."""
    queue, queued, reached = walk.ring, 1, 0
    queue[0] = newcomer
    for turn in range(MAX_CARDS):
        card = queue[turn]
        for choice in range(walk.choice_counts[card]):
            place = walk.choices[card, choice]
            if not (walk.constraints.first_windows[card] & ~reached) >> place & 1:
                continue
            reached |= 1 << place
            walk.wanted_by[place] = card
            if walk.cards[place] == EMPTY:
                while place != EMPTY:
                    card = walk.wanted_by[place]
                    walk.cards[place] = card
                    walk.places[card], place = place, walk.places[card]
                return
            queue[queued] = walk.cards[place]
            queued += 1


@kernel
def unmet_needs(walk: Struct, rank: int) -> int:
    unmet = 0
    for need in range(walk.constraints.need_counts[rank]):
        unmet += (walk.constraints.needs[rank, need] & walk.rank_places[rank]) == 0
    return unmet


@kernel
def flip_ring(walk: Struct, size: int) -> int:
    """Turn the ring in `rank_places`, or turn it back. Returns its ranks' unmet needs."""
    for link in range(size):
        moved = (1 << walk.ring_places[link]) ^ (1 << walk.ring_places[link + 1])
        walk.rank_places[walk.constraints.ranks[walk.ring[link]]] ^= moved
    unmet = 0
    for link in range(size):
        unmet += unmet_needs(walk, int(walk.constraints.ranks[walk.ring[link]]))
    return unmet


@kernel
def evidence_allows(walk: Struct) -> bool:
    odds = likelihood(walk.constraints.evidence, walk.rank_places)
    if odds < walk.likelihood * uniform(random_bits(walk)):
        return False
    walk.likelihood = odds
    return True


@kernel
def step(walk: Struct, card: int) -> None:
    """Try a ring that starts at `card`."""
    start = walk.places[card]
    walk.ring[0], walk.ring_places[0] = card, start
    size, visited, growing = 1, 1 << start, True
    while growing:
        bits = random_bits(walk)
        place = walk.choices[card, below(bits, walk.choice_counts[card])]
        if visited >> place & 1:
            return
        visited |= 1 << place
        card = walk.cards[place]
        walk.ring[size], walk.ring_places[size] = card, place
        size += 1
        growing = below(bits << np.uint64(32), _GROWTH) == 0
    if not walk.constraints.windows[card] >> start & 1:
        return
    walk.ring_places[size] = start
    unmet = flip_ring(walk, size)
    if unmet:
        unmet_before = flip_ring(walk, size)
        if not walk.repairing or unmet > unmet_before:
            return
        flip_ring(walk, size)
    elif walk.leans and not walk.repairing and not evidence_allows(walk):
        flip_ring(walk, size)
        return
    for link in range(size):
        card, place = walk.ring[link], walk.ring_places[link + 1]
        walk.places[card], walk.cards[place] = place, card


@kernel
def wander(walk: Struct, steps_per_card: int) -> None:
    for _ in range(steps_per_card * walk.constraints.cards):
        step(walk, below(random_bits(walk), walk.constraints.cards))


@kernel
def start(walk: Struct, public: Struct, log: Array, key: np.uint64) -> None:
    """Find a first deck that fits the log."""
    constraints = walk.constraints
    read_constraints(public, log, constraints)
    walk.key, walk.draws, walk.likelihood = key, 0, 0.0
    for place in range(MAX_CARDS):
        walk.places[place] = walk.cards[place] = EMPTY
    for card in range(constraints.cards):
        count = 0
        for place in range(public.ranks * public.suits):
            walk.choices[card, count] = place
            count += constraints.windows[card] >> place & 1
        walk.choice_counts[card] = count
        find_place(walk, card)
    for rank in range(MAX_RANKS):
        walk.rank_places[rank] = 0
    for card in range(constraints.cards):
        walk.rank_places[constraints.ranks[card]] |= 1 << walk.places[card]
    # A hand may still hold a whole book. The true deck has none, so some ring breaks it up.
    while True:
        unmet = 0
        for rank in range(public.ranks):
            unmet += unmet_needs(walk, rank)
        walk.repairing = unmet > 0
        if not walk.repairing:
            return
        wander(walk, unmet)


@kernel
def write_game(walk: Struct, public: Struct, game: Struct) -> None:
    """Write the game, as it now stands, that was dealt from the walk's deck."""
    constraints = walk.constraints
    game.public = public
    for place in range(public.ranks * public.suits):
        game.deck[place] = constraints.deck[place]
    for seat in range(public.players):
        for rank in range(public.ranks):
            game.hands[seat, rank] = constraints.seen[seat, rank]
    for card in range(constraints.cards):
        place, rank = walk.places[card], constraints.ranks[card]
        game.deck[place] = rank
        if constraints.unplayed[card] and constraints.takers[place] != NOBODY:
            game.hands[constraints.takers[place], rank] += 1


@kernel
def write_samples(
    views: Array, logs: Array, keys: Array, steps_per_card: int, walks: Array, games: Array
) -> None:
    """One walk of its own for each of `games`, from the first of `views`."""
    walk, public = walks[0], views[0].public
    for row in range(len(games)):
        start(walk, public, logs[0], keys[row])
        wander(walk, steps_per_card)
        write_game(walk, public, games[row])
