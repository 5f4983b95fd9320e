"""PSRO (arXiv 1711.00832) on a small deck: python examples/psro.py [ROUNDS] [--steps N] [--suits N]

Each round trains a response to the population's equilibrium, and adds it to the population.
"""

import argparse

import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import linprog

from gofish_agents import Mixture, best_response, play_tournament
from gofish_env import Rules
from gofish_train import load_config, train

ORACLE = {"reward": "win", "depth": 2, "evaluation_games": 100, "final_games": 100}


def equilibrium(matrix):
    """The weights whose worst win share, over the columns, is highest."""
    size = len(matrix)
    worst = np.c_[-matrix.T, np.ones(size)]
    solved = linprog([0] * size + [-1], worst, np.zeros(size), [[1] * size + [0]], [1])
    return solved.x[:size].clip(min=0)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("rounds", type=int, nargs="?", default=5)
parser.add_argument("--steps", type=int, default=300_000, help="to train each response")
parser.add_argument("--suits", type=int, default=4, choices=(3, 4))
flags = parser.parse_args()

deck = {"ranks": 3, "suits": flags.suits, "hand_size": flags.suits - 1}
rules, population, mix, gaps = Rules(**deck), ["random"], "random", []
for number in range(1 + flags.rounds):
    if number:
        config = load_config(opponents=mix, seed=number, steps=flags.steps, **deck, **ORACLE)
        population.append(train(config, progress=False).folder)
        matrix = play_tournament(population, rules, games=100_000).matrix
        mix = Mixture(dict(zip(population, equilibrium(matrix), strict=True)))
    gaps.append(100 * best_response(mix, rules).exploitability)
    print(f"Round {number}: the exploitability is {gaps[-1]:.2f} points.")

axes = Figure().subplots()
axes.plot(gaps, marker="o")
axes.set(xlabel="Round", ylabel="Exact exploitability, points", xticks=range(len(gaps)), ylim=0)
axes.figure.savefig("psro.png")
