"""This checkout beside an earlier commit, by turns, in Markdown: `master` and `gofish train`."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from report import print_table

ROOT = Path(__file__).resolve().parents[1]
CACHES = tempfile.TemporaryDirectory()
PLAY = """
import sys, time, gymnasium, numpy as np
from gofish_env import sample_actions
envs = gymnasium.make_vec("gofish_env:GoFish-v0", 1024, players={players}, opponents="master")
rng, info = np.random.default_rng(0), envs.reset(seed=0)[1]
seconds = []
for _ in range(60):
    start = time.perf_counter()
    info = envs.step(sample_actions(info["action_mask"], rng))[-1]
    seconds.append(time.perf_counter() - start)
print(1024 / np.median(seconds[30:]))  # the first steps let the games drift apart
"""


def python(source: Path, *arguments: object) -> str:
    """Each source has a cache of its own, which is empty at first."""
    path = os.pathsep.join(str(source / each) for each in ("", "agents", "train"))
    env = os.environ | {"PYTHONPATH": path, "NUMBA_CACHE_DIR": f"{CACHES.name}/{source.name}"}
    command = [sys.executable, "-P", *map(str, arguments)]
    return subprocess.check_output(command, env=env, stderr=subprocess.DEVNULL, text=True)


def train(source: Path, *flags: object) -> tuple[float, dict]:
    """The command's seconds, and its report."""
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        python(source, "-m", "gofish_app", "train", "--out", folder, *flags)
        return time.perf_counter() - start, json.loads(Path(folder, "report.json").read_text())


def compiling(source: Path) -> float:
    """How much longer a shortest run takes with an empty cache."""
    cold, warm = (train(source, "--steps", 1)[0] for _ in range(2))
    return cold - warm


def row(label: str, rounds: list[list[float]]) -> list[str]:
    ratios = [ours / theirs for ours, theirs in rounds]
    sides = [f"{each:,.{0 if each > 1000 else 1}f}" for each in np.median(rounds, axis=0)]
    return [label, *sides, f"{np.median(ratios):.2f}x", f"{min(ratios):.2f} to {max(ratios):.2f}"]


def rows(sources: tuple[Path, Path], rounds: int):
    yield row("Seconds of compiling in a first `gofish train`", [list(map(compiling, sources))])
    for players in (2, 4):
        code = PLAY.format(players=players)
        rates = [[float(python(each, "-c", code)) for each in sources] for _ in range(rounds)]
        yield row(f"Steps a second, `make_vec` of 1,024 against `master`, {players} players", rates)
    runs = [[train(each, "--seed", 101 + seed) for each in sources] for seed in range(rounds)]
    yield row("Seconds of a later `gofish train`", [[took for took, _ in both] for both in runs])
    shares = [
        [100 * r["win_share"] for _, run in both for r in run["results"] if r["against"] == "hard"]
        for both in runs
    ]
    margins = [
        f"{np.mean(each):.1f} ({min(each):.1f} to {max(each):.1f})" for each in np.transpose(shares)
    ]
    yield ["Its mean win share against `hard`", *margins, "", ""]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit")
    parser.add_argument("--rounds", type=int, default=5, help="turns, and seeds of training")
    flags = parser.parse_args()
    with tempfile.TemporaryDirectory() as earlier:
        archive = subprocess.check_output(["git", "archive", flags.commit], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", earlier], input=archive, check=True)
        headings = ["", "Ours", flags.commit, "Ratio", "Range"]
        print_table("Beside an earlier commit", headings, rows((ROOT, Path(earlier)), flags.rounds))
