"""Masked, recurrent PPO that compiles into one program, games and opponents included.

It needs the `flax` extra. It trains on any task of the benchmark, against the task's opponents or
by self-play, and several seeds at once under `vmap`. Each seed is scored in JAX, and saved as a
policy file for `gofish benchmark`.
"""

import argparse
import logging
import time
from functools import partial
from pathlib import Path
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax

from gofish_agents import save_onnx
from gofish_agents.jax import make
from gofish_env import TASKS, Encoding
from gofish_env.jax import GoFish, as_jaxmarl

GAMES, STEPS, MINIBATCHES, UNITS, WIDTH = 128, 64, 4, 24, 48
LEARNING_RATE, GAE_LAMBDA, CLIP, ENTROPY, VALUE_WEIGHT = 0.015, 0.4, 0.2, 0.02, 3.0


class Turn(NamedTuple):
    """What each learning seat sees now, and what the step before brought it."""

    observation: jax.Array
    mask: jax.Array
    to_move: jax.Array
    reward: jax.Array
    done: jax.Array


class AgainstOpponents:
    """One game with one learning seat."""

    def __init__(self, task):
        self.env = make(task.id, reward="books")
        self.encoding = self.env.encoding

    def reset(self, key):
        return self._turn(self.env.init(key))

    def step(self, state, actions, key):
        return self._turn(self.env.step_and_reset(state, actions[0], key))

    def _turn(self, state):
        done = state.terminated | state.truncated
        turn = Turn(state.observation, state.legal_action_mask, state.to_move, state.reward, done)
        return state, jax.tree.map(lambda each: each[None], turn)


class SelfPlay:
    """One game in which every seat learns, each from its own observations and rewards."""

    def __init__(self, task):
        game = GoFish(task.rules, task.observation, "books", task.history_length, task.every_ask)
        self.env, self.encoding = as_jaxmarl(game), game.encoding

    def reset(self, key):
        seen, state = self.env.reset(key)
        return self._turn(seen, state, dict.fromkeys(seen, 0.0), dict.fromkeys(seen, False))

    def step(self, state, actions, key):
        by_agent = dict(zip(self.env.agents, actions, strict=True))
        return self._turn(*self.env.step(key, state, by_agent)[:4])

    def _turn(self, seen, state, rewards, dones):
        parts = seen, self.env.get_avail_actions(state), rewards, dones
        seen, masks, *outcome = (jnp.array([part[a] for a in self.env.agents]) for part in parts)
        return state, Turn(seen, masks, jnp.arange(len(seen)) == state.current_player, *outcome)


def rank_inputs(encoding, observations):
    """[batch, rank, input]. An ask reaches only the rank that it named."""
    seen, ranks = encoding.decode(observations), encoding.rules.ranks
    by_rank = [2 * seen["hand"][:, None], seen["books"].sum(axis=1, keepdims=True)]
    by_rank += [2 * seen[name] for name in ("known", "could", "recency", "chance") if name in seen]
    overall = [6 * seen["hand_sizes"], 2 * seen["pond_size"]]
    overall += [seen[name] for name in ("over", "win_share") if name in seen]
    if "ask_seat" in seen:
        hidden, shown = seen["ask_draw"][..., :1], seen["ask_draw"][..., 1:]
        asks = [seen["ask_seat"], seen["ask_target"], 2 * seen["ask_passed"][..., None], shown]
        named = jnp.concatenate(asks, axis=2)[..., None] * seen["ask_rank"][:, :, None]
        by_rank.append(named.sum(axis=1))
        overall.append((seen["ask_seat"] * hidden).sum(axis=1))
    by_rank.append(jnp.concatenate(overall, axis=1)[..., None] * jnp.ones(ranks))
    return jnp.concatenate(by_rank, axis=1).swapaxes(1, 2)


