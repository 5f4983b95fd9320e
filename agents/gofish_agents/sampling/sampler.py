"""Whole games that a seat cannot tell from the one it is playing."""

import numpy as np

from gofish_agents.sampling import deck_walk
from gofish_agents.sampling.constraints import SUPPORTED_RULES
from gofish_env import Game, View
from gofish_env.engine.state import GAME, NOBODY
from gofish_env.kernel_api import forfeit, view_logs, view_states
from gofish_env.rule_support import require_supported
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import Refusal, whole_number

MAX_SAMPLES = 10**6
STEPS_PER_CARD = 200
# Python sees Ctrl-C only between calls of a kernel.
_SAMPLES_PER_CALL = 256


def sample_game(view: View, rng: np.random.Generator) -> Game:
    """Sample a whole game that fits what one seat has seen, with every hidden card filled in.

    A random walk draws it uniformly from the shuffles on which the same asks are legal and show
    the seat the same things. An ask counts as proof of one card under `must_hold`, and never as a
    hint of more.

    Args:
        view: One seat's view with its log, as `Game.view` returns it.
        rng: A NumPy generator, the source of all randomness.

    Returns:
        A new game, which can be played on. In it, that seat's view equals `view`.

    Raises:
        Refusal: If `view` is not a `View`, or has no log.

    Examples:
        >>> import numpy as np
        >>> from gofish_agents import sample_game
        >>> from gofish_env import Game
        >>> view = Game(seed=0).view(0)
        >>> sample_game(view, np.random.default_rng(0)).view(0) == view
        True
    """
    rules = view.rules
    deck = _sample(view, 1, rng)["deck"][0, : rules.deck_size]
    actions = [
        rank if target is None else rules.action(seat, target, rank)
        for kind, seat, rank, target, _ in view.log
        if kind == "ask" and rank is not None
    ]
    game = Game.replay(rules, deck, actions)
    if view_states(view)["public"]["forfeiter"][0] != NOBODY:
        forfeit(game)
    return game


def sample_hands(view: View, count: int, rng: np.random.Generator) -> Array:
    """Sample every seat's hand many times, with the distribution of `sample_game`.

    Args:
        view: One seat's view with its log, as `Game.view` returns it.
        count: The number of independent samples, from 1 to 1,000,000.
        rng: A NumPy generator, the source of all randomness.

    Returns:
        The numbers of cards held, as an integer array of shape `[sample, seat, rank]`.

    Raises:
        Refusal: If `view` is not a `View` or has no log, or if `count` is out of range.

    Examples:
        >>> import numpy as np
        >>> from gofish_agents import sample_hands
        >>> from gofish_env import Game
        >>> hands = sample_hands(Game(seed=0).view(0), 100, np.random.default_rng(0))
        >>> (hands > 0).mean(axis=0).shape  # the chance that each seat holds each rank
        (2, 13)
    """
    hands = _sample(view, whole_number("count", count, 1, MAX_SAMPLES), rng)["hands"]
    return hands[:, : view.rules.players, : view.rules.ranks].astype(np.int64)


def _sample(
    view: View, count: int, rng: np.random.Generator, steps_per_card: int = STEPS_PER_CARD
) -> Array:
    if not isinstance(view, View):
        raise Refusal(f"the sampler needs one seat's View, as from game.view(0), not {view!r}.")
    require_supported("the sampler", SUPPORTED_RULES, view.rules)
    games, keys = np.zeros(count, GAME), rng.integers(2**64, size=count, dtype=np.uint64)
    scratch = np.zeros(1, deck_walk.WALK)
    states, logs = view_states(view), view_logs(view)
    for first in range(0, count, _SAMPLES_PER_CALL):
        rows = slice(first, first + _SAMPLES_PER_CALL)
        deck_walk.write_samples(states, logs, keys[rows], steps_per_card, scratch, games[rows])
    return games
