"""The built-in bots, as policies."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gofish_agents.action_selection import even_over_best
from gofish_agents.bots import scores
from gofish_agents.bots.in_place import choose_and_ask, choose_and_ask_first
from gofish_env import Rules, Views
from gofish_env.engine.store import Store
from gofish_env.engine.threads import run_split
from gofish_env.kernel_api import CompiledPolicy, SingleGameAsker, Turns, view_states
from gofish_env.rule_support import RULES_V1
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import whole_number


class HardWeights(NamedTuple):
    """The terms of `hard`'s score. Closeness is 1 when a book lacks one card."""

    odds: float  # times the chance of a hit
    certain: float  # the hit is sure
    closeness: float  # times closeness to the book
    close_odds: float  # times closeness and the odds
    gives_away: float  # a miss would tell the table of a rank that it did not know the seat held
    exposes: float  # the same, times closeness


# By number of players, from scripts/tune_hard.py.
HARD_WEIGHTS = {
    2: HardWeights(0.27, 0.73, 0.65, 0.18, -0.13, 0.27),
    3: HardWeights(0.61, 0.82, 0.65, 0.07, 0.19, -0.28),
    4: HardWeights(0.6, 0.86, 0.28, -0.36, -0.1, -0.2),
    5: HardWeights(0.58, 0.8, 0.38, 0.14, -0.08, -0.1),
    6: HardWeights(0.57, 0.56, 0.49, 0.4, -0.17, -0.11),
    7: HardWeights(0.52, 0.77, 0.41, -0.18, -0.16, -0.05),
    8: HardWeights(0.15, -0.05, 0.88, 0.24, -0.35, -0.01),
    9: HardWeights(0.37, 0.78, 0.32, 0.19, 0.01, -0.12),
    10: HardWeights(0.39, 0.59, 0.37, 0.02, -0.63, -0.01),
}
# The same where seats may bluff. The last serves larger tables too.
BLUFFING_WEIGHTS = {
    2: HardWeights(-0.09, 0.64, 0.09, 0.65, 0.61, 0.08),
    3: HardWeights(0.16, 0.84, 0.25, 0.81, 0.05, -0.05),
    4: HardWeights(0.78, 0.48, 0.43, 0.31, 0.01, -0.01),
}
# For two players without refills, where the first to run out leaves the other the whole pond.
NO_REFILL_WEIGHTS = HardWeights(0.72, 0.3, 0.37, 0.05, -0.38, 0.66)
NO_REFILL_BLUFFING_WEIGHTS = HardWeights(0.93, 0.82, -0.08, -0.04, 0.27, -0.24)


class Bot(CompiledPolicy):
    """Takes the ask that its compiled score rates highest."""

    supported_rules = RULES_V1
    thread_safe = True

    def __init__(self, name: str, style: int, weights: ArrayLike = ()) -> None:
        self.name = name
        self._style, self._weights = style, np.array(weights, np.float64)

    @property
    def style(self) -> int:
        return self._style

    def weights(self, rules: Rules) -> Array:
        return self._weights

    def act_batch(self, views: Views, rng: np.random.Generator) -> Array:
        self.check_rules(views.rules)
        views.require_movers()
        if self.style == scores.HABITS and self._weights[1]:
            views.asks  # noqa: B018 (its lapses count them, so views without them must refuse)
        actions = np.empty(len(views), np.int64)
        scratch = np.empty(views.rules.num_actions)
        weights, uniforms = self.weights(views.rules), rng.random(len(views))
        states = view_states(views, remembers=self.style != scores.RANDOM)
        scores.choose_asks(states, self.style, weights, uniforms, scratch, actions)
        return actions

    @property
    def plays_in_place(self) -> bool:
        """Not if a subclass or an attribute has replaced `act_batch`."""
        return self._keeps(Bot, "act_batch")

    def play_in_place(self, turns: Turns, rng: np.random.Generator) -> None:
        store, rules, count = turns.store, turns.store.rules, len(turns.games)
        style, weights = self.style, self.weights(rules)
        shared = store.states, store.logs, turns.reward, style, weights, turns.earned, turns.movers
        scratch = np.empty((count, rules.num_actions)), np.empty((count, rules.players), np.float32)
        rows = turns.games, rng.random(count), *scratch
        run_split(choose_and_ask, turns.threads, shared, *rows, row_cost=2)

    def single_game_asker(self, rules: Rules) -> SingleGameAsker:
        style, weights, scratch = self.style, self.weights(rules), np.empty(rules.num_actions)

        def ask(store: Store, reward: int, tally: Array, rng: np.random.Generator) -> int:
            return choose_and_ask_first(
                store.states, store.logs, reward, style, weights, rng.random(), scratch, tally
            )

        return ask

    def probabilities(self, views: Views) -> Array:
        self.check_rules(views.rules)
        views.require_movers()
        rated = np.empty((len(views), views.rules.num_actions))
        scores.score_views(view_states(views), self.style, self.weights(views.rules), rated)
        return even_over_best(rated)


class HardBot(Bot):
    """`hard`, or its score with other weights."""

    thread_safe = True

    def __init__(self, weights: HardWeights | None = None) -> None:
        super().__init__("hard" if weights is None else f"hard{list(weights)}", scores.HARD)
        self._given = weights

    def weights(self, rules: Rules) -> Array:
        never_bluffs = rules.must_hold or rules.go_again == "never"
        by_players = HARD_WEIGHTS if never_bluffs else BLUFFING_WEIGHTS
        tuned = by_players[min(rules.players, max(by_players))]
        if rules.players == 2 and rules.refill == 0 and "first_out" not in rules.ends:
            tuned = NO_REFILL_WEIGHTS if never_bluffs else NO_REFILL_BLUFFING_WEIGHTS
        return np.array(HardWeights(*self._given or tuned), np.float64)


class TipsBot(Bot):
    """`tips`, or a bot that follows only some of the five tips, numbered from 1."""

    thread_safe = True

    def __init__(self, tips: Iterable[int] = (1, 2, 3, 4, 5)) -> None:
        followed = sorted({whole_number("a tip", tip, 1, 5) for tip in tips})
        name = "tips" if len(followed) == 5 else f"tips{followed}"
        super().__init__(name, scores.TIPS, np.isin(np.arange(1, 6), followed))


BOTS = ("random", "easy", "medium", "hard", "tips")
"""The names of the five hand-written bots, each of which `load` accepts.

| Name | How it plays |
|---|---|
| `random` | It makes any legal ask. |
| `easy` | It remembers the last five asks. |
| `medium` | It asks for any card that is known to be there. |
| `hard` | It takes the best ask by a tuned score. |
| `tips` | It follows five common tips. |

Their play never changes between releases, so scores against them stay comparable.
"""


def make_bot(name: str) -> Bot:
    if name == "hard":
        return HardBot()
    if name == "tips":
        return TipsBot()
    return Bot(name, {"random": scores.RANDOM, "easy": scores.EASY, "medium": scores.MEDIUM}[name])
