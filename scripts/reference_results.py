"""Score the benchmark's reference sweep, and write its data, picture and table for the docs."""

import argparse
import csv
import statistics
from pathlib import Path

import joblib
import numpy as np
from matplotlib.figure import Figure

from gofish_agents import BenchmarkResults, TaskScore, benchmark, load
from gofish_agents.evaluation.series import score_episodes
from gofish_agents.evaluation.statistics import student_margin
from gofish_agents.evaluation.suite import GAMES, SEED
from gofish_agents.formats import write_csv
from gofish_env import TASKS, Refusal
from gofish_env.tasks import FAMILIES, SUITE_VERSION
from gofish_train import load_config

DOCS = Path(__file__).parents[1] / "docs"
AGENTS = ("none", "rnn", "mingru", "gru", "lstm", "attention", "flat", "given", "shared")


def result_of(run, name, _policy_bytes):
    task = TASKS[name]
    if load_config(run / "config.toml").observation == task.observation:
        return benchmark(run, name).scores[0].result
    # It is given the table memory, which `benchmark` withholds. The deals are the same.
    return score_episodes(load(run), load(task.scored_against), GAMES, SEED, rules=task.rules)


def gather(sweep, workers):
    """The rows of both files, and the scores by task and agent."""
    cached = joblib.Memory(sweep / ".scores", verbose=0).cache(result_of)
    runs = sorted(report.parent for report in sweep.glob("*/seed-*/report.json"))
    configs = [load_config(run / "config.toml") for run in runs]
    results = joblib.Parallel(workers)(
        joblib.delayed(cached)(run, config.task, (run / "policy.onnx").read_bytes())
        for run, config in zip(runs, configs, strict=True)
    )
    finals, points, scores = [], [], {}
    for run, config, result in zip(runs, configs, results, strict=True):
        agent = run.parent.name.split("-")[1]
        about = {"suite_version": SUITE_VERSION, "task": config.task, "agent": agent}
        about["seed"] = config.seed
        finals.append(about | {"games": result.games, "win_share": round(result.win_share, 5)})
        for row in csv.DictReader((run / "evaluations.csv").read_text().splitlines()):
            point = {"steps": int(row["steps"]), "games": row["games"]}
            points.append(about | point | {"win_share": round(float(row["win_share"]), 5)})
        scores.setdefault((config.task, agent), []).append(TaskScore(TASKS[config.task], result))
    return finals, points, scores


def draw(points):
    picture = Figure(figsize=(11, 6), dpi=90, layout="constrained")
    *plots, legend = picture.subplots(2, 3).flat
    lines = {}
    for axes, task in zip(plots, FAMILIES["memory"] + FAMILIES["play"], strict=True):
        for colour, agent in enumerate(AGENTS):
            own = [p for p in points if (p["task"], p["agent"]) == (task.id, agent)]
            if steps := sorted({p["steps"] for p in own}):
                shares = 100 * np.reshape([p["win_share"] for p in own], (-1, len(steps)))
                steps, band = np.divide(steps, 1e6), (shares.min(axis=0), shares.max(axis=0))
                [lines[agent]] = axes.plot(steps, shares.mean(axis=0), color=f"C{colour}")
                axes.fill_between(steps, *band, color=f"C{colour}", alpha=0.2, linewidth=0)
        for bound in (task.floor, task.ceiling):
            axes.axhline(100 * bound, color="0.4", linestyle=":")
        axes.set(title=task.id, xlabel="million own asks", ylabel="win share, %", xlim=(0, None))
        axes.spines[["top", "right"]].set_visible(False)
    legend.legend(lines.values(), lines, loc="center", frameon=False)
    legend.axis("off")
    picture.savefig(DOCS / "images/benchmark.png")


def win_share(runs):
    shares = [100 * each.result.win_share for each in runs]
    if len(shares) < 2:
        return "".join(f"{each:.1f}" for each in shares)
    return f"{np.mean(shares):.1f} ±{student_margin(statistics.stdev(shares), len(shares)):.1f}"


def print_tables(scores):
    for family, tasks in FAMILIES.items():
        print("\n| Agent |", *(f"{task.id} |" for task in tasks), "Score |")
        for agent in (*AGENTS, "ceiling"):
            runs = [scores.get((task.id, agent), []) for task in tasks]
            try:
                score = BenchmarkResults(tuple(sum(runs, []))).mean(family)  # noqa: RUF017
            except Refusal:
                score = ""
            if any(runs):
                print(f"| `{agent}` |", *(f"{win_share(each)} |" for each in runs), f"{score} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sweep", type=Path)
    parser.add_argument("--workers", type=int, default=-1)
    flags = parser.parse_args()
    finals, points, scores = gather(flags.sweep, flags.workers)
    write_csv(DOCS / "data/benchmark_scores.csv", finals)
    write_csv(DOCS / "data/benchmark_curves.csv", points)
    draw(points)
    print_tables(scores)
