"""`SharedNetwork` and its gradient, compiled, for a few observations at a time.

Torch passes over a whole minibatch's pairs for every operation, and they outgrow the processor's
cache. A block stays in it, so `backward` works the forward pass again rather than store it.
Arrays of pairs are [block * rank * opponent, width]. An input's last value is the 1 for the bias.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from gofish_env.engine.jit import kernel
from gofish_env.utils.arrays import Array
from gofish_train.networks.feature_kernels import Fields, read_features, read_hands
from gofish_train.networks.matrices import (
    add,
    add_product,
    dot,
    multiply,
    pass_where_active,
    put,
    rectify,
    spread,
    sum_groups,
)

_ZERO = np.float32(0)


class Plan(NamedTuple):
    players: int
    ranks: int
    fields: Fields
    critic_sees_hands: bool
    pool_scale: float
    score_scale: float


class Layers(NamedTuple):
    """Weights, or their gradients, as [input, output]. The last four have one for each exchange."""

    embed: Array
    summarise: Array
    weigh: Array
    with_hands: Array
    embed_hands: Array
    summarise_hands: Array
    value: Array
    from_overall: Array
    own: Array
    same_opponent: Array
    same_rank: Array


class Block(NamedTuple):
    """What the forward pass works out. [level] counts the exchanges that have been passed."""

    features: Array
    overall: Array
    pairs: Array  # [level]
    pooled: Array  # [level]: the pairs' scaled sum, the overall features, 1
    by_opponent: Array  # [level]
    by_rank: Array  # [level]
    added: Array  # [level]
    summary: Array
    weighed: Array  # the summary, the overall features, 1
    weights: Array
    hands: Array
    informed: Array
    informed_pool: Array
    critic: Array  # what the value is read from: the summary itself, if it sees no hands


class Spare(NamedTuple):
    """Scratch arrays, named for their rows."""

    scores: Array
    values: Array
    games: Array  # [2]
    summary: Array
    opponents: Array  # [2]
    ranks: Array  # [2]
    pairs: Array  # [3]


@kernel
def _learn(of_layer: Array, inputs: Array, gradient: Array) -> None:
    add_product(of_layer, inputs.T, gradient)


@kernel
def _read(plan: Plan, observations: Array, block: Block) -> None:
    """A block that runs past the last observation repeats it."""
    pairs = len(block.features) // len(block.overall)
    for game in range(len(block.overall)):
        seen = observations[min(game, len(observations) - 1)]
        read_features(plan.fields, seen, block.features[game * pairs :], block.overall[game])
        if plan.critic_sees_hands:
            read_hands(plan.fields, seen, block.hands[game * pairs :])


@kernel
def _pool(block: Block, spare: Spare, level: int, scale: float) -> None:
    sum_groups(spare.games[0], block.pairs[level], scale)
    put(block.pooled[level], 0, spare.games[0])
    put(block.pooled[level], block.weights.shape[1], block.overall)


@kernel
def _exchange(plan: Plan, layers: Layers, block: Block, spare: Spare, level: int) -> None:
    pairs, added, games = block.pairs[level], block.added[level], len(block.overall)
    multiply(added, pairs, layers.own[level])
    _pool(block, spare, level, games / len(pairs))
    multiply(spare.games[0], block.pooled[level], layers.from_overall[level])
    if plan.players == 2:
        spread(added, spare.games[0], 1.0)
    else:
        heard = spare.opponents[0]
        sum_groups(block.by_opponent[level].reshape(games, -1), pairs, 1 / plan.ranks)
        multiply(heard, block.by_opponent[level], layers.same_opponent[level])
        spread(heard, spare.games[0], 1.0)
        spread(added, heard.reshape(games, -1), 1.0)
        sum_groups(block.by_rank[level], pairs, 1 / (plan.players - 1))
        multiply(spare.ranks[0], block.by_rank[level], layers.same_rank[level])
        spread(added, spare.ranks[0], 1.0)
    rectify(added)
    add(block.pairs[level + 1], pairs, added)


@kernel
def _exchange_back(
    plan: Plan, back: Layers, block: Block, spare: Spare, level: int, out: Layers
) -> None:
    """`spare.pairs[0]` holds the gradient of the exchange's result, and then of its input."""
    of_pairs, of_mixed, games = spare.pairs[0], spare.pairs[1], len(block.overall)
    pass_where_active(of_pairs, block.added[level], of_mixed)
    _learn(out.own[level], block.pairs[level], of_mixed)
    add_product(of_pairs, of_mixed, back.own[level])
    if plan.players == 2:
        sum_groups(spare.games[0], of_mixed, 1.0)
    else:
        sum_groups(spare.opponents[0].reshape(games, -1), of_mixed, 1.0)
        sum_groups(spare.games[0], spare.opponents[0], 1.0)
        _learn(out.same_opponent[level], block.by_opponent[level], spare.opponents[0])
        multiply(spare.opponents[1], spare.opponents[0], back.same_opponent[level])
        spread(of_pairs, spare.opponents[1].reshape(games, -1), 1 / plan.ranks)
        sum_groups(spare.ranks[0], of_mixed, 1.0)
        _learn(out.same_rank[level], block.by_rank[level], spare.ranks[0])
        multiply(spare.ranks[1], spare.ranks[0], back.same_rank[level])
        spread(of_pairs, spare.ranks[1], 1 / (plan.players - 1))
    _learn(out.from_overall[level], block.pooled[level], spare.games[0])
    multiply(spare.games[1], spare.games[0], back.from_overall[level])
    spread(of_pairs, spare.games[1], games / len(of_pairs))


