"""The bots' turns in a batch, chosen and played in one pass over the games.

It plays exactly the asks that `Bot.act_batch` would, without copying a view for each: a score is
still given only the public table and the mover's hand.
"""

from __future__ import annotations

import numpy as np

from gofish_agents.bots.policies import Bot
from gofish_agents.bots.scores import score_asks
from gofish_agents.choice import pick_best
from gofish_env import GameBatch
from gofish_env.engine import play, rewards
from gofish_env.engine.jit import kernel
from gofish_env.engine.state import Array
from gofish_env.engine.threads import run_split
from gofish_env.policy import take_turns, take_turns_from_views


@kernel
def choose_and_ask(
    records: Array,
    logs: Array,
    reward: int,
    style: int,
    weights: Array,
    earned: Array,
    games: Array,
    uniforms: Array,
    score_rows: Array,
    paid_rows: Array,
) -> None:
    # Scratch comes as a row a game so that each thread's slice has its own; one row is enough.
    scores, paid = score_rows[0], paid_rows[0]
    for row in range(len(games)):
        slot = games[row]
        game = records[slot]
        score_asks(game.table, game.hands[game.table.mover], style, weights, scores)
        play.ask(game, logs[slot], pick_best(scores, uniforms[row]))
        rewards.pay(game, reward, paid)
        for seat in range(len(paid)):
            earned[slot, seat] += paid[seat]


@take_turns.register
def _(bot: Bot, batch: GameBatch, games: Array, earned: Array, rng: np.random.Generator) -> None:
    if getattr(bot.act_batch, "__func__", None) is not Bot.act_batch:
        take_turns_from_views(bot, batch, games, earned, rng)
        return
    store, rules, count = batch._store, batch.rules, len(games)
    store.make_room_for_step()
    shared = (store.records, store.logs, batch._reward, bot.style, bot.weights(rules), earned)
    scratch = np.empty((count, rules.num_actions)), np.empty((count, rules.players), np.float32)
    run_split(choose_and_ask, batch._threads, shared, games, rng.random(count), *scratch)
