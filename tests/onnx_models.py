"""Tiny ONNX models, made without any training framework."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from gofish_agents import save_onnx
from gofish_env import Encoding


def linear_model(weights, batch="batch"):
    inputs, outputs = weights.shape
    graph = helper.make_graph(
        [helper.make_node("MatMul", ["x", "weights"], ["y"])],
        "linear",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, [batch, inputs])],
        [helper.make_tensor_value_info("y", TensorProto.FLOAT, [batch, outputs])],
        [numpy_helper.from_array(weights.astype(np.float32), "weights")],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def most_held_weights(encoding):
    """Logits that count the cards held of each ask's rank."""
    rules = encoding.rules
    weights = np.zeros((encoding.size, rules.num_actions))
    weights[encoding.layout["hand"].slice] = np.tile(np.eye(rules.ranks), rules.players - 1)
    return weights * rules.suits


def save_most_held(path, rules, observation="memory", play="greedy"):
    model = linear_model(most_held_weights(Encoding(rules, observation)))
    save_onnx(model, path, rules=rules, observation=observation, play=play)
    return path


def save_counting(path, rules, **settings):
    """Asks for what it holds most of, and counts its asks in a state of two numbers."""
    model = linear_model(most_held_weights(Encoding(rules, "since_last")))
    graph = model.graph
    graph.node.append(helper.make_node("Add", ["state", "one"], ["next"]))
    graph.initializer.append(numpy_helper.from_array(np.ones(2, np.float32), "one"))
    graph.input.append(helper.make_tensor_value_info("state", TensorProto.FLOAT, ["batch", 2]))
    graph.output.append(helper.make_tensor_value_info("next", TensorProto.FLOAT, ["batch", 2]))
    save_onnx(model, path, rules=rules, observation="since_last", **settings)
    return path


def listening_model(encoding):
    """Asks for the rank that has been named most, which its state counts one ask at a time."""
    rules, node, typed = encoding.rules, helper.make_node, helper.make_tensor_value_info
    named = np.zeros((encoding.size, rules.ranks), np.float32)
    named[encoding.layout["ask_rank"].slice] = np.eye(rules.ranks)
    spread = np.tile(np.eye(rules.ranks, dtype=np.float32), rules.players - 1)
    # Without ties its asks need no random number.
    order = np.arange(rules.num_actions, dtype=np.float32) / 1000
    constants = {"named": named, "spread": spread, "order": order}
    graph = helper.make_graph(
        [
            node("MatMul", ["x", "named"], ["latest"]),
            node("Add", ["state", "latest"], ["next"]),
            node("Gemm", ["next", "spread", "order"], ["y"]),
        ],
        "listening",
        [
            typed("x", TensorProto.FLOAT, ["batch", encoding.size]),
            typed("state", TensorProto.FLOAT, ["batch", rules.ranks]),
        ],
        [
            typed("y", TensorProto.FLOAT, ["batch", rules.num_actions]),
            typed("next", TensorProto.FLOAT, ["batch", rules.ranks]),
        ],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
