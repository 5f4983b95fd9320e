"""Strength and exploitability against training, over three seeds: python scripts/self_play_curve.py

It trains from nothing by self-play, on the full deck and on a small one, prints the figures and
draws docs/images/self_play.png.
"""

from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure

from gofish_agents import best_response, evaluate
from gofish_train import load_config
from gofish_train.exploit import best_responder
from gofish_train.opponents import load_opponents
from gofish_train.trainer import Trainer

ROOT = Path(__file__).parents[1]
RECIPE = ROOT / "train/configs/master/teachers/small_3x4.toml"
DECKS = {"full": {"ranks": 13, "hand_size": 7}, "small": {}}
SEEDS, ITERATION = (11, 12, 13), 2**19
GAMES, RESPONDER_STEPS = 10_000, 500_000


def checkpoints(name, seed, iterations):
    """The policy after each of these counts of iterations, of which the last ends the run."""
    config = load_config(RECIPE, seed=seed, steps=iterations[-1] * ITERATION, **DECKS[name])
    trainer = Trainer(config, load_opponents(config, trust=False)[0])
    for count in iterations:
        while trainer.steps < count * ITERATION:
            trainer.train_iteration(lambda steps: None)
        yield trainer.policy("self-play")


def full_game(policy, seed):
    budget = {"steps": RESPONDER_STEPS, "games": GAMES, "start": "target", "threads": 1}
    responder = best_responder(policy, None, seed=seed, progress=False, **budget).result
    scores = [evaluate(policy, other, games=GAMES, seed=seed) for other in ("hard", "expert")]
    return [100 * each.win_share for each in (*scores, responder)]


def small_deck(policy, seed):
    return [100 * best_response(policy).exploitability]


def study(name, iterations, measure):
    """[seed, checkpoint, figure]"""
    figures = np.array(
        [[measure(p, seed) for p in checkpoints(name, seed, iterations)] for seed in SEEDS]
    )
    print(name, iterations, figures.round(3).tolist(), flush=True)
    return np.array(iterations) * ITERATION / 1e6, figures


def draw_band(axes, steps, by_seed, label):
    (line,) = axes.plot(steps, by_seed.mean(axis=0), "o-", label=label, markersize=4)
    axes.fill_between(
        steps, by_seed.min(axis=0), by_seed.max(axis=0), color=line.get_color(), alpha=0.2
    )


def draw(steps, full, small_steps, small):
    picture = Figure(figsize=(11, 3.6), dpi=110, layout="constrained")
    strength, responder, exact = picture.subplots(1, 3)
    draw_band(strength, steps, full[..., 0], "against hard")
    draw_band(strength, steps, full[..., 1], "against expert")
    strength.set(title="Strength", ylabel="win share, %")
    strength.legend(frameon=False)
    draw_band(responder, steps, full[..., 2], None)
    responder.set(title="What a responder wins", ylabel="win share, %")
    draw_band(exact, small_steps, small[..., 0], None)
    exact.set(title="Exact exploitability on 3 x 4", ylabel="points", yscale="log")
    for axes in (strength, responder):
        axes.axhline(50, color="0.5", linestyle=":")
    for axes in (strength, responder, exact):
        axes.set(xlabel="million asks of self-play", xlim=(0, None))
        axes.spines[["top", "right"]].set_visible(False)
    picture.savefig(ROOT / "docs/images/self_play.png")


if __name__ == "__main__":
    torch.set_num_threads(1)
    draw(*study("full", [1, 2, 4, 8], full_game), *study("small", [1, 2, 3, 4], small_deck))
