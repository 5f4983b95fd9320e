"""Weights for a shared network to start from: those of another run, or of a policy file."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import onnx
import torch
from torch import Tensor

# The layers whose inputs end with the overall features, and so with one for each opponent.
_READS_OVERALL = re.compile(r"mlp_extractor\.(exchanges\.\d+\.table|summarise|weigh)\.weight")
_EXCHANGE_PRODUCT = re.compile(r"/(exchanges\.\d+)/(\w+)/MatMul")
_VALUE = ("value_net.weight", "value_net.bias")


class Actor(NamedTuple):
    """The part of a shared network that scores asks."""

    width: int
    depth: int
    weights: dict[str, Tensor]


def read_actor(model: bytes) -> Actor | None:
    """None unless the ONNX model has the layers of a shared network."""
    graph = onnx.load_model_from_string(model).graph
    stored = {each.name: np.array(onnx.numpy_helper.to_array(each)) for each in graph.initializer}
    found = {name.removeprefix("network."): stored[name] for name in stored if "network." in name}
    if "weigh.bias" not in found:
        return None
    # The exporter renames and transposes the weights of a plain product, but names its node.
    for node in graph.node:
        if node.op_type == "MatMul" and node.input[1] in stored:
            matrix = stored[node.input[1]].T
            if layer := _EXCHANGE_PRODUCT.fullmatch(node.name):
                found[f"{layer[1]}.{layer[2]}.weight"] = matrix
            elif node.name == "/MatMul":
                found["embed.weight"], found["embed.bias"] = matrix[:, :-1], matrix[:, -1]
    exchanges = sum(name.endswith("table.bias") for name in found)
    weights = {name: torch.tensor(values) for name, values in found.items()}
    return Actor(len(found["weigh.bias"]), exchanges + 1, weights)


def refit(given: Mapping[str, Tensor], own: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """`given`, cut or padded where a network like `own` differs only in its count of seats.

    Those are the values of other seats, and the features that time the pond for each opponent.
    """
    fitted = dict(given)
    for name in given.keys() & own.keys():
        if name in _VALUE and given[name].shape[1:] == own[name].shape[1:]:
            rows = torch.arange(len(own[name])).clamp(max=len(given[name]) - 1)
            fitted[name] = given[name][rows]
        elif _READS_OVERALL.fullmatch(name):
            missing = own[name].shape[1] - given[name].shape[1]
            fitted[name] = torch.nn.functional.pad(given[name], (0, missing))
    return fitted
