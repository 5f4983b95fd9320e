"""Memory and start-up time, each in a fresh process, beside OpenSpiel's. Prints Markdown."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator

from report import print_setting, print_table, require_peer

# Each script ends by printing one number.
PEAK = """
import resource, sys
def peak_bytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
"""
OUR_GAMES = """
from gofish_env import GameBatch, Rules
rules = Rules(players={players})
GameBatch(rules, 1)
before = peak_bytes()
batch = GameBatch(rules, {games}, seed=0)
print((peak_bytes() - before) / {games})
"""
PEER_GAMES = """
import pyspiel
dealt = pyspiel.load_game("go_fish", dict(players={players})).new_initial_state()
while dealt.is_chance_node():
    dealt.apply_action(dealt.legal_actions()[len(dealt.history()) % 13])
before = peak_bytes()
states = [dealt.clone() for _ in range({games})]
print((peak_bytes() - before) / {games})
"""
ARENA = """
from gofish_agents import evaluate
evaluate("random", "random", games={games})
print(peak_bytes())
"""
FIRST_STEPS = {
    "AEC": """
from gofish_env import gofish_v0
env = gofish_v0.env()
env.reset(seed=0)
env.step(env.last()[0]["action_mask"].argmax())
""",
    "Gymnasium, against `hard`": """
import gymnasium
env = gymnasium.make("gofish_env:GoFish-v0", opponents="hard", seat=1)
env.step(env.reset(seed=0)[1]["action_mask"].argmax())
""",
}
PEER_FIRST_STEP = """
from shimmy.openspiel_compatibility import OpenSpielCompatibilityV0
env = OpenSpielCompatibilityV0(game_name="go_fish")
env.reset(seed=0)
env.step(env.last()[4]["action_mask"].argmax())
"""


def run(script: str, **environment: str) -> float:
    """The number that `script` prints."""
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return float(done.stdout)


def timed(script: str, clock: str) -> str:
    return f"from time import {clock} as now\nstart = now()\n{script}\nprint(now() - start)"


def warm_starts(clock: str, repeats: int) -> Iterator[list[str]]:
    def seconds(script: str) -> float:
        """A median, so that a first run that fills the cache does not count."""
        return statistics.median(run(timed(script, clock)) for _ in range(repeats))

    peer = seconds(PEER_FIRST_STEP)
    for label, script in FIRST_STEPS.items():
        ours = seconds(script)
        yield [label, f"{ours:.2f} s", f"{peer:.2f} s", f"{ours / peer:.1f}x"]


def cold_starts(clock: str) -> Iterator[list[str]]:
    for label, script in FIRST_STEPS.items():
        with tempfile.TemporaryDirectory() as empty:
            seconds = run(timed(script, clock), NUMBA_CACHE_DIR=empty)
        yield [label, f"{seconds:.1f} s"]


def bytes_a_game(games: int) -> Iterator[list[str]]:
    for players in (2, 4):
        ours, peer = (
            run(PEAK + script.format(players=players, games=games))
            for script in (OUR_GAMES, PEER_GAMES)
        )
        yield [f"{players} players", f"{ours:,.0f}", f"{peer:,.0f}", f"{ours / peer:.2f}x"]


def arena_memory(few: int, many: int) -> Iterator[list[str]]:
    small, large = (run(PEAK + ARENA.format(games=games)) / 2**20 for games in (few, many))
    yield ["Peak of the process", f"{small:.0f} MiB", f"{large:.0f} MiB", f"{large / small:.2f}x"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--short", action="store_true", help="a smoke test, with no cold start")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine")
    flags = parser.parse_args()
    require_peer()
    clock = "process_time" if flags.cpu_time else "perf_counter"
    few, many = (2_000, 4_000) if flags.short else (10_000, 300_000)
    print_setting()
    headings = ["", "Ours", "OpenSpiel through Shimmy", "Ratio"]
    rows = warm_starts(clock, repeats=1 if flags.short else 3)
    print_table("Import to first step, warm cache", headings, rows)
    if not flags.short:
        headings = ["", "Ours"]
        print_table("Import to first step, cold cache", headings, cold_starts(clock))
    headings = ["", f"{few:,} games", f"{many:,} games", "Ratio"]
    print_table("Memory of `evaluate`", headings, arena_memory(few, many))
    games = 20_000 if flags.short else 200_000
    headings = ["", "`GameBatch`", "`pyspiel` states", "Ratio"]
    print_table("Resident bytes a dealt game", headings, bytes_a_game(games))


if __name__ == "__main__":
    main()
