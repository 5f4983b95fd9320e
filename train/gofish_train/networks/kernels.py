"""`SharedNetwork` and its gradient, compiled, for a few observations at a time.

Torch passes over a whole minibatch's pairs for every operation, and they outgrow the processor's
cache. A block stays in it, so `backward` works the forward pass again rather than store it.
Arrays of pairs are [block * rank * opponent, width]. An input's last value is the 1 for the bias.
"""

from __future__ import annotations

from typing import NamedTuple

import numba
import numpy as np

from gofish_env.arrays import Array
from gofish_env.engine.jit import kernel
from gofish_train.networks.feature_kernels import Fields, read_features, read_hands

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
    summaries: Array  # [2]
    opponents: Array  # [2]
    ranks: Array  # [2]
    pairs: Array  # [3]
    layer: Array


@kernel
def _rectify(values: Array) -> None:
    flat = values.reshape(values.size)
    for i in range(len(flat)):
        flat[i] = _ZERO if flat[i] < 0 else flat[i]


@kernel
def _pass_where_active(gradient: Array, rectified: Array, out: Array) -> None:
    given, active, flat = gradient.reshape(-1), rectified.reshape(-1), out.reshape(-1)
    for i in range(len(flat)):
        value = given[i]
        flat[i] = value if active[i] > 0 else _ZERO


@kernel
def _add(out: Array, values: Array) -> None:
    flat, given = out.reshape(-1), values.reshape(-1)
    for i in range(len(flat)):
        flat[i] += given[i]


@kernel
def _sum(out: Array, parts: Array, scale: float) -> None:
    """Each row of `out` is the scaled sum of its share of `parts`."""
    grouped, factor = parts.reshape(len(out), -1, out.shape[1]), np.float32(scale)
    for row in range(len(out)):
        for i in range(out.shape[1]):
            out[row, i] = 0
        for part in range(grouped.shape[1]):
            for i in range(out.shape[1]):
                out[row, i] += factor * grouped[row, part, i]


@kernel
def _spread(parts: Array, rows: Array, scale: float) -> None:
    """Add each of `rows`, scaled, to its share of `parts`: the gradient of `_sum`."""
    grouped, factor = parts.reshape(len(rows), -1, rows.shape[1]), np.float32(scale)
    for row in range(len(rows)):
        for part in range(grouped.shape[1]):
            for i in range(rows.shape[1]):
                grouped[row, part, i] += factor * rows[row, i]


@kernel
def _put(out: Array, column: int, values: Array) -> None:
    for row in range(min(len(out), len(values))):
        target = out[row, column:]
        for i in range(values.shape[1]):
            target[i] = values[row, i]


# SciPy's BLAS. Numba calls it only with reference counting on, which `kernel` turns off.
@numba.njit(nogil=True, _nrt=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)  # type: ignore[call-overload, untyped-decorator, unused-ignore]
def _multiply(out: Array, left: Array, right: Array) -> None:
    np.dot(left, right, out)


@kernel
def _multiply_back(out: Array, gradient: Array, layer: Array) -> None:
    """The gradient of as many of the layer's inputs as `out` has columns."""
    _multiply(out, gradient, layer[: out.shape[1]].T)


@kernel
def _learn(of_layer: Array, inputs: Array, gradient: Array, spare: Array) -> None:
    product = spare[: of_layer.size].reshape(of_layer.shape)
    _multiply(product, inputs.T, gradient)
    _add(of_layer, product)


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
    _sum(spare.games[0], block.pairs[level], scale)
    _put(block.pooled[level], 0, spare.games[0])
    _put(block.pooled[level], block.weights.shape[1], block.overall)


