"""What the asks of recorded games cost, each judged from the view of the seat that made it."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gofish_agents.records import Record
from gofish_agents.records.games import Games, pad_actions
from gofish_agents.values.action_values import DEFAULT_SAMPLES, Rating, rate_ask
from gofish_agents.values.value_functions import chances_by, win_chances
from gofish_agents.worker_pool import check_stopped
from gofish_env import Game, Rules, View
from gofish_env.kernel_api import batch_states
from gofish_env.utils.arrays import Array
from gofish_env.utils.seeding import derive_rng

#: A game that is longer has stalled, and the rest of it would be the same asks again.
MOST_ASKS_RATED = 300
# Samples times legal asks: a large table has many asks.
_MOST_TRIALS = 4096


class Turn(NamedTuple):
    view: View
    action: int

    def rate(self, samples: int = DEFAULT_SAMPLES, game: int = 0) -> Rating:
        """As `rate_ask`, and the same every time. Another `game` draws other samples.

        With its defaults this is the judgement of an ask that `analyse` and the replay show.
        """
        check_stopped()
        choices = int(self.view.action_mask.sum())
        samples = 1 if choices == 1 else min(samples, _MOST_TRIALS // choices)
        rng = derive_rng(game, "rating an ask", self.view.asks, samples)
        return rate_ask(self.view, self.action, rng, samples)


def turns_of(
    rules: Rules, deck: Sequence[int], actions: Sequence[int], seats: Collection[int]
) -> Iterator[Turn]:
    """The asks that `seats` made in a game, each with its seat's view."""
    game = Game(rules, deck=deck)
    for action in actions:
        if game.mover in seats:
            yield Turn(game.view(game.mover), action)
        game.step(action)


def chances_through(record: Record) -> Array:
    """[step, seat]: the chance of winning after that many asks, with all hands open."""
    rules = record.rules
    games = Games(rules, np.array([record.deck]), pad_actions([bytes(record.actions)]))
    batch = games.deal()
    states = batch_states(batch).repeat(len(record.actions) + 1)
    for step, _ in enumerate(games.steps(batch)):
        states[step] = batch_states(batch)[0]
    states[-1] = batch_states(batch)[0]
    return chances_by(win_chances, rules, states)
