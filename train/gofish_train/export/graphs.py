"""The stock networks and `VecNormalize` as ONNX graphs.

Torch's own exporter takes seconds to capture a network, as long as a short run trains. This one
traces only the calls that the stock networks make, and takes milliseconds.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from stable_baselines3.common.torch_layers import FlattenExtractor, MlpExtractor
from stable_baselines3.common.vec_env import VecNormalize
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from gofish_train.export.capture import OPSET, copy_module
from gofish_train.networks.shared import Exchange, HistoryAttention, SharedNetwork

_INPUT, _OUTPUT = "observations", "logits"
_IR_VERSION = 8
_STOCK_LAYERS = (
    *(nn.Linear, nn.Tanh, nn.ReLU, nn.Identity, nn.Flatten),
    *(nn.Sequential, nn.ModuleList, nn.ModuleDict),
    *(FlattenExtractor, MlpExtractor, SharedNetwork, Exchange, HistoryAttention),
)


def stock_graph(actor: nn.Module, size: int) -> bytes | None:
    """The model from observations to logits, if `actor` is an unaltered shared or flat network."""
    for layer in list(actor.modules())[1:]:
        hooks = (vars(layer)[name] for name in ("_forward_hooks", "_forward_pre_hooks"))
        if type(layer) not in _STOCK_LAYERS or "forward" in vars(layer) or any(hooks):
            return None
    actor, example = copy_module(actor).cpu(), torch.zeros(1, size)
    g = _Graph(actor.state_dict(keep_vars=True) | {_INPUT: example})
    with torch.no_grad(), g:
        logits = actor(example)
    g.nodes.append(helper.make_node("Identity", [g.name(logits)], [_OUTPUT]))
    taken, given = (
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", each.shape[1]])]
        for name, each in ((_INPUT, example), (_OUTPUT, logits))
    )
    graph = helper.make_graph(g.nodes, "actor", taken, given, [*g.stored.values()])
    opsets = [helper.make_opsetid("", OPSET)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
    return model.SerializeToString()


def with_normalizers(model: bytes, normalizers: list[VecNormalize], size: int) -> bytes:
    """`model` behind these, in float64 as in SB3: a deviation near 0 magnifies any rounding."""
    proto, g, scaled = onnx.load_model_from_string(model), _Graph({}, "normalize."), _INPUT
    for each in normalizers:
        statistics: Any = each.obs_rms
        mean, deviation = statistics.mean[:size], np.sqrt(statistics.var[:size] + each.epsilon)
        centred = g.Sub(g.Cast(scaled, to=TensorProto.DOUBLE), mean.astype(np.float64))
        scaled = g.Cast(g.Div(centred, deviation.astype(np.float64)), to=TensorProto.FLOAT)
        scaled = g.Clip(scaled, -each.clip_obs, each.clip_obs)
    for node in proto.graph.node:
        node.input[:] = [scaled if name == _INPUT else name for name in node.input]
    for place, node in enumerate(g.nodes):
        proto.graph.node.insert(place, node)
    proto.graph.initializer.extend(g.stored.values())
    return proto.SerializeToString()


class _Graph(TorchFunctionMode):
    """`graph.Add(a, b)` adds that ONNX operator, and returns the name of its result.

    An operand is such a name, a tensor, an array, a list of integers, a number, or None for one
    that is left out. The `named` tensors are stored under their names. In its `with` block each
    torch call is added too. The batch must be the first axis of what is reshaped there.
    """

    def __init__(self, named: Mapping[str, Tensor], prefix: str = "") -> None:
        super().__init__()
        self.nodes: list[Any] = []
        self.stored: dict[str, Any] = {}
        #: By id, each tensor's name. With the tensor, so that its id is not used again.
        self._known = {id(each): (name, each) for name, each in named.items()}
        self._weights, self._prefix = named.keys() - {_INPUT}, prefix

    def __getattr__(self, operator: str) -> Callable[..., str]:
        def add(*operands: Any, **attributes: Any) -> str:
            inputs, result = list(map(self.name, operands)), f"{self._prefix}{len(self.nodes)}"
            self.nodes.append(helper.make_node(operator, inputs, [result], **attributes))
            return result

        return add

    def name(self, operand: Any) -> str:
        if operand is None or isinstance(operand, str):
            return operand or ""
        name, _ = self._known.get(id(operand), (None, None))
        if name is None or name in self._weights:
            name = name or f"{self._prefix}constant{len(self.stored)}"
            kind = np.float32 if isinstance(operand, int | float) else None
            values = operand.detach().numpy() if isinstance(operand, Tensor) else operand
            self.stored[name] = numpy_helper.from_array(np.asarray(values, kind), name)
        return name

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result, called = func(*args, **kwargs or {}), func.__name__.strip("_")
        if isinstance(result, Tensor) and called != "new_tensor":
            self._known[id(result)] = _operator(self, called, result, *args, **kwargs or {}), result
        return result


def _operator(g: _Graph, called: str, result: Tensor, x: Any, *more: Any, **options: Any) -> str:
    axis, shape = options.get("axis", options.get("dim")), [-1, *result.shape[1:]]
    match called:
        case "add" | "sub" | "mul" | "div" | "abs" | "ceil" | "floor" | "round" | "exp" | "tanh":
            return getattr(g, called.title())(x, *more)
        case "rsub":
            return g.Sub(*more, x)
        case "relu":
            return g.Relu(x)
        case "clip":
            return g.Clip(x, *more or (options.get("min"), options.get("max")))
        case "matmul":
            return g.MatMul(x, *more)
        case "linear":
            product = g.MatMul(x, g.Transpose(more[0]))
            return product if more[1] is None else g.Add(product, more[1])
        case "sum" | "mean" | "amin":
            reduce = getattr(g, f"Reduce{called.removeprefix('a').title()}")
            return reduce(x, [axis], keepdims=int(result.dim() == x.dim()))
        case "cat" | "concatenate":
            return g.Concat(*x, axis=axis)
        case "stack":
            return g.Concat(*(g.Unsqueeze(each, [axis]) for each in x), axis=axis)
        case "moveaxis":
            order = list(range(x.dim()))
            order.insert(more[1], order.pop(more[0]))
            return g.Transpose(x, perm=order)
        case "expand_as":
            return g.Expand(x, [1, *shape[1:]])
        case "reshape" | "flatten":
            return g.Reshape(x, shape)
        case "getitem":
            parts = [each for each in more[0] if each is not None]
            first = x.dim() - len(parts) if parts[0] is ... else 0
            for axis, part in enumerate(parts, first):
                if part not in (..., slice(None)):
                    x = g.Slice(x, [part.start or 0], [part.stop or 2**31], [axis])
            return g.Reshape(x, shape)
    raise NotImplementedError(f"the stock networks' exporter does not know {called}")
