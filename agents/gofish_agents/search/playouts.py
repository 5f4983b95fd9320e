"""The kernels of `search`: try the candidate asks on the same sampled games, and keep the best."""

import numpy as np

from gofish_agents.action_selection import TIE, pick_best
from gofish_agents.bots.scores import HARD, score_asks
from gofish_agents.sampling import deck_walk
from gofish_agents.search.book_odds import SCRATCH, hard_ask, prospects
from gofish_env.engine import play
from gofish_env.engine.jit import kernel
from gofish_env.engine.shuffle import mix
from gofish_env.engine.state import GAME, PLAYING, Struct
from gofish_env.rules import MAX_PLAYERS, MAX_RANKS
from gofish_env.utils.arrays import Array

_MOST_ACTIONS = (MAX_PLAYERS - 1) * MAX_RANKS
_PLAYOUTS_PER_CANDIDATE = 32
# Steps of the sampler's walk for each unseen card: before the first game, and between games.
_FIRST_STEPS, _STEPS_BETWEEN = 20, 1
# Python sees Ctrl-C only between calls, so a call does no more than this.
_PLAYOUTS_PER_CALL = 4096

SEARCH = np.dtype(
    [
        ("walk", deck_walk.WALK),
        ("budget", "i8"),
        ("turns", "i8"),  # the length of a playout
        ("prior", "f8"),  # the head start, in books, for each point of `hard`'s score
        # How far the search has come.
        ("row", "i8"),
        ("count", "i8"),  # candidates left; 0 before a view's search begins
        ("rounds", "i8"),
        ("samples", "i8"),  # games sampled in this round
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
def begin(
    search: Struct, view: Struct, log: Array, stream: int, weights: Array, scores: Array
) -> None:
    search.count = list_candidates(search, view, weights, scores)
    search.rounds = int(np.ceil(np.log2(np.float64(search.count))))
    if search.count > 1:
        key = mix(mix(np.uint64(stream), 0), view.public.events)
        deck_walk.start(search.walk, view.public, log, key)
        deck_walk.wander(search.walk, _FIRST_STEPS)


@kernel
def try_candidates(
    search: Struct, view: Struct, no_log: Array, weights: Array, book_odds: Array, scores: Array
) -> None:
    """Sample one more game, and play each candidate out on it."""
    deck_walk.wander(search.walk, _STEPS_BETWEEN)
    deck_walk.write_game(search.walk, view.public, search.sampled)
    ties = deck_walk.random_bits(search.walk)
    for nth in range(search.count):
        search.played = search.sampled
        play_out(search.played, no_log, search.candidates[nth], ties, search.turns, weights, scores)
        search.totals[nth] += prospects(search.played, int(view.seat), book_odds, search.scratch)
    search.samples += 1


@kernel
def search_on(
    searches: Array,
    views: Array,
    logs: Array,
    streams: Array,
    weights: Array,
    book_odds: Array,
    scores: Array,
    actions: Array,
) -> None:
    """Go on from `search.row` for a moment.

    Successive halving: each round gets an equal part of the budget, and drops the worse half.
    """
    search, spent = searches[0], 0
    while search.row < len(views) and spent < _PLAYOUTS_PER_CALL:
        view, log = views[search.row], logs[search.row]
        if search.count == 0:
            begin(search, view, log, streams[search.row], weights, scores)
        elif search.count == 1:
            actions[search.row] = search.candidates[0]
            search.row, search.count = search.row + 1, 0
        elif search.samples < search.budget // (search.rounds * search.count):
            try_candidates(search, view, log[:0], weights, book_odds, scores)
        else:
            sort_candidates(search, search.count)
            search.count, search.samples = (search.count + 1) // 2, 0
        spent += search.count
