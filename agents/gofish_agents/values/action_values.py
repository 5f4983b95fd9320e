"""What each ask is worth, as far as the seat that is to make it can know."""

from typing import NamedTuple

import numpy as np

from gofish_agents.records.games import NO_LOG
from gofish_agents.sampling import deck_walk
from gofish_agents.values import branches
from gofish_agents.values.value_functions import ValueFunction, chances_by, critic_chances
from gofish_env import View, Views
from gofish_env.engine.state import GAME
from gofish_env.kernel_api import view_logs, view_states
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import Refusal, whole_number

MAX_SAMPLES = 10**6
DEFAULT_SAMPLES = 256
_SAMPLES_PER_WALK = 16
# Bounds the memory, and the wait for Ctrl-C.
_WALKS_AT_ONCE = 16
#: A smaller gap is within the error of the values themselves, however many samples agree.
LEAST_COST = 0.01
_STANDARD_ERRORS = 3


class Rating(NamedTuple):
    """An ask beside the `best` one, in chance of winning.

    `cost` is for showing one ask. Where the gap is within its noise, `cost` is 0 and `best` is the
    ask itself. `fair_cost` is for averaging: half the samples choose the best ask and the other
    half judge it, so it can be below zero, but its mean over many asks is not inflated.
    """

    best: int
    cost: float
    fair_cost: float


def action_values(
    view: View,
    rng: np.random.Generator,
    samples: int = DEFAULT_SAMPLES,
    *,
    values: ValueFunction | None = None,
) -> Array:
    """Estimate a seat's chance of winning after each ask, from its view alone.

    Every legal ask is tried in the same sampled games, whose hidden cards fit the view. The sampler
    uses what the other seats' asks prove and not what they hint at, so the values stay estimates
    however many samples there are.

    Args:
        view: The `View` of the seat that is to move, such as `game.view(game.mover)`.
        rng: A NumPy generator, which draws the samples.
        samples: How many games to sample, from 1 to 1,000,000. It is rounded up to a multiple
            of 16.
        values: A function that judges the position after an ask. It takes a `GameBatch` and
            returns each seat's chance of winning, of shape `(games, players)`. The default is a
            network that expects every seat to play on as `master` would.

    Returns:
        A float array of shape `(rules.num_actions,)`. It holds a chance from 0 to 1 for each legal
            action, and `-inf` for the others.

    Raises:
        Refusal: If the seat is not to move, an argument has the wrong type or range, or `values`
            returns the wrong shape or a number that is not finite.

    Examples:
        >>> import numpy as np
        >>> from gofish_agents import action_values
        >>> from gofish_env import Game
        >>> view = Game(seed=0).view(0)
        >>> chances = action_values(view, np.random.default_rng(0))
        >>> chances.shape
        (13,)
        >>> int(chances.argmax()) in view.legal_actions()
        True
    """
    if not isinstance(view, View):
        raise Refusal(f"asks are valued from one seat's View, as from game.view(0), not {view!r}.")
    if not isinstance(rng, np.random.Generator):
        raise Refusal(f"rng must be a generator, such as np.random.default_rng(0), not {rng!r}.")
    Views.stack([view]).require_movers()
    samples = whole_number("samples", samples, 1, MAX_SAMPLES)
    return _by_walk(view, np.flatnonzero(view.action_mask), rng, samples, values).mean(axis=0)


def in_points(cost: float) -> int:
    """A cost as it is shown. It is too rough an estimate for a decimal."""
    return round(100 * cost)


def rate_ask(
    view: View,
    action: int,
    rng: np.random.Generator,
    samples: int,
    values: ValueFunction | None = None,
) -> Rating:
    """Compare an ask with the best of the legal asks."""
    asks = np.flatnonzero(view.action_mask)
    by_walk = _by_walk(view, asks, rng, max(samples, 2 * _SAMPLES_PER_WALK), values)
    means, halves = by_walk.mean(axis=0), (by_walk[::2].mean(axis=0), by_walk[1::2].mean(axis=0))
    fair = [judge[np.argmax(chooser)] - judge[action] for chooser, judge in (halves, halves[::-1])]
    best, cost = int(means.argmax()), 0.0
    if means[best] - means[action] >= LEAST_COST:
        # The best of several noisy values looks better than it is, so fresh samples judge it.
        fresh = max(4 * samples, DEFAULT_SAMPLES)
        again = _by_walk(view, np.array([best, action]), rng, fresh, values)
        gaps = again[:, best] - again[:, action]
        noise = _STANDARD_ERRORS * gaps.std(ddof=1) / np.sqrt(len(gaps))
        if gaps.mean() >= max(noise, LEAST_COST):
            cost = float(gaps.mean())
    return Rating(best if cost else action, cost, float(np.mean(fair)))


def _by_walk(
    view: View, asks: Array, rng: np.random.Generator, samples: int, values: ValueFunction | None
) -> Array:
    """[walk, action], with -inf but for `asks`. The walks are independent of each other."""
    rules, walks = view.rules, -(-samples // _SAMPLES_PER_WALK)
    values = critic_chances if values is None else values
    keys = rng.integers(2**64, size=walks, dtype=np.uint64)
    seen, scratch = (view_states(view), view_logs(view)), np.zeros(1, deck_walk.WALK)
    means = []
    for some in np.split(keys, range(_WALKS_AT_ONCE, walks, _WALKS_AT_ONCE)):
        after = np.zeros((len(some), _SAMPLES_PER_WALK, len(asks)), GAME)
        branches.write_guesses(*seen, some, scratch, NO_LOG, asks, after)
        chances = chances_by(values, rules, after.ravel())[:, view.seat]
        means.append(chances.reshape(after.shape).mean(axis=1))
    by_walk = np.full((walks, rules.num_actions), -np.inf)
    by_walk[:, asks] = np.vstack(means) @ _pooling(view, asks)
    return by_walk


def _pooling(view: View, asks: Array) -> Array:
    """[ask, ask]: ranks that nobody has named differ only in how many the seat holds, so asks for
    them share their samples. Any gap between such asks would be noise."""
    offsets, ranks = np.divmod(asks, view.rules.ranks)
    is_unnamed = ~(view.ask_age.any(axis=0) | view.known.any(axis=0))
    kinds = np.where(is_unnamed, -1 - view.hand, np.arange(view.rules.ranks))[ranks]
    alike = (offsets == offsets[:, np.newaxis]) & (kinds == kinds[:, np.newaxis])
    return alike / alike.sum(axis=0)