@kernel
def _inform_critic(plan: Plan, layers: Layers, block: Block, spare: Spare) -> None:
    multiply(block.informed, block.pairs[-1], layers.with_hands)
    add_product(block.informed, block.hands, layers.embed_hands)
    rectify(block.informed)
    sum_groups(spare.games[0], block.informed, plan.pool_scale)
    put(block.informed_pool, 0, spare.games[0])
    multiply(block.critic, block.informed_pool, layers.summarise_hands)
    add(block.critic, block.critic, block.summary)
    rectify(block.critic)


@kernel
def _inform_critic_back(plan: Plan, back: Layers, block: Block, spare: Spare, out: Layers) -> None:
    """Turns `spare.summary` from the critic's gradient into the summary's, and adds to the
    pairs' in `spare.pairs[0]`."""
    of_summary, of_informed = spare.summary, spare.pairs[1]
    pass_where_active(of_summary, block.critic, of_summary)
    _learn(out.summarise_hands, block.informed_pool, of_summary)
    multiply(spare.games[1], of_summary, back.summarise_hands)
    spare.pairs[2].fill(0)
    spread(spare.pairs[2], spare.games[1], plan.pool_scale)
    pass_where_active(spare.pairs[2], block.informed, of_informed)
    _learn(out.embed_hands, block.hands, of_informed)
    _learn(out.with_hands, block.pairs[-1], of_informed)
    add_product(spare.pairs[0], of_informed, back.with_hands)


@kernel
def _work_block(
    plan: Plan, layers: Layers, block: Block, spare: Spare, observations: Array
) -> None:
    _read(plan, observations, block)
    multiply(block.pairs[0], block.features, layers.embed)
    rectify(block.pairs[0])
    for level in range(len(layers.own)):
        _exchange(plan, layers, block, spare, level)
    _pool(block, spare, len(layers.own), plan.pool_scale)
    multiply(block.summary, block.pooled[-1], layers.summarise)
    rectify(block.summary)
    put(block.weighed, 0, block.summary)
    put(block.weighed, block.summary.shape[1], block.overall)
    multiply(block.weights, block.weighed, layers.weigh)
    if plan.critic_sees_hands:
        _inform_critic(plan, layers, block, spare)


