"""The JAX engine under the wrappers of Pgx, gymnax and JaxMARL, and under trainers."""

import re
import subprocess
import sys
from pathlib import Path

import gymnax.wrappers
import jax
import jax.numpy as jnp
import jax_ppo
import numpy as np
import pytest
import rejax
from gymnax.experimental import RolloutWrapper
from jaxmarl.wrappers import baselines
from pgx.experimental import act_randomly, auto_reset

from gofish_agents import evaluate
from gofish_agents.jax import SingleSeat, as_gymnax, make
from gofish_env import TASKS, Refusal, Rules
from gofish_env.jax import GoFish, as_jaxmarl

EXAMPLE, SMALL = Path(jax_ppo.__file__), Rules(3, ranks=4, hand_size=3)
KEYS = np.arange(600, dtype=np.uint32).reshape(300, 2)


@pytest.fixture
def quick_compiles():
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


def scanned(step, start):
    return jax.tree.map(np.array, jax.jit(lambda: jax.lax.scan(step, start(KEYS[0]), KEYS)[1])())


def test_pgxs_autoreset_goes_on_from_game_to_game(quick_compiles):
    env = GoFish(SMALL)

    def step(state, key):
        action = act_randomly(key, state.legal_action_mask[None])[0]
        return 2 * (auto_reset(env.step, env.init)(state, action, key),)

    states = scanned(step, env.init)
    assert (env.id, env.version) == ("go_fish", "v0")
    assert env.observation_shape == states.observation.shape[1:]
    assert states.terminated.sum() > 10
    assert (states.terminated == (states.game.table.asks == 0)).all()
    assert states.rewards[states.terminated].any()
    assert not states.rewards[~states.terminated].any()


def test_gymnaxs_wrappers_log_a_task_that_is_played_without_masks(quick_compiles):
    task, wrappers = as_gymnax(make("GoFishMemoryEasy-v1", "books")), gymnax.wrappers
    env = wrappers.LogWrapper(wrappers.FlattenObservationWrapper(task))
    params = env.default_params

    def step(state, key):
        action = env.action_space(params).sample(key)
        seen, after, reward, terminated, _, info = env.step(key, state, action, params)
        was_illegal = state.env_state.to_move & ~state.env_state.legal_action_mask[action]
        return after, (seen, reward, terminated, info, was_illegal)

    seen, rewards, ended, info, was_illegal = scanned(step, lambda key: env.reset(key, params)[1])
    assert env.observation_space(params).contains(seen)
    end = ended.argmax()
    assert info["returned_episode_lengths"][end] == end + 1 > 40
    assert info["returned_episode_returns"][end] == pytest.approx(rewards[: end + 1].sum())
    assert (was_illegal == (info["replaced_by"] >= 0)).all()
    assert (info["action_mask"][~info["to_move"]].sum(axis=1) == 1).all()
    assert ((info["final_observation"] != seen).any(axis=1) == ended).all()
    rollout = jax.eval_shape(RolloutWrapper(env=task, num_env_steps=3).batch_rollout, KEYS, None)
    assert rollout[0].shape == (300, *seen[:3].shape)
    assert wrappers.GymnaxToGymWrapper(task).action_space.n == 26


def test_an_observation_can_hold_its_mask():
    env = as_gymnax(SingleSeat(GoFish(SMALL)), masked=lambda *both: both)
    seen, state = jax.eval_shape(env.reset, KEYS[0])
    spaces = env.observation_space().spaces
    assert [each.shape for each in seen] == [spaces[name].shape for name in ("obs", "action_mask")]
    assert jax.eval_shape(env.step, KEYS[0], state, 0)[0] == seen
    with pytest.raises(Refusal, match="no parameters"):
        env.reset(KEYS[0], gymnax.EnvParams(5))


def test_rejaxs_ppo_learns_without_masks():
    seat = SingleSeat(GoFish(SMALL, "belief", "books"), "random", "random", every_ask=True)
    settings = {
        "total_timesteps": 2**18,
        "eval_freq": 2**18,
        "num_epochs": 2,
        "learning_rate": 3e-3,
    }
    trainer = rejax.PPO.create(env=as_gymnax(seat, values=5), **settings)
    lengths, (before, after) = jax.jit(trainer.train)(KEYS[0])[1]
    assert after.mean() > before.mean() + 0.4
    assert lengths.mean() > 8


