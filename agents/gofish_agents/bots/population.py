"""The opponents of the benchmark's adaptation tasks. Like the five bots, they are frozen."""

from typing import NamedTuple

import numpy as np

from gofish_agents.bots import scores
from gofish_agents.bots.policies import Bot


class Habits(NamedTuple):
    """The terms of an ask's score. The defaults take what is known, and else guess honestly."""

    memory: float = 255  # how many of the latest asks it remembers
    lapse: float = 0  # every so many asks of the game, it asks at random
    known: float = 4  # it remembers that the target holds the rank
    trust: float = 2  # the target has asked for the rank, which may have been a bluff
    odds: float = 0  # times the chance of a hit
    greed: float = 0  # times its own share of the rank
    secrecy: float = 0  # the table already thinks that it holds the rank
    bluff: float = -10  # it lacks the rank
    size: float = 0  # times the target's cards
    distance: float = 0  # times how far round the table the target sits


_TAKES = -2.5  # it asks for a rank that it lacks only if it knows where that is
_STYLES = {
    "careless": (Habits(lapse=2), Habits(lapse=5, odds=1), Habits(lapse=3)),
    "forgetful": (Habits(memory=3), Habits(memory=10, bluff=_TAKES), Habits(memory=6)),
    "greedy": (
        Habits(greed=8, odds=1),
        Habits(greed=3, odds=1, trust=0, bluff=-1),
        Habits(greed=5, odds=2),
    ),
    "secretive": (
        Habits(secrecy=3, odds=1),
        Habits(secrecy=1, bluff=_TAKES),
        Habits(secrecy=1.5, odds=1),
    ),
    "wary": (
        Habits(trust=-1, odds=1),
        Habits(trust=0, odds=1, bluff=_TAKES),
        Habits(trust=-2, odds=2),
    ),
    "gullible": (
        Habits(trust=3, bluff=-1),
        Habits(trust=5, bluff=-1, odds=1),
        Habits(trust=6, bluff=-1, odds=2, greed=1),
    ),
    "lying": (
        Habits(bluff=0.5),
        Habits(bluff=0.3, trust=0, odds=2, greed=1),
        Habits(bluff=0.4, trust=0, odds=3, greed=1.2),
    ),
    "bullying": (
        Habits(distance=-20, bluff=_TAKES),
        Habits(size=8, bluff=_TAKES),
        Habits(distance=-10, bluff=_TAKES, odds=1),
    ),
}
#: The habits of each population's bots, by name. One to validate on lies between two to train on.
POPULATIONS = {
    "population-train": {f"{s}-{n + 1}": each[n] for s, each in _STYLES.items() for n in (0, 1)},
    "population-test": {f"{style}-3": each[2] for style, each in _STYLES.items()},
    "population-validation": {
        f"{style}-4": Habits(*np.mean(each[:2], axis=0).tolist()) for style, each in _STYLES.items()
    },
}


class HabitBot(Bot):
    thread_safe = True

    def __init__(self, name: str, habits: Habits) -> None:
        super().__init__(name, scores.HABITS, habits)
