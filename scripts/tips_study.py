"""The points that each tip adds to the other four, as Markdown: python scripts/tips_study.py"""

import argparse

from gofish_agents import compare
from gofish_agents.bots import TipsBot
from gofish_env import Rules

TIPS, PLAYERS = {1, 2, 3, 4, 5}, (2, 3, 4)


def cell(tip, players, options):
    both = TipsBot(TIPS), TipsBot(TIPS - {tip})
    gap = compare(*both, options.against, Rules(players), games=options.games, seed=options.seed)
    return f"{100 * gap.difference:+.1f} ±{50 * (gap.high - gap.low):.1f}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default="medium")
    parser.add_argument("--games", type=int, default=12_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    print("| Tip |", *(f"{players} players |" for players in PLAYERS))
    print("|---|" + "--:|" * len(PLAYERS))
    for tip in sorted(TIPS):
        print(f"| {tip} |", *(f"{cell(tip, players, options)} |" for players in PLAYERS))
