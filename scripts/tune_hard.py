"""Tune `hard`: python scripts/tune_hard.py [--no-must-hold] [--refill 0] [PLAYERS...]

CMA-ES maximises the win share against a table of `medium` plus that against a table of the
search's own current mean, so that the result is strong against good play too. The shipped
weights are frozen; this is the record of how they were found.

Under bluffing it adds tables of `random` and `tips`, or it would learn only to fool bots that
believe it, and both endings, since one set of weights serves them. Without refills it adds the same
tables, and plays each value of `go_again` instead.
"""

import argparse
import dataclasses

import cma
import numpy as np

from gofish_agents import evaluate
from gofish_agents.bots import HardBot, HardWeights
from gofish_env import Rules
from gofish_env.rules import RULE_FIELDS

START = HardWeights(odds=0.6, certain=0.7, closeness=0.3, close_odds=0, gives_away=-0.1, exposes=0)
GENERATIONS = 30
# Reported results use seeds below this.
FIRST_SEED = 1_000_000


def fitness(weights, rival, rules, seed):
    bot, tables = HardBot(HardWeights(*weights)), ["medium", rival]
    games, variants = 4000 if rules.players <= 4 else 1000, [rules]
    if rules.refill == 0:
        games, tables = 200, [*tables, "random", "tips"]
        choices = RULE_FIELDS["go_again"].choices
        variants = [dataclasses.replace(rules, go_again=go_again) for go_again in choices]
    elif not rules.must_hold:
        games, tables = 240, [*tables, "random", "tips"]
        variants = [dataclasses.replace(rules, ends=ends) for ends in ("all_books", "first_out")]
    shares = [
        evaluate(bot, table, each, games, seed).win_share for table in tables for each in variants
    ]
    # Only the weights' ratios matter to play; the penalty keeps their length from drifting.
    return sum(shares) - 0.1 * (np.linalg.norm(weights) - 1) ** 2


def tune(rules):
    settings = {"seed": rules.players, "popsize": 12, "verbose": -9}
    search = cma.CMAEvolutionStrategy(START, 0.15, settings)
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
    parser.add_argument("--refill", type=int, default=1)
    options = parser.parse_args()
    for players in options.players:
        rules = Rules(players, must_hold=options.must_hold, refill=options.refill)
        print(f"{players}: {tune(rules)},", flush=True)
