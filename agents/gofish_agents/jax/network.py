"""The shared network's actor on JAX arrays."""

from functools import partial
from types import SimpleNamespace

import jax.numpy as jnp
from jax import Array
from jax.nn import relu

from gofish_agents.neural.shared import layers
from gofish_agents.neural.shared.weights import SEES_BOOKED_ASKS, Weights, size_of
from gofish_env import Encoding


def logits(weights: Weights, encoding: Encoding, observation: Array) -> Array:
    """[opponent, rank]"""

    def linear(name: str, inputs: Array) -> Array:
        # A GPU would otherwise round the products, and play another game.
        product = jnp.dot(inputs, weights[f"{name}.weight"].T, precision="highest")
        return product + weights.get(f"{name}.bias", 0)

    def module(prefix: str, *names: str) -> SimpleNamespace:
        return SimpleNamespace(activate=relu, **{n: partial(linear, prefix + n) for n in names})

    net = module("", "embed", "summarise", "weigh")
    net.sees_booked_asks = weights[SEES_BOOKED_ASKS]
    net.exchanges = [
        module(f"exchanges.{level}.", "own", "table", "same_rank", "same_opponent")
        for level in range(size_of(weights)[1] - 1)
    ]
    return layers.logits(jnp, net, layers.encode(jnp, net, encoding, observation[None]))[0]
