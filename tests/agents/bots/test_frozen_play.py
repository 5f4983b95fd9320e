"""Results are quoted against the bots and version 0 of the environment, so neither may change.

Deals come from the engine and random numbers from Python's `random()`, which is promised never to
change, so no NumPy release can move these games. To add a line, run this file with tests/ on the
Python path; the diff must show nothing else.
"""

import hashlib
import random
from pathlib import Path

import numpy as np
import pytest

from gofish_agents import load
from gofish_env import Encoding, GameBatch, Rules
from playing import ENCODINGS, positions

DATA = Path(__file__).parent / "data"
FROZEN_BOTS = ("random", "easy", "medium", "hard", "tips")
TABLES = [
    *(Rules(players) for players in range(2, 11)),
    Rules.preset("five_card", players=3),
    Rules.preset("draw_five", players=4),
    Rules(players=3, ranks=6, suits=3, hand_size=2),
    Rules(ranks=5, suits=2, hand_size=2),
]


class StableUniforms:
    def __init__(self):
        self._source = random.Random(0)

    def random(self, size):
        return np.array([self._source.random() for _ in range(size)])


def digest(arrays):
    text = repr([np.asarray(array).tolist() for array in arrays])
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def bot_playthrough(name):
    """A line a table: a digest of every ask in 48 games, then the first game's first asks."""
    bot, lines = load(name), []
    for rules in TABLES:
        batch, uniforms = GameBatch(rules, 48, seed=0, autoreset=False), StableUniforms()
        asks = []
        while len(live := np.flatnonzero(~batch.over)):
            asks.append(bot.act_batch(batch.views(live), uniforms))
            batch.step(asks[-1], live)
        opening = " ".join(str(round_of_asks[0]) for round_of_asks in asks[:12])
        lines.append(f"{name} | {rules} | {digest(asks)} | {opening}")
    return lines


def game_playthrough():
    """One game in words, with a digest of each encoding of every seat's view after each ask."""
    rules = Rules.preset("draw_five", players=3, ranks=7, hand_size=3)
    encodings, lines = [Encoding(rules, name) for name in ENCODINGS], []
    for game in positions(rules, seed=0):
        lines += str(game).splitlines()
        lines.append(f"  legal: {game.legal_actions()}")
        for encoding in encodings:
            seen = [encoding.encode(game.view(seat)) for seat in range(rules.players)]
            rounded = np.rint(np.array(seen, np.float64) * 1000.1).astype(int)
            lines[-1] += f" | {encoding.name} {digest(rounded)[:8]}"
    return lines


@pytest.mark.parametrize("name", FROZEN_BOTS)
def test_bot_plays_its_recorded_games(name):
    recorded = (DATA / "frozen_bots.txt").read_text().splitlines()
    assert bot_playthrough(name) == [line for line in recorded if line.startswith(f"{name} |")]


def test_game_shows_what_it_was_recorded_to_show():
    assert game_playthrough() == (DATA / "playthrough.txt").read_text().splitlines()


if __name__ == "__main__":
    bots = [line for name in FROZEN_BOTS for line in bot_playthrough(name)]
    (DATA / "frozen_bots.txt").write_text("\n".join(bots) + "\n")
    (DATA / "playthrough.txt").write_text("\n".join(game_playthrough()) + "\n")
