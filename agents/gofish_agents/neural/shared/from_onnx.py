"""The shared network inside a policy file."""

from __future__ import annotations

import re
from collections.abc import Callable

import numpy as np

from gofish_agents.neural.shared.network import Network
from gofish_agents.neural.shared.weights import SEES_BOOKED_ASKS, actor_shapes, migrate, size_of
from gofish_env import Encoding
from gofish_env.signatures import played_positions
from gofish_env.utils.arrays import Array

_PREFIX = "network."
_EXCHANGE_PRODUCT = re.compile(r"/(exchanges\.\d+)/(\w+)/MatMul")


def read_weights(model: bytes) -> dict[str, Array] | None:
    """The actor's weights, if the model has a shared network's names and shapes."""
    import onnx  # slow to import, and `master` does without it

    graph = onnx.load_model_from_string(model).graph
    stored = {each.name: each for each in graph.initializer}
    if f"{_PREFIX}weigh.bias" not in stored:
        return None
    read = onnx.numpy_helper.to_array
    found = {name.removeprefix(_PREFIX): read(stored[name]) for name in stored if _PREFIX in name}
    # The first stored files hold some weights transposed, and name only their node.
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in stored:
            if layer := _EXCHANGE_PRODUCT.fullmatch(node.name):
                found[f"{layer[1]}.{layer[2]}.weight"] = read(stored[node.input[1]]).T
            elif node.name == "/MatMul":
                matrix = read(stored[node.input[1]]).T
                found["embed.weight"], found["embed.bias"] = matrix[..., :-1], matrix[..., -1]
    try:
        # Without recency among its features, a graph has no use for this.
        found = migrate({SEES_BOOKED_ASKS: np.zeros((), np.float32)} | found)
        shapes = actor_shapes(*size_of(found))
        return {name: _shaped(found[name], shape) for name, shape in shapes.items()}
    except (KeyError, IndexError, TypeError, ValueError):
        return None


def _shaped(weights: Array, shape: tuple[int, ...]) -> Array:
    """The kernel checks no bounds."""
    if weights.shape != shape or weights.size == 0:
        raise ValueError
    return weights.astype(np.float32)


def agrees(weights: dict[str, Array], encoding: Encoding, model: Callable[[Array], Array]) -> bool:
    """Whether they give the `model`'s logits. Layers of the same names may have another use."""
    seen = encoding.encode(played_positions(encoding.rules))
    ours, theirs = Network(weights, encoding).forward(seen), model(seen)
    return bool(np.abs(ours - theirs).max() <= 1e-4 * max(np.abs(theirs).max(), 1))
