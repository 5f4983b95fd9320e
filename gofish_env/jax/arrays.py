"""What the engine needs of JAX that is not about the game."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from gofish_env.utils.checks import Refusal

Tree = TypeVar("Tree")


@contextmanager
def usual_promotion() -> Iterator[None]:
    """The rules, like the network that torch shares, broadcast and count with masks as NumPy does.
    Each public function says so, and the caller's own code may then be strict."""
    with jax.numpy_dtype_promotion("standard"), jax.numpy_rank_promotion("allow"):
        yield


def select(condition: ArrayLike, one: Tree, other: Tree) -> Tree:
    """In the types of `other`."""
    return jax.tree.map(lambda a, b: jax.lax.select(condition, a.astype(b.dtype), b), one, other)


def sharded_like(flag: Array, tree: Tree) -> Tree:
    """The same values. A loop under a mesh refuses a state in which some are mere constants."""
    return select(flag, tree, tree)


def streams(key: Array, count: int) -> Array:
    """[stream, 2]: seeds for `uniforms`. A key's own numbers cost more than an ask does."""
    return jax.random.bits(key, (count, 2), jnp.uint32)


def uniforms(stream: Array, counters: ArrayLike) -> Array:
    """The stream's numbers in [0, 1) at these places, by two rounds of MurmurHash3's finaliser."""
    bits = jnp.asarray(counters).astype(jnp.uint32) * np.uint32(0x9E3779B9)
    for word in stream:
        bits += word
        bits = (bits ^ bits >> 16) * np.uint32(0x85EBCA6B)
        bits = (bits ^ bits >> 13) * np.uint32(0xC2B2AE35)
    return (bits >> 8).astype(jnp.float32) / 2**24


def draw(logits: ArrayLike, legal: Array, uniform: Array) -> Array:
    """A legal action from the softmax, whatever the logits are, even all -inf or NaN."""
    scores = jnp.where(legal, jnp.nan_to_num(jnp.float32(logits)), -jnp.inf)
    weights, places = jnp.exp(scores - scores.max()), np.arange(len(legal), dtype=np.float32)
    before = jnp.dot(weights, np.float32(places[:, None] < places), precision="highest")
    return (((weights > 0) & (before <= uniform * weights.sum())) * places).max().astype(int)


def one_integer(what: str, value: ArrayLike) -> Array:
    if isinstance(value, np.ndarray | np.generic) and value.dtype in (np.int64, np.uint64):
        value = value.astype(np.int64).clip(-1, 2**31 - 1)  # JAX would keep its low 32 bits
    number = jnp.asarray(value)
    if number.shape or not jnp.issubdtype(number.dtype, jnp.integer):
        raise Refusal(
            f"{what} is one integer, not {number.dtype} {number.shape}: vmap for a batch."
        )
    return number.astype(int)
