"""PSRO (arXiv 1711.00832) on a small deck: python examples/psro.py [ROUNDS]

Each round trains a response to the population's equilibrium, and adds it to the population.
"""

import sys

import numpy as np
from matplotlib.figure import Figure
from scipy.optimize import linprog

from gofish_agents import Mixture, best_response, play_tournament
from gofish_env import Rules
from gofish_train import load_config, train

DECK = {"ranks": 3, "suits": 4, "hand_size": 3}
ORACLE = {"steps": 300_000, "reward": "win", "depth": 2, "final_games": 100}


def equilibrium(matrix):
    """The weights whose worst win share, over the columns, is highest."""
    size = len(matrix)
    worst = np.c_[-matrix.T, np.ones(size)]
    solved = linprog([0] * size + [-1], worst, np.zeros(size), [[1] * size + [0]], [1])
    return solved.x[:size].clip(min=0)


rules, population, mix, gaps = Rules(**DECK), ["random"], "random", []
for number in range(1 + (int(sys.argv[1]) if len(sys.argv) > 1 else 5)):
    if number:
        run = train(load_config(opponents=mix, seed=number, **DECK, **ORACLE), progress=False)
        population.append(run.folder)
        matrix = play_tournament(population, rules, games=100_000).matrix
        mix = Mixture(dict(zip(population, equilibrium(matrix), strict=True)))
    gaps.append(100 * best_response(mix, rules).exploitability)
    print(f"Round {number}: the exploitability is {gaps[-1]:.2f} points.")

axes = Figure().subplots()
axes.plot(gaps, marker="o")
axes.set(xlabel="Round", ylabel="Exact exploitability, points", xticks=range(len(gaps)), ylim=0)
axes.figure.savefig("psro.png")
