"""Fits the networks that take luck out: python scripts/fit_values.py [TABLE...]

A master's critic expects every seat to play as it does, and misjudges weaker players. So it is
trained on, by TD(lambda), in games whose seats are drawn from players of every strength.
"""

import sys

import numpy as np
import torch
from ship_masters import NETWORKS, TABLES, finish_run, trainer_of

from gofish_agents import from_function, load
from gofish_agents.values.value_functions import critic_inputs
from gofish_env import GameBatch
from gofish_env.rewards import win_rewards
from gofish_env.utils.files import write_atomically
from gofish_train.export.actor import trace_critic

# A small language model plays so: it copies the first ask that it is offered.
STUBBORN = from_function(lambda observations, masks: masks.argmax(axis=1), "hand")
PLAYERS = (STUBBORN, "random", "easy", "medium", "tips", "hard", "hard", "expert", "master")
ROUNDS = {2: 150, 3: 50, 4: 30}
GAMES, MINIBATCH, LEARNING_RATE, LAMBDA, SEED = 512, 1024, 0.002, 0.7, 11


def play_round(rules, policies, rng):
    """The ended games, and for each step: its games, their seats from the mover's on, and what the
    critic sees of them."""
    batch = GameBatch(rules, GAMES, int(rng.integers(2**63)), observation="belief", autoreset=False)
    lineups, steps = rng.integers(len(policies), size=(GAMES, rules.players)), []
    while len(games := np.flatnonzero(~batch.over & (batch.asks < 200))):
        seats, seen = (each[games] for each in critic_inputs(batch))
        steps.append((games, seats, torch.from_numpy(seen)))
        actions, places = np.empty(len(games), np.int64), lineups[games, seats[:, 0]]
        for place in np.unique(places):
            rows = places == place
            actions[rows] = policies[place].act_batch(batch.views(games[rows]), rng)
        batch.step(actions, games)
    return batch, steps


@torch.no_grad()
def returns_of(batch, steps, critic):
    """For each step, from the last: [game, seat from the mover's on]."""
    ahead = win_rewards(batch.win_shares(), batch.rules.players)
    for games, seats, seen in reversed(steps):
        places = games[:, np.newaxis], seats
        yield torch.tensor(ahead[places], dtype=torch.float32)
        ahead[places] = LAMBDA * ahead[places] + (1 - LAMBDA) * critic.predict_values(seen).numpy()


def fit(critic, rules):
    rng, policies = np.random.default_rng(SEED), list(map(load, PLAYERS))
    optimizer, rounds = torch.optim.Adam(critic.parameters(), fused=True), ROUNDS[rules.players]
    for done in range(rounds):
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - done / rounds)
        batch, steps = play_round(rules, policies, rng)
        wanted = torch.cat(list(returns_of(batch, steps, critic))[::-1])
        seen = torch.cat([step[2] for step in steps])
        for rows in torch.from_numpy(rng.permutation(len(seen))).split(MINIBATCH):
            optimizer.zero_grad()
            torch.nn.functional.mse_loss(critic.predict_values(seen[rows]), wanted[rows]).backward()
            optimizer.step()


if __name__ == "__main__":
    torch.set_num_threads(1)
    for table in sys.argv[1:] or TABLES:
        learner = trainer_of(*finish_run(table))
        fit(learner.model.policy, learner.config.rules)
        write_atomically(NETWORKS / f"values/{table}.onnx", trace_critic(learner.model.policy))
