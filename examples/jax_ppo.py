"""PPO that compiles into one program, games and opponent included, in the style of PureJaxRL.

It needs the `flax` extra. Several seeds train at once, under `vmap`. Each is scored in JAX, saved
as a policy file, and scored again on the main engine.
"""

import argparse
import logging
import time
from pathlib import Path

import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
from jax2onnx import to_onnx

import gofish_agents
from gofish_agents.jax import make

ENV = make("GoFishPlay2-v0", reward="books")
GAMES, STEPS, MINIBATCHES, WIDTH = 256, 32, 8, 32
LEARNING_RATE, GAE_LAMBDA, CLIP, ENTROPY, VALUE_WEIGHT = 0.012, 0.7, 0.2, 0.03, 5.0
REWARD_SCALE = ENV.rules.ranks**-0.5  # a game of books is then worth about as much as a win


class Agent(nn.Module):
    """The same weights read every rank, and a summary of the game decides how each is scored."""

    @nn.compact
    def __call__(self, observations):
        seen = ENV.encoding.decode(observations)
        held = [jnp.clip(4 * seen["hand"][:, None] - cards, 0, 1) for cards in range(3)]
        secret = [each * (seen["known"][:, :1] == 0) for each in held]  # the table has not heard
        fields = [*held, *secret, 4 * seen["known"], seen["could"], seen["recency"], seen["chance"]]
        ranks = nn.relu(nn.Dense(WIDTH)(2 * jnp.concatenate(fields, axis=1).swapaxes(1, 2)))
        pond = ENV.rules.deck_size * seen["pond_size"]
        # Each miss draws a card, so the pond's parity says who moves when it runs dry.
        timing = [jnp.cos(jnp.pi * pond) * 8 / (4 + pond), jnp.clip(pond / 4, 0, 1), pond / 13 - 1]
        overall = [*timing, 6 * seen["hand_sizes"] - 1, seen["books"].sum(axis=2) / 3]
        summary = jnp.concatenate([2 * ranks.mean(axis=1), *overall], axis=1)
        summary = nn.relu(nn.Dense(2 * WIDTH)(summary))
        weights = nn.Dense(WIDTH, kernel_init=nn.initializers.zeros)(summary)
        return (ranks * weights[:, None]).sum(axis=2) / 4, nn.Dense(1)(summary)[:, 0]


def judge(params, observations, masks):
    logits, values = Agent().apply(params, observations)
    return jax.nn.log_softmax(jnp.where(masks, logits, -1e9)), values


def loss(params, batch, entropy_weight):
    observations, masks, actions, old_log_probs, returns, gains = batch
    log_probs, values = judge(params, observations, masks)
    ratio = jnp.exp((log_probs * jax.nn.one_hot(actions, ENV.num_actions)).sum(1) - old_log_probs)
    gains = (gains - gains.mean()) / (gains.std() + 1e-8)
    clipped = jnp.minimum(ratio * gains, ratio.clip(1 - CLIP, 1 + CLIP) * gains).mean()
    entropy = -(jnp.exp(log_probs) * log_probs).sum(axis=1).mean()
    return VALUE_WEIGHT * jnp.square(values - returns).mean() - clipped - entropy_weight * entropy


def train(key, updates):
    rate = optax.linear_schedule(LEARNING_RATE, 0, updates * MINIBATCHES)
    optimizer = optax.chain(optax.clip_by_global_norm(0.5), optax.adam(rate, eps=1e-5))

    def update(carry, number):
        learner, games = carry
        for_play, for_order = jax.random.split(jax.random.fold_in(for_updates, number))

        def play(games, key):
            keys, seen = (
                jax.random.split(key, GAMES + 1),
                (games.observation, games.legal_action_mask),
            )
            log_probs, values = judge(learner[0], *seen)
            actions = jax.random.categorical(keys[0], log_probs)
            games = jax.vmap(ENV.step_and_reset)(games, actions, keys[1:])
            outcome = values, REWARD_SCALE * games.reward, games.terminated | games.truncated
            return games, ((*seen, actions, log_probs[jnp.arange(GAMES), actions]), outcome)

        def look_back(ahead, outcome):
            value, reward, done = outcome
            gain = reward + ~done * ahead - value
            return value + GAE_LAMBDA * gain, (value + gain, gain)

        def learn(learner, batch):
            gradients = jax.grad(loss)(learner[0], batch, ENTROPY * (1 - number / updates))
            changes, moments = optimizer.update(gradients, learner[1])
            return (optax.apply_updates(learner[0], changes), moments), None

        games, (asks, outcomes) = jax.lax.scan(play, games, jax.random.split(for_play, STEPS))
        last = Agent().apply(learner[0], games.observation)[1]
        targets = jax.lax.scan(look_back, last, outcomes, reverse=True)[1]
        order = jax.random.permutation(for_order, GAMES * STEPS).reshape(MINIBATCHES, -1)
        batches = [each.reshape(-1, *each.shape[2:])[order] for each in (*asks, *targets)]
        return (jax.lax.scan(learn, learner, batches)[0], games), None

    for_deals, for_weights, for_updates = jax.random.split(key, 3)
    games = jax.vmap(ENV.init)(jax.random.split(for_deals, GAMES))
    params = Agent().init(for_weights, games.observation)
    start = (params, optimizer.init(params)), games
    return jax.lax.scan(update, start, jnp.arange(updates))[0][0][0]


@jax.jit
def win_shares(params, keys):
    """Of one greedy game for each key."""

    def one_game(key):
        def ask(game):
            log_probs = judge(params, game.observation[None], game.legal_action_mask[None])[0][0]
            for_ties, for_replies = jax.random.split(jax.random.fold_in(key, game.game.table.asks))
            # Ties are broken at random, as a policy file breaks them.
            best = jnp.where(log_probs >= log_probs.max() - 1e-5, 0, -jnp.inf)
            return ENV.step(game, jax.random.categorical(for_ties, best), for_replies)

        first = ENV.init(jax.random.fold_in(key, 2**31))
        return jax.lax.while_loop(lambda g: ~(g.terminated | g.truncated), ask, first).win_share

    return jax.vmap(one_game)(keys)


def save(params, path):
    logging.getLogger("onnx_ir").setLevel(logging.ERROR)  # it warns of each unused shape
    model = to_onnx(lambda seen: Agent().apply(params, seen)[0], [("batch", ENV.encoding.size)])
    gofish_agents.save_onnx(model, path, rules=ENV.rules, observation=ENV.encoding.name)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2**22, help="asks that each seed trains on")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--games", type=int, default=20_000, help="games in each final score")
    parser.add_argument("--out", type=Path, default=".", help="the folder for jax-SEED.onnx")
    flags = parser.parse_args()
    flags.out.mkdir(parents=True, exist_ok=True)
    updates, start = -(-flags.steps // (GAMES * STEPS)), time.perf_counter()
    train_seeds = jax.jit(jax.vmap(lambda seed: train(jax.random.key(seed), updates)))
    trained = jax.block_until_ready(train_seeds(jnp.arange(flags.seeds)))
    print(f"Compiled and trained in {time.perf_counter() - start:.0f} s.")
    for seed in range(flags.seeds):
        params = jax.tree.map(lambda each, seed=seed: each[seed], trained)
        shares = win_shares(params, jax.random.split(jax.random.key(2026), flags.games))
        print(f"In JAX: {shares.mean():.1%} ±{196 * shares.std() / flags.games**0.5:.1f}")
        save(params, path := flags.out / f"jax-{seed}.onnx")
        print(gofish_agents.evaluate(path, "hard", games=flags.games, seed=2026))
