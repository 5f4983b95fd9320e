"""What each table tip is worth, as Markdown: python scripts/tips_study.py [--against] [--games]

A tip is switched on alone (against no tips, which is random play) and added to the other four.
Both sides of a difference play the same deals against the same table.
"""

import argparse

from gofish_agents import load
from gofish_agents.bots import TipsBot
from gofish_agents.evaluation.comparison import play_match
from gofish_env import Rules

TIPS = {
    1: "Ask for what a seat is known to hold",
    2: "Avoid what a seat is known to lack",
    3: "Prefer ranks held once",
    4: "Prefer ranks that the table knows you hold",
    5: "Prefer seats with many cards",
}
PLAYERS = (2, 3, 4)


def cell(gap):
    text = f"{100 * gap.difference:+.1f} ±{50 * (gap.high - gap.low):.1f}"
    return text if gap.low <= 0 <= gap.high else f"**{text}**"


def study(players, table, games, seed):
    """Two columns: each tip alone, and each tip beside the others."""

    def play(tips):
        return play_match(TipsBot(tips), table, Rules(players=players), games, seed)

    none, every = play([]), play(TIPS)
    alone = [cell(play([tip]).minus(none)) for tip in TIPS]
    beside = [cell(every.minus(play(TIPS.keys() - {tip}))) for tip in TIPS]
    return [*alone, f"{none.result.win_share:.1%}"], [*beside, f"{every.result.win_share:.1%}"]


def print_table(title, last_row, columns):
    print(f"\n| {title} | {' | '.join(f'{players} players' for players in PLAYERS)} |")
    print(f"|---|{'--:|' * len(PLAYERS)}")
    labels = [*(f"{tip}. {text}" for tip, text in TIPS.items()), last_row]
    for row in zip(labels, *columns, strict=True):
        print(f"| {' | '.join(row)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default="medium")
    parser.add_argument("--games", type=int, default=30_000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    table = load(options.against)
    studies = [study(players, table, options.games, options.seed) for players in PLAYERS]
    print(
        f"Points of win share that a tip adds against a table of `{table.name}`, `classic`, "
        f"{options.games:,} games a side, seed {options.seed}. ± is the 95% margin of the paired "
        "difference; bold is clear of zero."
    )
    print_table("The tip alone, minus no tips", "Win share with no tips", [s[0] for s in studies])
    print_table(
        "All five, minus the other four", "Win share with all five", [s[1] for s in studies]
    )