def test_jaxmarls_wrappers_play_each_seat(quick_compiles):
    game = GoFish(SMALL, every_ask=True)
    env = baselines.LogWrapper(as_jaxmarl(game))

    def step(state, key):
        masks = env.get_legal_moves(state.env_state)
        actions = {agent: act_randomly(key, masks[agent][None]) for agent in env.agents}
        # agent_2 ignores its mask.
        seen, after, rewards, dones, info = env.step(key, state, actions | {"agent_2": 0})
        finals = game.final_observation(after.env_state, 1)
        stacked = map(env.stack_agent_values, (masks, seen, rewards))
        return after, (*stacked, dones["__all__"], info, state.env_state.current_player, finals)

    masks, seen, rewards, ended, info, movers, finals = scanned(step, lambda key: env.reset(key)[1])
    waits, seen = np.arange(3) != movers[:, None], game.encoding.decode(seen)
    assert (masks[waits] == np.eye(8)[0]).all()
    assert (seen["to_move"][:-1, :, 0] == ~waits[1:]).all()
    assert (seen["ask_seat"][~ended, :, 0, 0] == ~waits[~ended]).all()
    assert ended.sum() > 10
    assert (game.encoding.decode(finals)["books"][ended].sum(axis=(1, 2)) == 4).all()
    assert (info["returned_episode_returns"][ended] == rewards[ended]).all()
    assert ((info["replaced_by"] >= 0) == ~waits & ~masks[:, :, 0] & (np.arange(3) == 2)).all()

    manager = baselines.CTRolloutManager(as_jaxmarl(game), 5)
    seen, state = jax.eval_shape(manager.batch_reset, KEYS[0])
    jax.eval_shape(manager.batch_step, KEYS[0], state, dict.fromkeys(env.agents, np.zeros(5, int)))
    shape = env.observation_space("agent_0").shape
    assert seen["agent_0"].shape == (5, shape[0] + 3)
    assert jnp.zeros((1, shape)).shape == (1, *shape)  # as its Hanabi trainers do


def test_jaxmarl_can_forfeit_and_start_from_a_given_state(quick_compiles):
    env = as_jaxmarl(GoFish(SMALL), on_illegal="lose")
    state, given = (env.reset(key)[1] for key in KEYS[:2])
    actions = dict.fromkeys(env.agents, state.legal_action_mask.argmin())
    _, state, rewards, dones, _ = env.step(KEYS[2], state, actions, given)
    assert (rewards["agent_0"], dones["agent_1"]) == (-1, True)
    assert (state.game.deck == given.game.deck).all()


def test_neither_library_is_imported():
    code = """
import sys, jax
from gofish_agents.jax import as_gymnax, make
from gofish_env.jax import GoFish, as_jaxmarl
assert as_gymnax(make("GoFishPlay2-v0"), masked=print).observation_space().spaces["obs"].shape
assert 0 <= as_jaxmarl(GoFish()).action_space("agent_0").sample(jax.random.key(0)) < 13
assert not {"gymnax", "jaxmarl"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("kind", "task"),
    [(jax_ppo.AgainstOpponents, "GoFishMemoryEasy-v1"), (jax_ppo.SelfPlay, "GoFishPlay2-v0")],
)
def test_the_example_learns_from_the_probabilities_that_it_played(
    kind, task, quick_compiles, monkeypatch
):
    monkeypatch.setattr(jax_ppo, "GAMES", 4)
    monkeypatch.setattr(jax_ppo, "STEPS", 200)
    table = kind(TASKS[task])
    agent = jax_ppo.Agent(table.encoding)

    @jax.jit
    def play_and_replay(key):
        params, start = jax_ppo.begin(table, agent, key)
        params = jax.tree.map(lambda each: 0.3 * jax.random.normal(key, each.shape), params)
        turns, actions, played, _, _ = jax_ppo.roll_out(table, agent, params, start, key)[1]
        replayed = jax_ppo.replay(agent, params, start[2], turns)[0]
        # From the first step of a later game, with a memory that must not matter.
        later = jax.tree.map(lambda each: jnp.roll(each, -turns.done[:, 0].argmax(), 0), turns)
        fresh, stale = (jax_ppo.replay(agent, params, start[2] + m, later)[1] for m in (0, 1))
        return turns.done, played, jax_ppo.of_actions(replayed, actions), fresh[:, 0], stale[:, 0]

    done, played, replayed, fresh, stale = play_and_replay(KEYS[0])
    assert done.any(axis=0).all()
    np.testing.assert_allclose(replayed, played, atol=1e-4)
    np.testing.assert_equal(np.array(fresh), np.array(stale))


def run_python(*arguments, cwd):
    command = [sys.executable, *map(str, arguments)]
    ended = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=900)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


def test_the_example_learns_and_scores_alike_on_both_engines(tmp_path):
    printed = run_python(EXAMPLE, "--steps", 150_000, "--seeds", 2, "--games", 3000, cwd=tmp_path)
    in_jax = [float(each) / 100 for each in re.findall(r"([\d.]+)% ±", printed)]
    files, rules = sorted(tmp_path.glob("*.onnx")), TASKS["GoFishMemoryEasy-v1"].rules
    here = [evaluate(each, "hard", rules, games=4000).win_share for each in files]
    assert in_jax == pytest.approx(here, abs=0.03)
    assert min(here) > 0.15  # `random` has 0.05
    assert here[0] != here[1]
