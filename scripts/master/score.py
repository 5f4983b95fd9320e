"""The figures of `master` in docs/results.md, as Markdown: python scripts/master/score.py"""

import runs

from gofish_agents import best_response, evaluate
from gofish_env import Rules

SEED = 2026
HOUSE_RULES = [
    {"must_hold": False},
    *({"ends": each} for each in ("first_out", "empty_pond", "first_out_or_empty_pond")),
    *({"go_again": each} for each in ("hit", "never")),
    {"refill": 0},
]
OTHER_TABLES = [
    *map(Rules, (5, 6, 8, 10)),
    *(Rules(2, ranks=8, hand_size=5), Rules(3, ranks=10, suits=3, hand_size=5), Rules(4, ranks=9)),
    Rules(2, go_again="hit", ends="empty_pond"),
    Rules(3, must_hold=False, ends="first_out"),
    Rules(4, go_again="hit", ends="empty_pond"),
    Rules(5, go_again="hit", ends="first_out"),
    Rules.preset("draw_five", players=6),
]


def cell(rules, against="hard", games=20_000):
    """A star marks a table that no stage trained at."""
    trained = {each for run in runs.TEACHERS for each in runs.teacher_config(run).table_rules}
    result = evaluate("master-v1", against, rules, games, SEED)
    star = "" if rules in trained or rules in runs.released_masters() else "*"
    return f"{100 * result.win_share:.1f} ±{50 * (result.high - result.low):.1f}{star}"


if __name__ == "__main__":
    for rules, earlier in runs.released_masters().items():
        print(f"| {rules} | {cell(rules, earlier, 100_000)} |", flush=True)
    for rule in HOUSE_RULES:
        cells = (cell(Rules(players, **rule)) for players in (2, 3, 4))
        print(f"| {rule} | {' | '.join(cells)} |", flush=True)
    for rules in OTHER_TABLES:
        print(f"| {rules} | {cell(rules)} | {100 / rules.players:.1f} |", flush=True)
    print(best_response("master-v1", Rules(ranks=3, hand_size=3)))
