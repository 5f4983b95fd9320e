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