@kernel
def forward(
    plan: Plan,
    layers: Layers,
    block: Block,
    spare: Spare,
    observations: Array,
    logits: Array,
    values: Array,
) -> None:
    """Write `logits`, as [batch, action], and `values`, as [batch, seat valued]."""
    games, opponents = len(block.overall), plan.players - 1
    pairs = block.pairs[-1].reshape(games, len(spare.scores), -1)
    for start in range(0, len(observations), games):
        _work_block(plan, layers, block, spare, observations[start:])
        multiply(spare.values, block.critic, layers.value[:-1])
        spread(spare.values, layers.value[-1:], 1.0)
        put(values[start:], 0, spare.values)
        for game in range(min(games, len(observations) - start)):
            for rank in range(plan.ranks):
                for opponent in range(opponents):
                    score = dot(pairs[game, rank * opponents + opponent], block.weights[game])
                    logits[start + game, opponent * plan.ranks + rank] = plan.score_scale * score


@kernel
def _score_back(plan: Plan, block: Block, spare: Spare, of_logits: Array) -> None:
    """Write the weights' gradient in `spare.games[0]`, and the pairs' in `spare.pairs[0]`."""
    games, opponents, scores = len(block.overall), plan.players - 1, spare.scores
    pairs = block.pairs[-1].reshape(games, len(scores), -1)
    of_pairs, weights, of_weights = (
        spare.pairs[0].reshape(pairs.shape),
        block.weights,
        spare.games[0],
    )
    for game in range(games):
        is_real = game < len(of_logits)
        for rank in range(plan.ranks):
            for opponent in range(opponents):
                given = of_logits[game, opponent * plan.ranks + rank] if is_real else _ZERO
                scores[rank * opponents + opponent] = plan.score_scale * given
        multiply(of_weights[game : game + 1], scores.reshape(1, -1), pairs[game])
        multiply(of_pairs[game], scores.reshape(-1, 1), weights[game : game + 1])


@kernel
def _value_back(back: Layers, block: Block, spare: Spare, of_values: Array, out: Layers) -> None:
    """Write the gradient of what the critic reads, in `spare.summary`."""
    spare.values.fill(0)
    put(spare.values, 0, of_values)
    _learn(out.value[:-1], block.critic, spare.values)
    for game in range(len(spare.values)):
        add(out.value[-1], out.value[-1], spare.values[game])
    multiply(spare.summary, spare.values, back.value)


@kernel
def backward(
    plan: Plan,
    layers: Layers,
    block: Block,
    spare: Spare,
    back: Layers,
    out: Layers,
    observations: Array,
    of_logits: Array,
    of_values: Array,
) -> None:
    """Write the layers' gradients in `out`, given those of what `forward` writes.

    `back` has each layer transposed, and cut to the inputs that need a gradient.
    """
    for layer in (out.embed, out.summarise, out.weigh, out.value):
        layer.fill(0)
    for layer in (out.with_hands, out.embed_hands, out.summarise_hands):
        layer.fill(0)
    for layers_by_level in (out.from_overall, out.own, out.same_opponent, out.same_rank):
        layers_by_level.fill(0)
    of_weights, of_summary, of_pairs = spare.games[0], spare.summary, spare.pairs[0]
    for start in range(0, len(observations), len(block.overall)):
        _work_block(plan, layers, block, spare, observations[start:])
        _score_back(plan, block, spare, of_logits[start:])
        _value_back(back, block, spare, of_values[start:], out)
        if plan.critic_sees_hands:
            _inform_critic_back(plan, back, block, spare, out)
        _learn(out.weigh, block.weighed, of_weights)
        add_product(of_summary, of_weights, back.weigh)
        pass_where_active(of_summary, block.summary, of_summary)
        _learn(out.summarise, block.pooled[-1], of_summary)
        multiply(spare.games[1], of_summary, back.summarise)
        spread(of_pairs, spare.games[1], plan.pool_scale)
        for level in range(len(layers.own) - 1, -1, -1):
            _exchange_back(plan, back, block, spare, level, out)
        pass_where_active(of_pairs, block.pairs[0], spare.pairs[1])
        _learn(out.embed, block.features, spare.pairs[1])
