"""Where the time of `gofish train` goes, with its default settings. Prints Markdown."""

import argparse
import time
from collections import Counter

import torch
from report import print_table

from gofish_agents import load
from gofish_train import load_config
from gofish_train.learner import Learner


def time_calls(owner, method, spent, label):
    original = getattr(owner, method)

    def timed(*args, **kwargs):
        start = time.perf_counter()
        result = original(*args, **kwargs)
        spent[label] += time.perf_counter() - start
        return result

    setattr(owner, method, timed)


def profile(players, legs):
    config = load_config(players=players)
    learner, spent = Learner(config, [load(name) for name in config.opponents]), Counter()
    learner.play_leg(lambda steps: None)  # loads the kernels
    time_calls(learner.env, "step_wait", spent, "game")
    time_calls(learner.model.policy, "forward", spent, "acting")
    time_calls(learner.model, "train", spent, "updating")
    time_calls(learner, "play_leg", spent, "all")
    before = learner.steps
    for _ in range(legs):
        learner.play_leg(lambda steps: None)
    total = spent.pop("all")
    parts = [spent["game"], spent["acting"], spent["updating"], total - spent.total()]
    rate = (learner.steps - before) / total
    return [f"{players} players", f"{rate:,.0f}", *(f"{part / total:.0%}" for part in parts)]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--legs", type=int, default=2, help="legs of training to time")
    legs = parser.parse_args().legs
    torch.set_num_threads(1)
    headings = ["", "Steps a second", "Game and bots", "Acting", "Updating", "SB3's bookkeeping"]
    print_table("Training, on one thread", headings, (profile(players, legs) for players in (2, 4)))
