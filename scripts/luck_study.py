"""The figures of docs/analysis.md, as Markdown: python scripts/luck_study.py STUDY

factors   how many times fewer games an adjusted score needs, and what it costs
coverage  how often its interval holds the true share
losses    the mean loss per ask of four players, beside their results against master, or
          against the policy that is named next
exact     action values beside the exact ones, by the critic of runs/master/small_3x4
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from gofish_agents import Policy, action_values, analyse, evaluate, load
from gofish_agents.evaluation.rounds import play_pairings
from gofish_agents.evaluation.schedule import Pairing
from gofish_agents.evaluation.statistics import AdjustedMean
from gofish_agents.solving.every_game import exact_action_values
from gofish_agents.values.value_functions import ValueNetwork, shipped_values
from gofish_env import Game, Rules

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


def factors():
    print("| Players | Policy | Against | Raw | Adjusted | Fewer games | ms a game | Adjusted |")
    pairs = [("master", "expert"), (BlackBox("expert"), "hard"), (BlackBox("random"), "hard")]
    for rules in map(Rules, (2, 3, 4)):
        for policy, against in pairs:
            timed(policy, against, rules, 1, adjust=True)  # loads the networks
            plain = timed(policy, against, rules, 1200)[1]
            raw, cost = timed(policy, against, rules, 1200, adjust=True)
            margins = [50 * (each.high - each.low) for each in (raw, raw.adjusted)]
            print(
                f"| {rules.players} | {raw.policy} | `{against}` "
                f"| {100 * raw.win_share:.1f} ±{margins[0]:.1f} "
                f"| {100 * raw.adjusted.win_share:.1f} ±{margins[1]:.1f} "
                f"| {(margins[0] / margins[1]) ** 2:.1f} | {plain:.2f} | {cost:.0f} |",
                flush=True,
            )


def coverage(matches=300, deals=20):
    true, rules = evaluate("medium", "hard", games=2_000_000, seed=SEED + 1), Rules()
    pairing = Pairing(BlackBox("medium"), load("hard"), 2 * matches * deals)
    with play_pairings([pairing], rules, SEED, values=shipped_values(rules)) as (rounds,):
        shares = np.concatenate([each.deal_shares(adjusted=True) for each in rounds])
    covered = 0
    for match in shares.reshape(matches, deals):
        (mean := AdjustedMean()).add(match)
        covered += mean.interval()[0] <= true.win_share <= mean.interval()[1]
    print(f"{true}\n{covered} of {matches} held it; their mean was {shares.mean():.2%}.")


def losses(against="master"):
    print("| Players | Player | Win share | Loss per ask | Asks rated |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "games.jsonl")
        for players, rated in ((2, 1000), (4, 400)):
            for name in ("random", "medium", "hard", "master"):
                evaluate(name, against, Rules(players), 6000, SEED, record=path)
                figures = analyse(path, name, [], rated_games=rated)[0].players[0].figures
                share, loss = figures["win_share"], figures["loss_per_ask"]
                print(
                    f"| {players} | `{name}` | {100 * share.value:.1f} "
                    f"±{50 * (share.high - share.low):.1f} | {100 * loss.value:.2f} "
                    f"±{50 * (loss.high - loss.low):.2f} | {loss.count:,} |",
                    flush=True,
                )


def exact(positions=40):
    from ship_masters import finish_run, trainer_of

    from gofish_train.export.actor import trace_critic

    config, folder = finish_run("small_3x4")
    critic = ValueNetwork(trace_critic(trainer_of(config, folder).model.policy))
    # Greedy, which it nearly is, since the games of a policy that samples are too many to list.
    judges = {"playouts": (None, load("hard")), "critic": (critic, load(folder, play="greedy"))}
    rng, errors = np.random.default_rng(SEED), {name: [] for name in judges}
    while len(errors["critic"]) < positions:
        game = Game(config.rules, seed=int(rng.integers(2**32)))
        for _ in range(rng.integers(4)):
            if not game.over:
                game.step(int(rng.choice(game.legal_actions())))
        if len(legal := game.legal_actions()) > 1:
            view = game.view(game.mover)
            for name, (values, policy) in judges.items():
                estimate = action_values(view, rng, 4096, values=values)
                errors[name].append(
                    abs(estimate[legal] - exact_action_values(view, game.actions, policy)[legal])
                )
    for name, found in errors.items():
        points = 100 * np.concatenate(found)
        print(f"{name}: {len(points)} asks, off by {points.mean():.2f}, at most {points.max():.2f}")


if __name__ == "__main__":
    studies = {study.__name__: study for study in (factors, coverage, losses, exact)}
    studies[sys.argv[1]](*sys.argv[2:])