class Agent(nn.Module):
    """Each rank has a GRU's state, and all ranks the same weights."""

    encoding: Encoding

    @nn.compact
    def __call__(self, observations, memory):
        inputs, zeros = rank_inputs(self.encoding, observations), nn.initializers.zeros
        new, keep, reset = jnp.split(nn.Dense(3 * UNITS)(inputs), 3, axis=2)
        new_too, keep_too, reset_too = jnp.split(nn.Dense(3 * UNITS)(memory / 2), 3, axis=2)
        new = nn.tanh(new + nn.sigmoid(reset + reset_too) * new_too)
        memory = new + nn.sigmoid(keep + keep_too + 2) * (memory - new)  # it starts by keeping

        both = jnp.concatenate([inputs, memory], axis=2)
        of_table = nn.Dense(WIDTH, kernel_init=zeros)(both.mean(axis=1, keepdims=True))
        ranks = nn.relu(nn.Dense(WIDTH)(both) + of_table)
        outputs = nn.Dense(self.encoding.rules.players, kernel_init=zeros)(ranks)
        logits = outputs[..., 1:].swapaxes(1, 2).reshape(-1, self.encoding.rules.num_actions)
        return logits, outputs[..., 0].mean(axis=1), memory

    def blank_memory(self, count):
        return jnp.zeros((count, self.encoding.rules.ranks, UNITS))


def judge(agent, params, memory, turn):
    """The next memory, and the log-probabilities and values. Playing and learning both call it."""
    memory = jnp.where(turn.done[:, None, None], 0, memory)
    logits, values, after = agent.apply(params, turn.observation, memory)
    if not agent.encoding.every_ask:  # the saved policy is then shown only its own turns
        after = jnp.where(turn.to_move[:, None, None], after, memory)
    return after, (jax.nn.log_softmax(jnp.where(turn.mask, logits, -1e9)), values)


def replay(agent, params, memory, turns):
    return jax.lax.scan(partial(judge, agent, params), memory, turns)[1]


def of_actions(log_probs, actions):
    return (log_probs * jax.nn.one_hot(actions, log_probs.shape[-1])).sum(axis=-1)


def all_seats(turns):
    """From [game, seat] to one axis."""
    return jax.tree.map(lambda each: each.reshape(-1, *each.shape[2:]), turns)


def roll_out(table, agent, params, start, key):
    """Where play stands after `STEPS`, and [step, seat of a game] of what happened."""

    def step(now, key):
        games, turn, memory = now
        keys = jax.random.split(key, GAMES + 1)
        memory, (log_probs, values) = judge(agent, params, memory, turn)
        actions = jax.random.categorical(keys[0], log_probs)
        games, after = jax.vmap(table.step)(games, actions.reshape(GAMES, -1), keys[1:])
        after = all_seats(after)
        return (games, after, memory), (
            turn,
            actions,
            of_actions(log_probs, actions),
            values,
            after,
        )

    return jax.lax.scan(step, start, jax.random.split(key, STEPS))


def look_back(scale, ahead, step):
    """GAE, in which lambda applies only at the seat's own asks. A stall counts as an end."""
    turn, value, after = step
    gain = scale * after.reward + ~after.done * ahead - value
    return value + jnp.where(turn.to_move, GAE_LAMBDA, 1) * gain, (value + gain, gain)


def loss(params, agent, memory, batch, entropy_weight):
    turns, actions, old_log_probs, returns, gains = batch
    log_probs, values = replay(agent, params, memory, turns)
    own = {"where": turns.to_move}
    ratio = jnp.exp(of_actions(log_probs, actions) - old_log_probs)
    gains = (gains - gains.mean(**own)) / (gains.std(**own) + 1e-8)
    clipped = jnp.minimum(ratio * gains, ratio.clip(1 - CLIP, 1 + CLIP) * gains).mean(**own)
    entropy = -(jnp.exp(log_probs) * log_probs).sum(axis=2).mean(**own)
    return VALUE_WEIGHT * jnp.square(values - returns).mean() - clipped - entropy_weight * entropy


def begin(table, agent, key):
    """The first weights, and where play stands."""
    keys = jax.random.split(key, GAMES + 1)
    games, turn = jax.vmap(table.reset)(keys[1:])
    memory = agent.blank_memory(len((turn := all_seats(turn)).done))
    return agent.init(keys[0], turn.observation, memory), (games, turn, memory)


