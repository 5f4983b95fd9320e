"""Tune the weights of `hard`: python scripts/tune_hard.py [--no-must-hold] [PLAYERS...]

CMA-ES maximises the win share against a table of `medium` plus that against a table of the
search's own current mean, so that the result is strong against good play too. The shipped
weights are frozen; this is the record of how they were found.

Under bluffing it adds tables of `random` and `tips`, or it would learn only to fool bots that
believe it, and both endings, since one set of weights serves them.
"""

import argparse
import dataclasses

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
    bot, tables = HardBot(HardWeights(*weights)), ["medium", rival]
    games, variants = 4000 if rules.players <= 4 else 1000, [rules]
    if not rules.must_hold:
        games, tables = 240, [*tables, "random", "tips"]
        variants = [dataclasses.replace(rules, ends=ends) for ends in ("all_books", "first_out")]
    shares = [
        evaluate(bot, table, each, games, seed).win_share for table in tables for each in variants
    ]
    # Only the weights' ratios matter to play; the penalty keeps their length from drifting.
    return sum(shares) - 0.1 * (np.linalg.norm(weights) - 1) ** 2


def tune(players, must_hold):
    rules = Rules(players=players, must_hold=must_hold)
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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("players", type=int, nargs="*", default=range(2, 11))
    parser.add_argument("--no-must-hold", dest="must_hold", action="store_false")
    options = parser.parse_args()
    for players in options.players:
        print(f"{players}: {tune(players, options.must_hold)},", flush=True)
