"""The figures of docs/analysis.md, as Markdown: python scripts/luck_study.py STUDY

factors   how many times fewer games an adjusted score needs, and what it costs: for 2, 3 and 4
          players, or at the tables named next, such as players=5 must_hold=false,ends=first_out
losses    the mean loss per ask of four policies against master, or against the policy named next
exact     action values beside the exact ones, on 3 ranks x 4 suits
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from gofish_agents import Policy, action_values, analyse, evaluate, load
from gofish_env import Game, Refusal, Rules
from gofish_env.rules import resolve_rules

SEED = 2026


class BlackBox(Policy):
    """Plays as another policy does, and gives no probabilities."""

    def __init__(self, name):
        self.hidden, self.name = load(name), f"`{name}` as a black box"

    def act_batch(self, views, rng):
        return self.hidden.act_batch(views, rng)


def timed(*match, **options):
    start = time.process_time()
    result = evaluate(*match, seed=SEED, **options)
    return result, 1000 * (time.process_time() - start) / result.games


def table_named(text):
    fields = dict(field.split("=") for field in text.split(","))
    is_plain = {
        name: value.isdigit() or value in ("true", "false") for name, value in fields.items()
    }
    return resolve_rules(**{k: json.loads(v) if is_plain[k] else v for k, v in fields.items()})


def pairs_at(rules):
    try:
        load(strong := "expert").check_rules(rules)
    except Refusal:
        strong = "hard"
    return [("master", strong), (BlackBox(strong), "hard"), (BlackBox("random"), "hard")]


def factors(*tables):
    print("| Table | Policy | Against | Raw | Adjusted | Fewer games | ms a game | Adjusted |")
    for rules in map(table_named, tables or ["players=2", "players=3", "players=4"]):
        for policy, against in pairs_at(rules):
            timed(policy, against, rules, 1, adjust=True)  # loads the networks
            plain = timed(policy, against, rules, 1200)[1]
            raw, cost = timed(policy, against, rules, 1200, adjust=True)
            margins = [50 * (each.high - each.low) for each in (raw, raw.adjusted)]
            print(
                f"| {rules} | {raw.policy} | `{against}` "
                f"| {100 * raw.win_share:.1f} ±{margins[0]:.1f} "
                f"| {100 * raw.adjusted.win_share:.1f} ±{margins[1]:.1f} "
                f"| {(margins[0] / margins[1]) ** 2:.1f} | {plain:.2f} | {cost:.0f} |",
                flush=True,
            )


def losses(against="master"):
    print("| Policy | Loss per ask | Asks rated |")
    with tempfile.TemporaryDirectory() as folder:
        for name in ("random", "medium", "hard", "master"):
            path = Path(folder, f"{name}.jsonl")
            evaluate(name, against, Rules(), 6000, SEED, record=path)
            loss = analyse(path, name, [], rated_games=60)[0].players[0].figures["loss_per_ask"]
            cell = f"{100 * loss.value:.2f} ±{50 * (loss.high - loss.low):.2f}"
            print(f"| `{name}` | {cell} | {loss.count:,} |", flush=True)


def exact(positions=40):
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    from every_game import exact_action_values

    # Greedy, since the games of a policy that samples are too many to list.
    rules, master = Rules(ranks=3, suits=4, hand_size=3), load("master", play="greedy")
    rng, errors = np.random.default_rng(SEED), []
    while len(errors) < int(positions):
        game = Game(rules, seed=int(rng.integers(2**32)))
        for _ in range(rng.integers(4)):
            if not game.over:
                game.step(int(rng.choice(game.legal_actions())))
        if len(legal := game.legal_actions()) > 1:
            view = game.view(game.mover)
            wanted = exact_action_values(view, game.actions, master)
            errors.append(abs(action_values(view, rng, 4096)[legal] - wanted[legal]))
    points = 100 * np.concatenate(errors)
    print(f"{len(points)} asks, off by {points.mean():.2f}, at most {points.max():.2f}")


if __name__ == "__main__":
    studies = {study.__name__: study for study in (factors, losses, exact)}
    studies[sys.argv[1]](*sys.argv[2:])