@kernel
def _exchange(plan: Plan, layers: Layers, block: Block, spare: Spare, level: int) -> None:
    pairs, added, games = block.pairs[level], block.added[level], len(block.overall)
    _multiply(added, pairs, layers.own[level])
    _pool(block, spare, level, games / len(pairs))
    _multiply(spare.games[0], block.pooled[level], layers.from_overall[level])
    if plan.players == 2:
        _spread(added, spare.games[0], 1.0)
    else:
        heard = spare.opponents[0]
        _sum(block.by_opponent[level].reshape(games, -1), pairs, 1 / plan.ranks)
        _multiply(heard, block.by_opponent[level], layers.same_opponent[level])
        _spread(heard, spare.games[0], 1.0)
        _spread(added, heard.reshape(games, -1), 1.0)
        _sum(block.by_rank[level], pairs, 1 / (plan.players - 1))
        _multiply(spare.ranks[0], block.by_rank[level], layers.same_rank[level])
        _spread(added, spare.ranks[0], 1.0)
    _rectify(added)
    before, change, after = pairs.reshape(-1), added.reshape(-1), block.pairs[level + 1].reshape(-1)
    for i in range(len(after)):
        after[i] = before[i] + change[i]


@kernel
def _exchange_back(
    plan: Plan, layers: Layers, block: Block, spare: Spare, level: int, out: Layers
) -> None:
    """`spare.pairs[0]` holds the gradient of the exchange's result, and then of its input."""
    of_pairs, of_mixed, games = spare.pairs[0], spare.pairs[1], len(block.overall)
    _pass_where_active(of_pairs, block.added[level], of_mixed)
    _learn(out.own[level], block.pairs[level], of_mixed, spare.layer)
    _multiply_back(spare.pairs[2], of_mixed, layers.own[level])
    _add(of_pairs, spare.pairs[2])
    if plan.players == 2:
        _sum(spare.games[0], of_mixed, 1.0)
    else:
        _sum(spare.opponents[0].reshape(games, -1), of_mixed, 1.0)
        _sum(spare.games[0], spare.opponents[0], 1.0)
        _learn(out.same_opponent[level], block.by_opponent[level], spare.opponents[0], spare.layer)
        _multiply_back(spare.opponents[1], spare.opponents[0], layers.same_opponent[level])
        _spread(of_pairs, spare.opponents[1].reshape(games, -1), 1 / plan.ranks)
        _sum(spare.ranks[0], of_mixed, 1.0)
        _learn(out.same_rank[level], block.by_rank[level], spare.ranks[0], spare.layer)
        _multiply_back(spare.ranks[1], spare.ranks[0], layers.same_rank[level])
        _spread(of_pairs, spare.ranks[1], 1 / (plan.players - 1))
    _learn(out.from_overall[level], block.pooled[level], spare.games[0], spare.layer)
    _multiply_back(spare.games[1], spare.games[0], layers.from_overall[level])
    _spread(of_pairs, spare.games[1], games / len(of_pairs))


@kernel
def _inform_critic(plan: Plan, layers: Layers, block: Block, spare: Spare) -> None:
    _multiply(block.informed, block.pairs[-1], layers.with_hands)
    _multiply(spare.pairs[0], block.hands, layers.embed_hands)
    _add(block.informed, spare.pairs[0])
    _rectify(block.informed)
    _sum(spare.games[0], block.informed, plan.pool_scale)
    _put(block.informed_pool, 0, spare.games[0])
    _multiply(block.critic, block.informed_pool, layers.summarise_hands)
    _add(block.critic, block.summary)
    _rectify(block.critic)


@kernel
def _inform_critic_back(
    plan: Plan, layers: Layers, block: Block, spare: Spare, out: Layers
) -> None:
    """Turns `spare.summaries[0]` from the critic's gradient into the summary's, and adds to the
    pairs' in `spare.pairs[0]`."""
    of_summary, of_informed = spare.summaries[0], spare.pairs[1]
    _pass_where_active(of_summary, block.critic, of_summary)
    _learn(out.summarise_hands, block.informed_pool, of_summary, spare.layer)
    _multiply_back(spare.games[1], of_summary, layers.summarise_hands)
    spare.pairs[2].fill(0)
    _spread(spare.pairs[2], spare.games[1], plan.pool_scale)
    _pass_where_active(spare.pairs[2], block.informed, of_informed)
    _learn(out.embed_hands, block.hands, of_informed, spare.layer)
    _learn(out.with_hands, block.pairs[-1], of_informed, spare.layer)
    _multiply_back(spare.pairs[2], of_informed, layers.with_hands)
    _add(spare.pairs[0], spare.pairs[2])


