"""`SingleSeat` beside its Gymnasium twin, ask by ask.

The twin is given the JAX side's decks, seats and opponents. Both then choose every random ask with
the same fixed number, each by its own bots and networks.
"""

from types import SimpleNamespace

import gymnasium
import jax
import jax.extend
import numpy as np
import pytest

from gofish_agents import Mixture
from gofish_agents.jax import SingleSeat, make
from gofish_env import TASKS, Rules
from gofish_env.jax import GoFish, arrays
from playing import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:.*(illegal ask|out of date)")]

UNIFORM = 0.3819


@pytest.fixture(autouse=True)
def fixed_draws(monkeypatch):
    draw = arrays.draw
    monkeypatch.setattr(arrays, "draw", lambda logits, legal, _: draw(logits, legal, UNIFORM))


def play(env):
    """The actions, of which one in ten ignores the mask, and [step] of each field of the state."""
    rng, is_task = np.random.default_rng(0), env.rules.ranks == 13
    length = (450 if env.every_ask else 150) * env.series if is_task else 1200
    likes, careless = rng.random((length, env.num_actions), np.float32), rng.random(length) < 0.1

    def step(state, given):
        action = (given[0] * (state.legal_action_mask | given[1]).astype("float32")).argmax()
        after = env.step_and_reset(state, action, given[2])
        return after, (action, state, env.final_observation(after))

    def run(key):
        keys = jax.random.split(key, length)
        if not is_task:
            return jax.lax.scan(step, env.init(key), (likes, careless, keys))[1]
        steps = jax.lax.scan(step, finished(env, key), (likes, careless, keys))[1]
        return jax.tree.map(lambda each: each[1:], steps)

    with jax.numpy_dtype_promotion("strict"), jax.numpy_rank_promotion("raise"):
        traced = jax.jit(run).trace(key := jax.random.key(0))
    assert has_loop(traced.jaxpr) != env.every_ask
    return jax.tree.map(np.array, traced.lower().compile()(key))


def finished(env, key):
    """An episode for the first step to replace, which saves the tasks compiling `init` too."""
    state = jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), jax.eval_shape(env.init, key))
    state.game.table.status[()], state.games_played[()] = 1, env.series - 1
    return state


def has_loop(jaxpr):
    return any(
        each.primitive.name == "while"
        or any(map(has_loop, jax.extend.core.jaxprs_in_params(each.params)))
        for each in jaxpr.eqns
    )


def follow(twin, states):
    ours = twin.unwrapped._seat_batch
    starts = (np.arange(len(states.seat)) == 0) | states.terminated | states.truncated
    decks = iter(states.game.deck[starts | (np.diff(states.games_played, prepend=0) > 0)])
    seats, opponents = iter(states.seat[starts]), iter(states.opponents[starts])
    twin.reset(seed=0)
    ours.batch._deal = lambda games: ours.batch.reset(games, decks=next(decks))
    ours._seating_rng = ours._policy_rng = SimpleNamespace(
        random=lambda count: np.full(count, UNIFORM),
        integers=lambda *_, size: next(seats),
        choice=lambda _, shape, p: next(opponents)[: shape[1]],
    )
    return twin.reset()


def compare(env, name, **settings):
    actions, states, finals = play(env)
    twin = gymnasium.make_vec(f"gofish_env:{name}", 1, autoreset_mode="SameStep", **settings)
    seen, info = follow(twin, states)
    for step in range(len(actions) - 1):
        assert abs(seen[0] - states.observation[step]).max() < 1e-6, step
        assert (info["action_mask"][0] == states.legal_action_mask[step]).all()
        assert info["seat"] == states.seat[step]
        assert twin.unwrapped._seat_batch.to_move == states.to_move[step]
        seen, reward, terminated, truncated, info = twin.step(actions[step : step + 1])
        assert (terminated, truncated) == (states.terminated[step + 1], states.truncated[step + 1])
        assert abs(reward - states.reward[step + 1]) < 1e-6
        assert info.get("replaced_by", -1) == states.replaced_by[step + 1]
        share = info.get("final_info", {}).get("win_share", 0)
        assert abs(share - states.win_share[step + 1]) < 1e-6
        assert abs(info.get("final_obs", seen)[0] - finals[step]).max() < 1e-6
    return states


@pytest.mark.parametrize("task", TASKS)
def test_task_is_its_twin(task):
    states = compare(make(task), task)
    assert states.terminated.sum() >= 2
    assert (states.replaced_by >= 0).any()


@pytest.mark.parametrize("every_ask", [False, True])
def test_series_with_forfeits_stalls_and_games_that_end_unplayed(every_ask):
    rules = Rules(3, ranks=5, suits=2, hand_size=2, ends="first_out", max_asks=4)
    settings = {"observation": "hand", "reward": "books", "every_ask": every_ask}
    mixture = Mixture({"easy": 2, "tips": 1})
    env = SingleSeat(GoFish(rules, **settings), mixture, series=3)
    states = compare(env, "GoFish-v0", rules=rules, opponents=mixture, series=3, **settings)
    assert states.truncated.any()
    assert states.unplayed.any()
    assert (states.last[0].table.forfeiter >= 0).any()


def test_policy_file_in_a_mixture_is_drawn_for_its_share_of_games():
    rules = Rules(ranks=3, suits=3, hand_size=2)
    opponents = {str(ROOT / "tests/train/data/run_version_1/policy.onnx"): 3, "medium": 1}
    env = SingleSeat(GoFish(rules), opponents, every_ask=True)
    states = compare(env, "GoFish-v0", rules=rules, opponents=opponents, every_ask=True)
    assert states.opponents[states.terminated].mean() == pytest.approx(0.25, abs=0.06)
