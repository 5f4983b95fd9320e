"""How well `belief` and the sampler predict a hit, as Markdown: python scripts/calibration.py

Each game gives one position, after a random number of asks. There both estimate, for every ask
open to the mover whose answer the table memory leaves in doubt, the chance that it hits.
"""

import argparse
import itertools

import numpy as np

from gofish_agents import load
from gofish_agents.sampling.sampler import sample_hands
from gofish_env import Encoding, Game, Rules

EDGES = (0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8, 1)
LATEST_ASK = 50


def predictions(game, samples, rng):
    """[ask]: the chance by `belief`, the chance by the sampler, and whether it hits."""
    rules, view = game.rules, game.view(game.mover)
    others = (game.mover + np.arange(1, rules.players)) % rules.players
    encoding = Encoding(rules, "belief")
    belief = encoding.decode(encoding.encode(view))["chance"]
    sampled = (sample_hands(view, samples, rng) > 0).mean(axis=0)[others]
    in_doubt = (view.hand > 0) & (view.known[others] == 0) & (view.could[others] > 0)
    return np.stack([belief, sampled, game.hands[others] > 0], axis=-1)[in_doubt]


def gather(policy, options):
    rng, rows = np.random.default_rng(options.seed), []
    for _ in range(options.games):
        game = Game(Rules(players=options.players), seed=int(rng.integers(2**63)))
        last_ask = rng.integers(LATEST_ASK)
        while game.asks < last_ask and not game.over:
            game.step(policy.act(game.view(game.mover), rng))
        if not game.over:
            rows.append(predictions(game, options.samples, rng))
    return np.concatenate(rows).T


def cell(chances, hits, low, high):
    inside = (low <= chances) & ((chances < high) | (high == 1))
    if not inside.any():
        return "-"
    return f"{chances[inside].mean():.0%} / {hits[inside].mean():.0%} ({inside.sum():,})"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--players", type=int, default=3)
    parser.add_argument("--games", type=int, default=1000)
    parser.add_argument("--samples", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    columns = {}
    for bot in ("random", "hard"):
        belief, sampled, hits = gather(load(bot), options)
        columns[f"`belief`, among `{bot}`"] = belief, hits
        columns[f"Sampler, among `{bot}`"] = sampled, hits
    print(f"Mean estimate / share of hits (asks), {options.players} players.\n")
    print(f"| Estimate | {' | '.join(columns)} |\n|---|{'--:|' * len(columns)}")
    for low, high in itertools.pairwise(EDGES):
        cells = " | ".join(cell(*column, low, high) for column in columns.values())
        print(f"| {low:.0%} to {high:.0%} | {cells} |")
    scores = (f"{((chances - hits) ** 2).mean():.3f}" for chances, hits in columns.values())
    print(f"| Brier score | {' | '.join(scores)} |")
