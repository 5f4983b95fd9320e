"""The figures of `master` in docs/results.md, as Markdown: python scripts/master/score.py"""

import numpy as np
import runs

from gofish_agents import best_response, evaluate, load
from gofish_agents.action_selection import draw
from gofish_env import GameBatch, Policy, Rules

SEED = 2027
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


def cell(rules, against="hard", policy="master-v1"):
    """A star marks a table that no stage trained at."""
    result = evaluate(policy, against, rules, 20_000, SEED)
    star = "" if rules in runs.all_tables() else "*"
    return f"{100 * result.win_share:.1f} ±{50 * (result.high - result.low):.1f}{star}"


def kinds_of_asks(views):
    """[view, action]: 0 for a rank that is held, 1 for cards known to be there, and else 2."""
    targets = (views.seat[:, None] + np.arange(1, views.rules.players)) % views.rules.players
    known = np.take_along_axis(views.known, targets[:, :, None], axis=1)
    return np.select([views.hand[:, None] > 0, known > 0], [0, 1], 2).reshape(len(views), -1)


class NeverBluffs(Policy):
    """`master` without the asks of kind 2."""

    def act_batch(self, views, rng):
        odds = load("master-v1").probabilities(views) + 1e-30 * views.action_mask
        return draw(odds * (kinds_of_asks(views) < 2), rng)


def bluffing(rules):
    batch, rng = GameBatch(rules, 2000, SEED, autoreset=False), np.random.default_rng(SEED)
    counts = np.zeros(3)
    while len(games := np.flatnonzero(~batch.over)):
        actions = load("master-v1").act_batch(views := batch.views(games), rng)
        counts += np.bincount(kinds_of_asks(views)[np.arange(len(games)), actions], minlength=3)
        batch.step(actions, games)
    _, takes, bluffs = 100 * counts / counts.sum()
    return f"{takes:.1f} | {bluffs:.1f} | {cell(rules, 'master-v1', policy=NeverBluffs())}"


if __name__ == "__main__":
    for rule in HOUSE_RULES:
        cells = (cell(Rules(players, **rule)) for players in (2, 3, 4))
        print(f"| {rule} | {' | '.join(cells)} |", flush=True)
    for rules in OTHER_TABLES:
        print(f"| {rules} | {cell(rules)} | {100 / rules.players:.1f} |", flush=True)
    for rules in (Rules(players, must_hold=False) for players in (2, 3, 4)):
        print(f"| {rules} | {bluffing(rules)} |", flush=True)
    print(best_response("master-v1", Rules(ranks=3, hand_size=3)))