def train(table, agent, budget, key):
    """The weights, and how many asks of its own they learned from, which is at most `budget`."""
    optimizer = optax.chain(optax.clip_by_global_norm(0.5), optax.contrib.muon(LEARNING_RATE))
    reward_scale = agent.encoding.rules.ranks**-0.5  # a game's books are then worth about a win

    def update(run):
        (params, moments), start, asks, key = run
        key, for_play, for_order = jax.random.split(key, 3)
        now, (turns, *chosen, values, afters) = roll_out(table, agent, params, start, for_play)
        last, left = judge(agent, params, now[2], now[1])[1][1], 1 - asks / budget
        steps = turns, values, afters
        targets = jax.lax.scan(partial(look_back, reward_scale), last, steps, reverse=True)[1]

        def learn(learner, seats):
            # Whole rollouts of some seats, replayed from the memory that they started with.
            batch = jax.tree.map(lambda each: each[:, seats], (turns, *chosen, *targets))
            gradients = jax.grad(loss)(learner[0], agent, start[2][seats], batch, ENTROPY * left)
            changes, moments = optimizer.update(gradients, learner[1], learner[0])
            return (optax.tree.add_scale(learner[0], left, changes), moments), None

        order = jax.random.permutation(for_order, len(last)).reshape(MINIBATCHES, -1)
        learner = jax.lax.scan(learn, (params, moments), order)[0]
        return learner, now, asks + turns.to_move.sum(), key

    for_start, for_updates = jax.random.split(key)
    params, start = begin(table, agent, for_start)
    run = (params, optimizer.init(params)), start, 0, for_updates
    run = jax.lax.while_loop(lambda run: run[2] + GAMES * STEPS <= budget, update, run)
    return run[0][0], run[2]


@partial(jax.jit, static_argnums=(0, 1))
def win_shares(task, agent, params, keys):
    """Of one greedy episode for each key, against those whom the task is scored against."""
    env = make(task.id, opponent=task.scored_against)

    def step(now):
        state, memory, key = now
        key, for_ties, for_game = jax.random.split(key, 3)
        logits, _, memory = agent.apply(params, state.observation[None], memory)
        logits = jnp.where(state.legal_action_mask, logits[0], -jnp.inf)
        # Ties are broken at random, as a policy file breaks them.
        best = jnp.where(logits >= logits.max() - 1e-5, 0, -jnp.inf)
        return env.step(state, jax.random.categorical(for_ties, best), for_game), memory, key

    def episode(key):
        for_deal, for_play = jax.random.split(key)
        now = env.init(for_deal), agent.blank_memory(1), for_play
        now = jax.lax.while_loop(lambda now: ~(now[0].terminated | now[0].truncated), step, now)
        return now[0].win_share

    return jax.lax.map(episode, keys, batch_size=100)


def save(task, agent, params, path):
    from jax2onnx import to_onnx  # slow to import

    logging.getLogger("onnx_ir").setLevel(logging.ERROR)  # it warns of each unused shape
    shapes = [("batch", agent.encoding.size), ("batch", task.rules.ranks, UNITS)]
    model = to_onnx(lambda *inputs: agent.apply(params, *inputs)[::2], shapes)
    save_onnx(model, path, task=task.id)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--task", choices=TASKS, default="GoFishMemoryEasy-v1")
    parser.add_argument("--self-play", action="store_true")
    parser.add_argument("--steps", type=int, help="its own asks; the default is the task's budget")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--games", type=int, default=20_000, help="episodes in each final score")
    parser.add_argument("--out", type=Path, default=".", help="the folder for jax-SEED.onnx")
    flags = parser.parse_args()
    if flags.steps is not None and flags.steps < GAMES * STEPS:
        parser.error(f"--steps must allow for one rollout, which has up to {GAMES * STEPS} asks")
    flags.out.mkdir(parents=True, exist_ok=True)
    task, started = TASKS[flags.task], time.perf_counter()
    table = (SelfPlay if flags.self_play else AgainstOpponents)(task)
    agent = Agent(table.encoding)
    train_seeds = jax.jit(jax.vmap(partial(train, table, agent, flags.steps or task.steps)))
    keys = jax.vmap(jax.random.key)(jnp.arange(flags.seeds))
    trained, asks = jax.block_until_ready(train_seeds(keys))
    print(f"Compiled and trained in {time.perf_counter() - started:.0f} s.")
    for seed in range(flags.seeds):
        params = jax.tree.map(lambda each, seed=seed: each[seed], trained)
        save(task, agent, params, path := flags.out / f"jax-{seed}.onnx")
        shares = win_shares(
            task, agent, params, jax.random.split(jax.random.key(2026), flags.games)
        )
        margin = 196 * shares.std() / flags.games**0.5
        print(f"{path}: {shares.mean():.1%} ±{margin:.1f} in JAX, after {asks[seed]:,} asks")
