"""The bots' turns in a batch, chosen and played in one pass over the games.

It plays exactly the asks that `Bot.act_batch` would, without copying a view for each: a score is
still given only the public state and the mover's hand.
"""

from gofish_agents.action_selection import pick_best
from gofish_agents.bots.scores import score_asks
from gofish_env.engine import play, rewards
from gofish_env.engine.jit import kernel
from gofish_env.engine.loops import fetch_ahead, fetch_log_ahead, next_mover, play_and_earn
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