@kernel
def _work_block(
    plan: Plan, layers: Layers, block: Block, spare: Spare, observations: Array
) -> None:
    _read(plan, observations, block)
    _multiply(block.pairs[0], block.features, layers.embed)
    _rectify(block.pairs[0])
    for level in range(len(layers.own)):
        _exchange(plan, layers, block, spare, level)
    _pool(block, spare, len(layers.own), plan.pool_scale)
    _multiply(block.summary, block.pooled[-1], layers.summarise)
    _rectify(block.summary)
    _put(block.weighed, 0, block.summary)
    _put(block.weighed, block.summary.shape[1], block.overall)
    _multiply(block.weights, block.weighed, layers.weigh)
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
        _multiply(spare.values, block.critic, layers.value[:-1])
        _spread(spare.values, layers.value[-1:], 1.0)
        _put(values[start:], 0, spare.values)
        for game in range(min(games, len(observations) - start)):
            _multiply(spare.scores, pairs[game], block.weights[game])
            for rank in range(plan.ranks):
                for opponent in range(opponents):
                    score = spare.scores[rank * opponents + opponent]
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
        of_weights[game] = 0
        for pair in range(len(scores)):
            of_score = scores[pair]
            for i in range(weights.shape[1]):
                of_weights[game, i] += of_score * pairs[game, pair, i]
                of_pairs[game, pair, i] = of_score * weights[game, i]


@kernel
def _value_back(layers: Layers, block: Block, spare: Spare, of_values: Array, out: Layers) -> None:
    """Write the gradient of what the critic reads, in `spare.summaries[0]`."""
    spare.values.fill(0)
    _put(spare.values, 0, of_values)
    _learn(out.value[:-1], block.critic, spare.values, spare.layer)
    for game in range(len(spare.values)):
        _add(out.value[-1], spare.values[game])
    _multiply_back(spare.summaries[0], spare.values, layers.value)


@kernel
def backward(
    plan: Plan,
    layers: Layers,
    block: Block,
    spare: Spare,
    out: Layers,
    observations: Array,
    of_logits: Array,
    of_values: Array,
) -> None:
    """Write the layers' gradients in `out`, given those of what `forward` writes."""
    for layer in (out.embed, out.summarise, out.weigh, out.value):
        layer.fill(0)
    for layer in (out.with_hands, out.embed_hands, out.summarise_hands):
        layer.fill(0)
    for layers_by_level in (out.from_overall, out.own, out.same_opponent, out.same_rank):
        layers_by_level.fill(0)
    of_weights, of_summary, of_pairs = spare.games[0], spare.summaries[0], spare.pairs[0]
    for start in range(0, len(observations), len(block.overall)):
        _work_block(plan, layers, block, spare, observations[start:])
        _score_back(plan, block, spare, of_logits[start:])
        _value_back(layers, block, spare, of_values[start:], out)
        if plan.critic_sees_hands:
            _inform_critic_back(plan, layers, block, spare, out)
        _learn(out.weigh, block.weighed, of_weights, spare.layer)
        _multiply_back(spare.summaries[1], of_weights, layers.weigh)
        _add(spare.summaries[1], of_summary)
        _pass_where_active(spare.summaries[1], block.summary, of_summary)
        _learn(out.summarise, block.pooled[-1], of_summary, spare.layer)
        _multiply_back(spare.games[1], of_summary, layers.summarise)
        _spread(of_pairs, spare.games[1], plan.pool_scale)
        for level in range(len(layers.own) - 1, -1, -1):
            _exchange_back(plan, layers, block, spare, level, out)
        _pass_where_active(of_pairs, block.pairs[0], spare.pairs[1])
        _learn(out.embed, block.features, spare.pairs[1], spare.layer)
