"""The stock networks and `VecNormalize`, written straight as ONNX graphs.

Torch's exporter takes seconds to capture one, as long as a short run trains. Each function here
follows the `forward` of its module, and the tests compare the two.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from stable_baselines3.common.torch_layers import FlattenExtractor, MlpExtractor
from stable_baselines3.common.vec_env import VecNormalize
from torch import Tensor, nn

from gofish_agents.neural.shared.weights import SCORE_SCALE
from gofish_train.export.capture import OPSET
from gofish_train.networks import attention
from gofish_train.networks.features import Features, Ramps
from gofish_train.networks.shared import Exchange, SharedNetwork

_INPUT, _OUTPUT = "observations", "logits"
_IR_VERSION = 8
_STOCK_LAYERS = (
    *(nn.Linear, nn.Tanh, nn.ReLU, nn.Identity, nn.Flatten, nn.Sequential, nn.ModuleList),
    *(FlattenExtractor, MlpExtractor),
    *(SharedNetwork, Exchange, Features, Ramps, attention.HistoryAttention),
)


def stock_graph(actor: Any, size: int, actions: int) -> bytes | None:
    """The model from observations to logits, if `actor` is an unaltered shared or flat network."""
    for layer in list(actor.modules())[1:]:
        hooks = (vars(layer)[name] for name in ("_forward_hooks", "_forward_pre_hooks"))
        if type(layer) not in _STOCK_LAYERS or "forward" in vars(layer) or any(hooks):
            return None
    g, network = _Graph(actor), actor.network
    if isinstance(network, MlpExtractor):
        logits = _layers(g, network.policy_net, _INPUT)
    elif network.activate is torch.relu_:
        logits = _shared(g, network)
    else:
        return None
    return g.finish(_layers(g, actor.head, logits), size, actions)


def with_normalizers(model: bytes, normalizers: list[VecNormalize], size: int) -> bytes:
    """`model` behind these, in float64 as in SB3: a deviation near 0 magnifies any rounding."""
    proto, g, scaled = onnx.load_model_from_string(model), _Graph(nn.Module(), "normalize."), _INPUT
    for each in normalizers:
        statistics: Any = each.obs_rms
        deviation = np.sqrt(statistics.var[:size] + each.epsilon)
        centred = g.Sub(g.Cast(scaled, to=TensorProto.DOUBLE), g.double(statistics.mean[:size]))
        scaled = g.Cast(g.Div(centred, g.double(deviation)), to=TensorProto.FLOAT)
        scaled = g.Clip(scaled, -float(each.clip_obs), float(each.clip_obs))
    for node in proto.graph.node:
        node.input[:] = [scaled if name == _INPUT else name for name in node.input]
    for place, node in enumerate(g.nodes):
        proto.graph.node.insert(place, node)
    proto.graph.initializer.extend(g.stored.values())
    return proto.SerializeToString()


class _Graph:
    """`graph.Add(a, b)` adds that ONNX operator, and returns the name of its result.

    An operand is such a name, a constant, or a parameter of `owner`, which keeps its torch name.
    """

    def __init__(self, owner: nn.Module, prefix: str = "") -> None:
        self._prefix = prefix
        self._names = {id(each): name for name, each in owner.state_dict(keep_vars=True).items()}
        self.nodes: list[Any] = []
        self.stored: dict[str, Any] = {}

    def __getattr__(self, operator: str) -> Callable[..., str]:
        def add(*operands: Any, **attributes: Any) -> str:
            inputs, result = (
                [self._name(each) for each in operands],
                f"{self._prefix}node{len(self.nodes)}",
            )
            self.nodes.append(helper.make_node(operator, inputs, [result], **attributes))
            return result

        return add

    def _name(self, operand: Any) -> str:
        if isinstance(operand, str):
            return operand
        values = np.asarray(operand.detach().cpu() if isinstance(operand, Tensor) else operand)
        kind = np.float32 if values.dtype.kind == "f" else np.int64
        return self._store(values.astype(kind), self._names.get(id(operand)))

    def _store(self, values: Any, name: str | None = None) -> str:
        name = name or f"{self._prefix}constant{len(self.stored)}"
        self.stored[name] = numpy_helper.from_array(values, name)
        return name

    def double(self, values: Any) -> str:
        return self._store(np.asarray(values, np.float64))

    def linear(self, layer: Any, inputs: str) -> str:
        product = self.MatMul(inputs, self.Transpose(layer.weight))
        return product if layer.bias is None else self.Add(product, layer.bias)

    def part(self, inputs: str, axis: int, start: int, stop: int = 2**31) -> str:
        return self.Slice(inputs, [start], [stop], [axis])

    def field(self, field: Any, *shape: int) -> str:
        """A field of the observations, as [batch, *shape], or else flat."""
        flat = self.part(_INPUT, 1, field.slice.start, field.slice.stop)
        return self.Reshape(flat, [0, *shape]) if shape else flat

    def ramps(self, ramps: Ramps, inputs: str) -> str:
        return self.Min(self.Max(self.MatMul(inputs, ramps.weights), ramps.low), ramps.high)

    def finish(self, logits: str, size: int, actions: int) -> bytes:
        self.nodes.append(helper.make_node("Identity", [logits], [_OUTPUT]))
        taken, given = (
            helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", width])
            for name, width in ((_INPUT, size), (_OUTPUT, actions))
        )
        graph = helper.make_graph(self.nodes, "actor", [taken], [given], [*self.stored.values()])
        opsets = [helper.make_opsetid("", OPSET)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        return model.SerializeToString()


def _layers(g: _Graph, layers: nn.Module, inputs: str) -> str:
    for layer in layers.modules():
        if isinstance(layer, nn.Linear):
            inputs = g.linear(layer, inputs)
        elif isinstance(layer, nn.Tanh | nn.ReLU):
            inputs = (g.Tanh if isinstance(layer, nn.Tanh) else g.Relu)(inputs)
    return inputs


def _shared(g: _Graph, network: SharedNetwork) -> str:
    features, overall = _features(g, network.features, network.sees_booked_asks)
    embed = g.Concat(
        g.Transpose(network.embed.weight), g.Unsqueeze(network.embed.bias, [0]), axis=0
    )
    pairs = g.Relu(g.MatMul(features, embed))  # [batch, rank, opponent, width]

    def mean(inputs: str, axis: int, count: int, keep: bool = False) -> str:
        return g.Div(g.ReduceSum(inputs, [axis], keepdims=int(keep)), float(count))

    ranks, opponents = network.features.ranks, network.features.players - 1
    for exchange in network.exchanges:
        by_opponent = mean(pairs, 1, ranks)
        pooled = g.Concat(mean(by_opponent, 1, opponents), overall, axis=1)
        heard = g.Unsqueeze(g.linear(exchange.table, pooled), [1])
        mixed = g.linear(exchange.own, pairs)
        heard = g.Add(heard, g.linear(exchange.same_opponent, by_opponent))
        mixed = g.Add(mixed, g.linear(exchange.same_rank, mean(pairs, 2, opponents, keep=True)))
        pairs = g.Add(pairs, g.Relu(g.Add(mixed, g.Unsqueeze(heard, [1]))))
    pairs = g.Reshape(pairs, [0, ranks * opponents, -1])
    pooled = g.Mul(g.ReduceSum(pairs, [1], keepdims=0), 2 / (ranks * opponents))
    summary = g.Relu(g.linear(network.summarise, g.Concat(pooled, overall, axis=1)))
    weights = g.Mul(g.linear(network.weigh, g.Concat(summary, overall, axis=1)), SCORE_SCALE)
    scores = g.ReduceSum(g.Mul(pairs, g.Unsqueeze(weights, [1])), [2], keepdims=0)
    return g.Flatten(g.Transpose(g.Reshape(scores, [0, ranks, opponents]), perm=[0, 2, 1]))


def _features(g: _Graph, features: Features, sees_booked_asks: Tensor) -> tuple[str, str]:
    layout, players, ranks = features.layout, features.players, features.ranks
    by_rank = {name: g.field(layout[name], rows, ranks) for name, rows in features.by_rank.items()}
    if "known" in by_rank:
        booked = g.ReduceSum(by_rank["books"], [1], keepdims=1)
        heeded = g.Sub(1.0, g.Mul(booked, g.Sub(1.0, sees_booked_asks)))
        by_rank["recency"] = g.Mul(by_rank["recency"], heeded)
        announced = g.Ceil(g.part(by_rank["known"], 1, 0, 1))
        by_rank["unannounced"] = g.Mul(by_rank["hand"], g.Sub(1.0, announced))
    sizes, pond = g.field(layout["hand_sizes"]), g.field(layout["pond_size"])
    books = g.ReduceSum(by_rank["books"], [2], keepdims=0)
    cards = g.Round(g.Mul(pond, float(features.deck_size)))
    on_course = g.Equal(g.Mod(cards, float(players), fmod=1), features.remainders)
    turns = g.Sub(g.Cast(on_course, to=TensorProto.FLOAT), 1 / players)
    timing = g.Mul(turns, g.Div(16.0, g.Add(cards, 4.0)))
    by_seat = g.Concat(sizes, books, timing, g.Expand(1.0, g.Shape(pond)), axis=1)
    inputs = g.Concat(*by_rank.values(), g.Expand(g.Unsqueeze(by_seat, [2]), [1, 1, ranks]), axis=1)
    pairs = g.ramps(features.pairs, g.Transpose(inputs, perm=[0, 2, 1]))
    pairs = g.Reshape(pairs, [0, ranks, players - 1, -1])
    if features.history is not None:
        recalled = _history(g, features.history, players, ranks)
        pairs = g.Concat(g.part(pairs, 3, 0, -1), recalled, g.part(pairs, 3, -1), axis=3)
    others = g.ReduceMin(g.part(sizes, 1, 1), [1]), g.ReduceMax(g.part(books, 1, 1), [1])
    return pairs, g.ramps(features.overall, g.Concat(*others, pond, cards, by_seat, axis=1))


def _history(g: _Graph, history: attention.HistoryAttention, players: int, ranks: int) -> str:
    seat, target, rank, passed, draw, book = (
        g.field(history.layout[f"ask_{name}"], len(history.lateness), -1)
        for name in ("seat", "target", "rank", "passed", "draw", "book")
    )
    heads, limit = len(history.lateness_bias), attention.MAX_ATTENTION_LOGIT
    lateness = g.Expand(history.lateness, g.Shape(book))
    asks = g.Concat(seat, target, g.Mul(passed, 4.0), draw, book, lateness, axis=2)
    read = g.linear(history.read_ask[2], g.Relu(g.linear(history.read_ask[0], asks)))
    bias = g.Mul(history.lateness_bias, 0.75 * limit * history.lateness)
    weights = g.Exp(g.Min(g.Add(g.part(read, 2, 0, heads), bias), limit))
    roles = g.Unsqueeze(g.Concat(seat, target, axis=2), [3])
    concerned = g.Reshape(g.Mul(roles, g.Unsqueeze(rank, [2])), [0, 0, -1])
    weighted = g.Concat(g.Mul(weights, g.part(read, 2, heads)), weights, axis=2)
    sums = g.MatMul(g.Transpose(concerned, perm=[0, 2, 1]), weighted)
    recalled = g.Div(g.part(sums, 2, 0, heads), g.Add(g.part(sums, 2, heads), 1.0))
    recalled = g.Transpose(g.Reshape(recalled, [0, 2, players, ranks, heads]), perm=[0, 3, 2, 4, 1])
    recalled = g.Reshape(recalled, [0, ranks, players, -1, 1])
    own = g.Expand(g.part(recalled, 2, 0, 1), [players - 1, 1, 1])
    return g.Reshape(g.Concat(own, g.part(recalled, 2, 1), axis=4), [0, 0, 0, -1])
