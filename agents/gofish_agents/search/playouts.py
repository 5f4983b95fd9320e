"""The kernels of `search`: try the candidate asks on the same sampled games, and keep the best."""

from __future__ import annotations

import numpy as np

from gofish_agents.bots.scores import HARD, score_asks
from gofish_agents.choice import TIE, pick_best
from gofish_agents.sampling import deck_walk
from gofish_agents.search.book_odds import SCRATCH, expected_books, hard_ask
from gofish_env.arrays import Array
from gofish_env.engine import play
from gofish_env.engine.jit import kernel
from gofish_env.engine.shuffle import mix
from gofish_env.engine.state import GAME, PLAYING, Struct
from gofish_env.rules import MAX_PLAYERS, MAX_RANKS

_MOST_ACTIONS = (MAX_PLAYERS - 1) * MAX_RANKS
_PLAYOUTS_PER_CANDIDATE = 32
# Steps of the sampler's walk for each unseen card: before the first game, and between games.
_FIRST_STEPS, _STEPS_BETWEEN = 20, 1

SEARCH = np.dtype(
    [
        ("walk", deck_walk.WALK),
        ("budget", "i8"),
        ("turns", "i8"),  # the length of a playout
        ("prior", "f8"),  # the head start, in books, for each point of `hard`'s score
        ("candidates", "i8", (_MOST_ACTIONS,)),
        ("totals", "f8", (_MOST_ACTIONS,)),
        ("scratch", SCRATCH),
        ("sampled", GAME),
        ("played", GAME),
    ],
    align=True,
)


@kernel
def play_out(
    game: Struct,
    no_log: Array,
    action: int,
    key: np.uint64,
    turns: int,
    weights: Array,
    scores: Array,
) -> None:
    """Play `action`, then as `hard` in every seat, until the move has passed `turns` times."""
    passes = 0
    while True:
        mover = int(game.public.mover)
        play.ask(game, no_log, action)
        passes += game.public.mover != mover
        if passes == turns or game.public.status != PLAYING:
            return
        action = hard_ask(game, weights, mix(key, passes), scores)


@kernel
def list_candidates(search: Struct, view: Struct, weights: Array, scores: Array) -> int:
    """The asks in `hard`'s order, with one to stand for the ranks that it rates alike at a seat."""
    ranks, count = view.public.ranks, 0
    score_asks(view.public, view.hand, HARD, weights, scores)
    while count < max(search.budget // _PLAYOUTS_PER_CANDIDATE, 1):
        action = pick_best(scores, 0.0)
        score = scores[action]
        if score == -np.inf:
            break
        search.candidates[count], search.totals[count] = action, search.prior * score
        count += 1
        first = action - action % ranks
        for alike in range(first, first + ranks):
            if scores[alike] >= score - TIE:
                scores[alike] = -np.inf
    return count


@kernel
def sort_candidates(search: Struct, count: int) -> None:
    totals, candidates = search.totals, search.candidates
    for last in range(1, count):
        for at in range(last, 0, -1):
            if totals[at] > totals[at - 1]:
                totals[at], totals[at - 1] = totals[at - 1], totals[at]
                candidates[at], candidates[at - 1] = candidates[at - 1], candidates[at]


@kernel
def choose_ask(
    search: Struct,
    view: Struct,
    log: Array,
    key: np.uint64,
    weights: Array,
    book_odds: Array,
    scores: Array,
) -> int:
    """Successive halving: each round gets an equal part of the budget, and drops the worse half."""
    count = list_candidates(search, view, weights, scores)
    if count > 1:
        deck_walk.start(search.walk, view.public, log, key)
        deck_walk.wander(search.walk, _FIRST_STEPS)
    rounds = int(np.ceil(np.log2(np.float64(count))))
    for _ in range(rounds):
        for _ in range(search.budget // (rounds * count)):
            deck_walk.wander(search.walk, _STEPS_BETWEEN)
            deck_walk.write_game(search.walk, view.public, search.sampled)
            ties = deck_walk.random_bits(search.walk)
            for nth in range(count):
                search.played = search.sampled
                action = search.candidates[nth]
                play_out(search.played, log[:0], action, ties, search.turns, weights, scores)
                search.totals[nth] += expected_books(
                    search.played, int(view.seat), book_odds, search.scratch
                )
        sort_candidates(search, count)
        count = (count + 1) // 2
    return int(search.candidates[0])


@kernel
def choose_asks(
    searches: Array,
    views: Array,
    logs: Array,
    streams: Array,
    weights: Array,
    book_odds: Array,
    scores: Array,
    actions: Array,
) -> None:
    for row in range(len(views)):
        view = views[row]
        key = mix(mix(np.uint64(streams[row]), 0), view.public.events)
        actions[row] = choose_ask(searches[0], view, logs[row], key, weights, book_odds, scores)
