"""Score the benchmark's reference sweep, and write its data, picture and table for the docs."""

import argparse
import csv
from pathlib import Path

import joblib
import numpy as np
from matplotlib.figure import Figure

from gofish_agents import BenchmarkResults, TaskScore, benchmark
from gofish_agents.formats import write_csv
from gofish_env import TASKS
from gofish_env.tasks import SUITE_VERSION
from gofish_train import load_config

DOCS = Path(__file__).parents[1] / "docs"
NETWORKS = ("flat", "shared", "attention", "gru")


def result_of(run, task, _policy_bytes):
    return benchmark(run, task).scores[0].result


def gather(sweep):
    """The rows of both files, and the scores by task and network."""
    cached = joblib.Memory(sweep / ".scores", verbose=0).cache(result_of)
    runs = sorted(report.parent for report in sweep.glob("*/seed-*/report.json"))
    configs = [load_config(run / "config.toml") for run in runs]
    results = joblib.Parallel(-1)(
        joblib.delayed(cached)(run, config.task, (run / "policy.onnx").read_bytes())
        for run, config in zip(runs, configs, strict=True)
    )
    finals, points, scores = [], [], {}
    for run, config, result in zip(runs, configs, results, strict=True):
        network = run.parent.name.split("-")[1]
        about = {"suite_version": SUITE_VERSION, "task": config.task, "network": network}
        about["seed"] = config.seed
        finals.append(about | {"games": result.games, "win_share": round(result.win_share, 5)})
        for row in csv.DictReader((run / "evaluations.csv").read_text().splitlines()):
            point = {"steps": int(row["steps"]), "games": row["games"]}
            points.append(about | point | {"win_share": round(float(row["win_share"]), 5)})
        scores.setdefault((config.task, network), []).append(TaskScore(TASKS[config.task], result))
    return finals, points, scores


def draw(points):
    picture = Figure(figsize=(11, 6), dpi=90, layout="constrained")
    for axes, task in zip(picture.subplots(2, 3).flat, TASKS.values(), strict=True):
        for colour, network in enumerate(NETWORKS):
            own = [p for p in points if (p["task"], p["network"]) == (task.id, network)]
            if steps := sorted({p["steps"] for p in own}):
                shares = 100 * np.reshape([p["win_share"] for p in own], (-1, len(steps)))
                steps, band = np.divide(steps, 1e6), (shares.min(axis=0), shares.max(axis=0))
                axes.plot(steps, shares.mean(axis=0), color=f"C{colour}", label=network)
                axes.fill_between(steps, *band, color=f"C{colour}", alpha=0.2, linewidth=0)
        for bound in (task.floor, task.ceiling):
            axes.axhline(100 * bound, color="0.4", linestyle=":")
        axes.set(title=task.id, xlabel="million steps", ylabel="win share, %", xlim=(0, None))
        axes.spines[["top", "right"]].set_visible(False)
    picture.legend(
        *picture.axes[2].get_legend_handles_labels(), loc="outside upper center", ncols=4
    )
    picture.savefig(DOCS / "images/benchmark.png")


def print_table(scores):
    print("| Task |", " | ".join(NETWORKS), "|")
    for task in TASKS:
        cells = []
        for runs in (scores.get((task, network), []) for network in NETWORKS):
            shares = [100 * each.result.win_share for each in runs]
            cells.append(
                f"{np.mean(shares):.1f} ({min(shares):.1f}-{max(shares):.1f})" if runs else ""
            )
        print(f"| `{task}` |", " | ".join(cells), "|")
    # Where there are no asks to attend to, attention is the shared network.
    suites = [
        [each for task in TASKS for each in scores.get((task, network), scores[task, "shared"])]
        for network in NETWORKS
    ]
    means = (BenchmarkResults(tuple(each)).interquartile_mean() for each in suites)
    print("| Score |", " | ".join(map(str, means)), "|")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweep", type=Path)
    finals, points, scores = gather(parser.parse_args().sweep)
    write_csv(DOCS / "data/benchmark_scores.csv", finals)
    write_csv(DOCS / "data/benchmark_curves.csv", points)
    draw(points)
    print_table(scores)
