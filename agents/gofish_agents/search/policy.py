"""The `search` policy: it samples the hidden cards and plays each candidate ask out."""

import functools
from typing import NamedTuple

import numpy as np

from gofish_agents.action_selection import TIE, draw
from gofish_agents.bots import HardBot, HardWeights
from gofish_agents.bots.scores import HARD, score_views
from gofish_agents.search import playouts
from gofish_agents.search.book_odds import learn_book_odds
from gofish_agents.stalls import stall_penalties
from gofish_agents.worker_pool import check_stopped, share_rows
from gofish_env import Encoding, Policy, Views
from gofish_env.engine.state import MAX_CARDS
from gofish_env.kernel_api import view_logs, view_states
from gofish_env.rule_support import RULES_V1
from gofish_env.rules import MAX_SUITS
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import whole_number

DEFAULT_BUDGET = 400
MAX_BUDGET = 10**7
# Each ask draws one of this many random streams, so that running them all gives exact chances.
_STREAMS = 16
# The odds that a seat passes over a sure hit, for each card that it holds of the rank.
_OVERSIGHT = 0.03
_BLUFFING_LIKING = 2.0
# With bluffing and first out, games end on few books, and one turn's playout misjudges who wins.
_CAUTIOUS_PRIOR = 100.0
_TO_THE_END = -1


class _Tuning(NamedTuple):
    liking: float  # how many times likelier a seat is to guess a rank for each card that it holds
    prior: float = 10.0  # a candidate's head start, in books, for each point of `hard`'s score
    turns: int = 1  # how often the move passes before a playout is scored
    pond_sizes: range = range(MAX_CARDS)  # with any other pond, it asks by `_PATIENT`
    effort: int = 1  # the budget's multiplier, where few asks are searched


# `hard`'s score, turned against naming a pair that the table does not know of. With two players
# that pays off so much later that playouts cannot tell it from luck. With bluffing or without
# refills, `hard`'s own weights serve.
_PATIENT = HardWeights(0.6, 0.73, 0.65, 0.18, gives_away=0.3, exposes=-1.5)
# By number of players; the last serves larger tables too.
_TUNING = {
    2: _Tuning(liking=6.0, prior=60.0, turns=_TO_THE_END, pond_sizes=range(1, 10), effort=4),
    3: _Tuning(liking=2.0),
    4: _Tuning(liking=1.3),
}


