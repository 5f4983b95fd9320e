"""The shared network inside a policy file."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from gofish_agents.neural.onnx_errors import has_external_data, parse_model
from gofish_agents.neural.shared.network import Network
from gofish_agents.neural.shared.weights import MAX_DEPTH, MAX_WIDTH, actor_shapes, migrate, size_of
from gofish_env import Encoding
from gofish_env.signatures import played_positions
from gofish_env.utils.arrays import Array

if TYPE_CHECKING:
    from onnx import GraphProto

_PREFIX = "network."
_EXCHANGE_PRODUCT = re.compile(r"/(exchanges\.\d+)/(\w+)/MatMul")


def read_weights(model: bytes) -> dict[str, Array] | None:
    """The actor's weights, if the model has a shared network's names and shapes."""
    if f"{_PREFIX}weigh.bias".encode() not in model:
        return None
    try:
        proto = parse_model(model, "the model")
        if has_external_data(proto):  # reading those would open other files
            return None
        found = _named_weights(proto.graph)
        width, depth = size_of(found)
        if not (0 < width <= MAX_WIDTH and depth <= MAX_DEPTH):
            return None
        # Only these grow, so that a small file cannot claim much memory.
        shapes = actor_shapes(width, depth)
        rows = {name: shape[:1] for name, shape in shapes.items()}
        found = migrate({k: v for k, v in found.items() if v.shape[:1] == rows.get(k)})
        return {name: _checked(found[name], shape) for name, shape in shapes.items()}
    except (LookupError, TypeError, ValueError):
        return None


def _named_weights(graph: GraphProto) -> dict[str, Array]:
    from onnx.numpy_helper import to_array

    stored = {each.name: each for each in graph.initializer}
    found = {
        name.removeprefix(_PREFIX): to_array(stored[name]) for name in stored if _PREFIX in name
    }
    # The first stored files hold some weights transposed, and name only their node.
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in stored:
            if layer := _EXCHANGE_PRODUCT.fullmatch(node.name):
                found[f"{layer[1]}.{layer[2]}.weight"] = to_array(stored[node.input[1]]).T
            elif node.name == "/MatMul":
                matrix = to_array(stored[node.input[1]]).T
                found["embed.weight"], found["embed.bias"] = matrix[..., :-1], matrix[..., -1]
    return found


def _checked(weights: Array, shape: tuple[int, ...]) -> Array:
    """The kernel checks no bounds, and its ReLU would turn a NaN into 0."""
    if weights.shape != shape or weights.dtype != np.float32 or not np.isfinite(weights).all():
        raise ValueError
    return weights.copy()


def agrees(weights: dict[str, Array], encoding: Encoding, model: Callable[[Array], Array]) -> bool:
    """Whether they give the `model`'s logits. Layers of the same names may have another use."""
    seen = encoding.encode(played_positions(encoding.rules))
    ours, theirs = Network(weights, encoding).forward(seen), model(seen)
    if theirs.shape != ours.shape or not np.isfinite(theirs).all():
        return False
    return bool(np.abs(ours - theirs).max() <= 1e-4 * max(np.abs(theirs).max(), 1))
