"""The `search` policy: it samples the hidden cards and plays each candidate ask out."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gofish_agents import playouts
from gofish_agents.bots import HardBot
from gofish_agents.choice import TIE, draw
from gofish_agents.prospects import learn_prospects
from gofish_agents.scores import HARD, score_views
from gofish_env import Policy, Rules, Views
from gofish_env.checks import whole_number
from gofish_env.engine.state import Array
from gofish_env.rules import MAX_SUITS

DEFAULT_BUDGET = 400
MAX_BUDGET = 10**7
# Each ask draws one of this many random streams, so that running them all gives exact chances.
_STREAMS = 16
# The odds that a seat passes over a sure hit, for each card that it holds of the rank.
_OVERSIGHT = 0.03


class _Tuning(NamedTuple):
    turns: int  # how often the move passes before a playout is scored
    prior: float  # a candidate's head start, in books, for each point of `hard`'s score
    liking: float  # how many times likelier a seat is to guess a rank for each card that it holds


# By number of players; the last serves larger tables too.
_TUNING = {2: _Tuning(1, 15.0, 6.0), 3: _Tuning(1, 10.0, 2.0), 4: _Tuning(1, 10.0, 1.3)}


class SearchPolicy(Policy):
    """Spends at most `budget` playouts on an ask. `probabilities` costs as much as 16 asks."""

    needs_log = True

    def __init__(self, budget: int = DEFAULT_BUDGET) -> None:
        self.budget = whole_number("the search budget", budget, 1, MAX_BUDGET)
        self.name = "search" if self.budget == DEFAULT_BUDGET else f"search:{self.budget}"

    def act_batch(self, views: Views, rng: np.random.Generator) -> Array:
        return draw(self._search(views, rng.integers(_STREAMS, size=len(views))), rng)

    def probabilities(self, views: Views) -> Array:
        each = [self._search(views, np.full(len(views), stream)) for stream in range(_STREAMS)]
        return np.mean(each, axis=0)

    def _new_search(self, rules: Rules) -> Array:
        tuning = _TUNING[min(rules.players, max(_TUNING))]
        search, held = np.zeros(1, playouts.SEARCH), np.arange(MAX_SUITS + 1)
        search["budget"], search["turns"], search["prior"] = self.budget, tuning.turns, tuning.prior
        search["walk"]["leans"] = True
        hints = search["walk"]["clues"]["hints"]
        hints["likings"], hints["oversights"] = tuning.liking**held * (held > 0), _OVERSIGHT**held
        return search

    def _search(self, views: Views, streams: Array) -> Array:
        """[view, action]: even chances for the best candidate and the asks that it stands for."""
        views.require_movers()
        rules, records, logs = views.rules, views._records, views._require_log()
        weights, prospects = HardBot().weights(rules), learn_prospects(rules)
        search, scratch = self._new_search(rules), np.empty(rules.num_actions)
        best = np.empty(len(views), np.int64)
        playouts.choose_asks(search, records, logs, streams, weights, prospects, scratch, best)

        scores = np.empty((len(views), rules.num_actions))
        score_views(records, HARD, weights, scores)
        best = best[:, np.newaxis]
        same_seat = np.arange(rules.num_actions) // rules.ranks == best // rules.ranks
        alike = same_seat & (abs(scores - np.take_along_axis(scores, best, axis=1)) <= TIE)
        return alike / alike.sum(axis=1, keepdims=True)