class SearchPolicy(Policy):
    """The `search` baseline, which samples the hidden cards and plays its candidate asks out.

    It needs no training and plays under any rules. `load("search:2000")` is the same as
    `SearchPolicy(2000)`.

    Args:
        budget: The mean number of playouts for an ask, from 1 to 10,000,000.

    Attributes:
        budget: The budget that it was given.
        name: `"search"`, or with another budget `"search:2000"`.

    Raises:
        Refusal: If `budget` is not a whole number in that range.

    Examples:
        >>> import numpy as np
        >>> from gofish_agents import SearchPolicy
        >>> from gofish_env import Game
        >>> game = Game(seed=0)
        >>> action = SearchPolicy(budget=64).act(game.view(0), np.random.default_rng(0))
        >>> action in game.legal_actions()
        True
    """

    needs_log = thread_safe = True
    supported_rules = RULES_V1

    def __init__(self, budget: int = DEFAULT_BUDGET) -> None:
        self.budget = whole_number("the search budget", budget, 1, MAX_BUDGET)
        self.name = "search" if self.budget == DEFAULT_BUDGET else f"search:{self.budget}"

    def act_batch(self, views: Views, rng: np.random.Generator) -> Array:
        """Search for an ask in each view.

        Args:
            views: Views of the seats that are to move, with their logs.
            rng: The source of all randomness.

        Returns:
            One legal action for each view.

        Raises:
            Refusal: If a view has no log, or its seat is not to move.
        """
        return draw(self._search(views, rng.integers(_STREAMS, size=(1, len(views)))), rng)

    def probabilities(self, views: Views) -> Array:
        """The exact chance that `act_batch` takes each action.

        Each search uses one of 16 random streams. This runs them all, so it costs 16 searches.

        Args:
            views: Views of the seats that are to move, with their logs.

        Returns:
            An array of shape `[view, action]`, whose rows sum to 1.

        Raises:
            Refusal: If a view has no log, or its seat is not to move.
        """
        return self._search(views, np.arange(_STREAMS)[:, np.newaxis].repeat(len(views), axis=1))

    def _search(self, views: Views, streams: Array) -> Array:
        """[view, action]: the mean chances over the runs of `streams[run, view]`."""
        self.check_rules(views.rules)
        views.require_movers()
        rules, states, logs = views.rules, view_states(views), view_logs(views)
        tuning, weights = _TUNING[min(rules.players, max(_TUNING))], HardBot().weights(rules)
        if not rules.must_hold and "first_out" in rules.ends and rules.players > 2:
            tuning = tuning._replace(prior=_CAUTIOUS_PRIOR)
        belief = Encoding(rules, "belief")
        penalties = stall_penalties(belief, belief.encode(views), views.asks)
        searching = np.isin(views.pond_size, tuning.pond_sizes) & ~penalties.any(axis=1)
        rows = np.flatnonzero(searching)
        scores = np.empty((len(views), rules.num_actions))
        scores[rows] = _score(views[rows], weights)
        sits_out = rules.refill == 0 and "first_out" not in rules.ends
        patient = np.array(_PATIENT) if rules.must_hold and not sits_out else weights
        scores[~searching] = _score(views[~searching], patient)
        scores -= penalties

        book_odds = np.zeros(0) if tuning.turns == _TO_THE_END else learn_book_odds(rules)
        best = scores.argmax(axis=1)

        def search_some(stream: Array, some: slice) -> None:
            search = _new_search(self.budget, tuning, rules.must_hold)
            scratch, chosen = np.empty(rules.num_actions), np.empty(len(rows[some]), np.int64)
            part = states.take(rows[some]), logs.take(rows[some], axis=0), stream[some]
            while search["row"][0] < len(chosen):
                check_stopped()
                playouts.search_on(search, *part, weights, book_odds, scratch, chosen)
            best[rows[some]] = chosen

        chances = []
        for stream in np.ascontiguousarray(streams[:, rows]):
            share_rows(functools.partial(search_some, stream), len(rows))
            chances.append(_even_over_alike(scores, best[:, np.newaxis], rules.ranks))
        return np.mean(chances, axis=0)


def _score(views: Views, weights: Array) -> Array:
    scores = np.empty((len(views), views.rules.num_actions))
    score_views(view_states(views), HARD, weights, scores)
    return scores


def _even_over_alike(scores: Array, best: Array, ranks: int) -> Array:
    """Even chances for each view's best candidate and the asks that it stands for."""
    same_seat = np.arange(scores.shape[1]) // ranks == best // ranks
    alike = same_seat & (abs(scores - np.take_along_axis(scores, best, axis=1)) <= TIE)
    return alike / alike.sum(axis=1, keepdims=True)


def _new_search(budget: int, tuning: _Tuning, must_hold: bool) -> Array:
    search, held = np.zeros(1, playouts.SEARCH), np.arange(MAX_SUITS + 1)
    search["budget"] = budget * tuning.effort
    search["turns"], search["prior"] = tuning.turns, tuning.prior
    search["walk"]["leans"] = True
    evidence = search["walk"]["constraints"]["evidence"]
    evidence["likings"], evidence["oversights"] = tuning.liking**held * (held > 0), _OVERSIGHT**held
    if not must_hold:
        # Any seat could have guessed any rank, or taken any sure hit.
        evidence["likings"], evidence["oversights"] = _BLUFFING_LIKING**held, 1.0
    return search
