"""The bots' turns in a batch, chosen and played in one pass over the games.

It plays exactly the asks that `Bot.act_batch` would, without copying a view for each: a score is
still given only the public state and the mover's hand.
"""

from __future__ import annotations

import numpy as np

from gofish_agents.action_selection import pick_best
from gofish_agents.bots.scores import score_asks
from gofish_env import Rules
from gofish_env.engine import play, rewards
from gofish_env.engine.jit import kernel
from gofish_env.engine.loops import fetch_ahead, fetch_log_ahead, next_mover, play_and_earn
from gofish_env.engine.store import Store
from gofish_env.engine.threads import run_split
from gofish_env.kernel_api import SingleGameAsker, Turns
from gofish_env.utils.arrays import Array


@kernel
def choose_and_ask(
    states: Array,
    logs: Array,
    reward: int,
    style: int,
    weights: Array,
    earned: Array,
    movers: Array,
    games: Array,
    uniforms: Array,
    score_rows: Array,
    paid_rows: Array,
) -> None:
    # Scratch comes as a row a game so that each thread's slice has its own; one row is enough.
    scores, paid = score_rows[0], paid_rows[0]
    for row in range(len(games)):
        slot = games[row]
        game = fetch_ahead(states, games, row)
        fetch_log_ahead(states, logs, games, row)
        score_asks(game.public, game.hands[game.public.mover], style, weights, scores)
        play.ask(game, logs[slot], pick_best(scores, uniforms[row]))
        rewards.pay(game, reward, paid)
        movers[slot] = next_mover(game)
        for seat in range(len(paid)):
            earned[slot, seat] += paid[seat]


def play_in_place(turns: Turns, style: int, weights: Array, rng: np.random.Generator) -> None:
    store, rules, count = turns.store, turns.store.rules, len(turns.games)
    shared = (store.states, store.logs, turns.reward, style, weights, turns.earned, turns.movers)
    scratch = np.empty((count, rules.num_actions)), np.empty((count, rules.players), np.float32)
    rows = turns.games, rng.random(count), *scratch
    run_split(choose_and_ask, turns.threads, shared, *rows, row_cost=2)


@kernel
def choose_and_ask_first(
    states: Array,
    logs: Array,
    reward: int,
    style: int,
    weights: Array,
    uniform: float,
    scores: Array,
    tally: Array,
) -> int:
    game = states[0]
    score_asks(game.public, game.hands[game.public.mover], style, weights, scores)
    return play_and_earn(game, logs[0], pick_best(scores, uniform), reward, tally)


def single_game_asker(style: int, weights: Array, rules: Rules) -> SingleGameAsker:
    scores = np.empty(rules.num_actions)

    def ask(store: Store, reward: int, tally: Array, rng: np.random.Generator) -> int:
        return choose_and_ask_first(
            store.states, store.logs, reward, style, weights, rng.random(), scores, tally
        )

    return ask
