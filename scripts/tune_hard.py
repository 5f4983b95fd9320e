"""Tune the weights of `hard` for each number of players: python scripts/tune_hard.py [PLAYERS...]

CMA-ES maximises the win share against a table of `medium` plus that against a table of the
search's own current mean, so that the result is strong against good play too. The shipped
weights are frozen; this is the record of how they were found.
"""

import sys

import cma
import numpy as np

from gofish_agents import evaluate
from gofish_agents.bots import HardBot, HardWeights
from gofish_env import Rules

START = HardWeights(odds=0.6, certain=0.7, closeness=0.3, close_odds=0, gives_away=-0.1, exposes=0)
GENERATIONS = 30
# Reported results use seeds below this.
FIRST_SEED = 1_000_000


def fitness(weights, rival, rules, seed):
    games = 4000 if rules.players <= 4 else 1000
    bot = HardBot(HardWeights(*weights))
    shares = [evaluate(bot, table, rules, games, seed).win_share for table in ("medium", rival)]
    # Only the weights' ratios matter to play; the penalty keeps their length from drifting.
    return sum(shares) - 0.1 * (np.linalg.norm(weights) - 1) ** 2


def tune(players):
    rules = Rules(players=players)
    search = cma.CMAEvolutionStrategy(START, 0.15, {"seed": players, "popsize": 12, "verbose": -9})
    means = []
    for generation in range(GENERATIONS):
        rival = HardBot(HardWeights(*search.mean))
        candidates = search.ask()
        seed = FIRST_SEED + generation
        search.tell(candidates, [-fitness(each, rival, rules, seed) for each in candidates])
        means.append(search.mean.copy())
    # The mean still wanders with the luck of the deals; its late average does not.
    return HardWeights(*np.mean(means[-8:], axis=0).round(2).tolist())


if __name__ == "__main__":
    for players in map(int, sys.argv[1:] or range(2, 11)):
        print(f"{players}: {tune(players)},", flush=True)
