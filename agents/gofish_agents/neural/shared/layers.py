"""The shared network's layers: from observations to logits, and to a summary for the critic.

This is their definition, on the arrays of `xp`. `net` holds each layer as a function, under the
name of its weights: it is the trainer's torch module, or the same on JAX arrays. A policy file's
graph is traced from here. `network.py` is the fast twin.
"""

from typing import Any, NamedTuple

from gofish_agents.neural.shared.features import (
    PAIR_FEATURES,
    game_features,
    hand_features,
    pair_features,
)
from gofish_env import Encoding, Rules

# Keeps one step of the optimizer from moving the logits far.
SCORE_SCALE = 0.25


class Latent(NamedTuple):
    """What the actor and the critic share."""

    #: [batch, opponent, rank, width]
    pairs: Any
    #: [batch, 2 * width]
    summary: Any
    #: [batch, column]: the features of the game overall.
    game: Any


def encode(
    xp: Any,
    net: Any,
    encoding: Encoding,
    observations: Any,
    attended: Any = None,
    memory: Any = None,
) -> Latent:
    """Two kinds of learned memory may join in, each as [batch, opponent, rank, channel]: what
    attention has `attended` to as more features, and a GRU's `memory` added to the embedding."""
    rules, seen = encoding.rules, encoding.decode(observations)
    present = pair_features(xp, rules, seen, net.sees_booked_asks)
    zeros = 0 * seen["books"][:, 1:]
    planes = [zeros + present[name] if name in present else zeros for name in PAIR_FEATURES]
    features = xp.moveaxis(xp.stack(planes, axis=0), 0, 3)  # torch is slow to stack on a last axis
    if attended is not None:
        features = xp.concatenate([features, attended], axis=3)
    game = xp.concatenate(list(game_features(xp, rules, seen).values()), axis=1)
    pairs = net.embed(features)
    pairs = net.activate(pairs if memory is None else pairs + memory)
    for exchange in net.exchanges:
        pairs = pairs + _exchanged(xp, exchange, pairs, game)
    pooled = 2 * _mean(_mean(pairs, 2), 1)
    return Latent(pairs, net.activate(net.summarise(xp.concatenate([pooled, game], axis=1))), game)


def _exchanged(xp: Any, layers: Any, pairs: Any, game: Any) -> Any:
    """What each pair takes from itself, its rank, its opponent and the whole table."""
    by_opponent = _mean(pairs, 2)
    of_table = layers.table(xp.concatenate([_mean(by_opponent, 1), game], axis=1))
    of_opponent = layers.same_opponent(by_opponent) + of_table[:, None]
    of_rank = layers.same_rank(_mean(pairs, 1))
    return layers.activate(layers.own(pairs) + of_rank[:, None] + of_opponent[:, :, None])


def logits(xp: Any, net: Any, latent: Latent) -> Any:
    """[batch, opponent, rank]. The summary sets the weights of the score, since what makes a good
    ask changes as the pond runs down."""
    weights = SCORE_SCALE * net.weigh(xp.concatenate([latent.summary, latent.game], axis=1))
    return (latent.pairs * weights[:, None, None]).sum(axis=3)


def critic_summary(xp: Any, net: Any, rules: Rules, latent: Latent, hands: Any) -> Any:
    """The summary of a critic that sees `hands`. If it values every seat, a term of each
    opponent's value follows."""
    informed = net.with_hands(latent.pairs) + net.embed_hands(hand_features(xp, rules, hands))
    opponents = _mean(net.activate(informed), 2)
    summary = net.activate(latent.summary + net.summarise_hands(2 * _mean(opponents, 1)))
    if not hasattr(net, "weigh_seats"):
        return summary
    terms = SCORE_SCALE * (opponents * net.weigh_seats(summary)[:, None]).sum(axis=2)
    return xp.concatenate([summary, terms], axis=1)


def _mean(array: Any, axis: int) -> Any:
    """Torch's own divides the whole of the gradient, and not just the sum's."""
    return array.sum(axis=axis) / array.shape[axis]
