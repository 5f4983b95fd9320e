"""What knowing the table is worth on GoFishAdapt-v0, in ten minutes. Its runs go on if stopped."""

import statistics

from gofish_agents import evaluate, load
from gofish_train import load_config, train

GAMES, SEED = 6_000, 2029
SETTINGS = {"task": "GoFishAdapt-v0", "series": 1, "optimizer": "soap", "threads": 1}
SETTINGS |= {"evaluation_games": 1, "final_games": 1, "evaluate_every": 10**9}
FURTHER = {"start_from": "runs/bounds/floor", "learning_rate": 0.008, "entropy": 0.02}


def trained(name, **settings):
    config = load_config(**SETTINGS | settings)
    return train(config, f"runs/bounds/{name}", resume=True, progress=False).policy


if __name__ == "__main__":
    floor = trained("floor", steps=6e6, parallel_games=2048)
    # It has met the held-out players, but is not told which one it faces.
    control = trained("control", steps=3e6, opponents="population-test", **FURTHER)
    print("| Against | No memory | Met them | Told |")
    rows = []
    for member in load("population-test").members:
        told = trained(member.name, steps=2**20, opponents=[member], **FURTHER)
        results = [evaluate(each, member, None, GAMES, SEED) for each in (floor, control, told)]
        rows.append([result.win_share for result in results])
        print("|", member.name, *(f"| {each:.1%}" for each in rows[-1]), "|", flush=True)
    print("| Mean", *(f"| {statistics.fmean(each):.1%}" for each in zip(*rows, strict=True)), "|")
