"""The single-seat form, against the arena."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from gofish_agents import evaluate, from_function
from gofish_agents.jax import SingleSeat, make
from gofish_env import TASKS, Refusal, Rules
from gofish_env.jax import GoFish

pytestmark = pytest.mark.slow

SMALL = Rules(players=3, ranks=5, hand_size=3)


def played(env, step, games, steps):
    """[step, game] of each field, for the last legal ask."""

    def one_game(key):
        def advance(state, key):
            last = env.num_actions - 1 - state.legal_action_mask[::-1].argmax()
            state = step(state, last, key)
            return state, state._replace(game=state.game.table.books)

        first, *keys = jax.random.split(key, steps + 1)
        return jax.lax.scan(advance, env.init(first), jnp.stack(keys))[1]

    states = jax.jit(jax.vmap(one_game, out_axes=1))(jax.random.split(jax.random.key(0), games))
    return jax.tree.map(np.array, states)


def test_it_scores_as_the_arena_does_and_pays_every_book_once():
    env = SingleSeat(GoFish(SMALL, "hand", "books"), "medium")
    states = played(env, env.step, 3000, 24)
    assert states.terminated[-1].all()
    last_legal = from_function(lambda _, masks: masks.shape[1] - 1 - masks[:, ::-1].argmax(axis=1))
    wanted = evaluate(last_legal, "medium", SMALL, 60_000).win_share
    assert states.win_share.sum(axis=0).mean() == pytest.approx(wanted, abs=0.02)
    books = states.game[-1, np.arange(3000), states.seat[-1]]
    assert states.reward.sum(axis=0) == pytest.approx((3 * books - 5) / 2, abs=1e-5)
    assert np.bincount(states.seat[0]) == pytest.approx([1000] * 3, abs=100)


def test_an_autoreset_goes_on_against_an_opponent_of_your_own():
    rules = dataclasses.replace(SMALL, max_asks=14)
    env = SingleSeat(GoFish(rules, "since_last"), lambda view: jnp.full(10, -jnp.inf))
    states = played(env, env.step_and_reset, 20, 60)
    assert (states.terminated | states.truncated).sum(axis=0).min() > 3
    assert states.terminated.any()
    assert states.reward == pytest.approx((3 * states.win_share - 1) / 2 * states.terminated)
    held = np.tile(env.encoding.decode(states.observation)["hand"] > 0, 2)
    assert states.legal_action_mask.any(axis=2).all()
    assert not (states.legal_action_mask & ~held).any()
    assert states.game.sum(axis=2).max() < 5


def test_equal_players_win_par_although_some_seats_get_no_move():
    rules = Rules(players=4, ranks=5, suits=2, hand_size=2, ends="first_out_or_empty_pond")
    env = SingleSeat(GoFish(rules, "hand"), lambda _: 1e3 * jnp.arange(rules.num_actions))
    states = played(env, env.step_and_reset, 2000, 12)
    ends = states.terminated.cumsum(axis=0)
    second, shares = (ends == 1).argmax(axis=0), states.win_share[states.terminated & (ends == 2)]
    assert len(shares) == 2000
    assert abs(shares.mean() - rules.par) < 4 * shares.std() / 2000**0.5
    seats = np.bincount(states.seat[second, np.arange(2000)])
    assert seats / 2000 == pytest.approx([rules.par] * rules.players, abs=0.035)
    assert states.terminated[1:][states.unplayed[:-1]].all()
    won = (rules.players * states.win_share - 1) / (rules.players - 1)
    assert states.reward == pytest.approx(won * states.terminated, abs=1e-6)


def test_it_makes_the_tasks_of_one_game():
    *tasks, series = TASKS.values()
    for task in tasks:
        encoding = make(task.id).encoding
        assert (encoding.rules, encoding.name) == (task.rules, task.observation)
        assert encoding.history_length == task.history_length
    for call, reason in [
        (lambda: make(series.id), "a series of games"),
        (lambda: SingleSeat(GoFish(), "expert"), "no JAX policy named"),
        (
            lambda: SingleSeat(GoFish(), lambda view: view.hand[1:]).init(jax.random.key(0)),
            "13 logits",
        ),
    ]:
        with pytest.raises(Refusal, match=reason):
            call()
