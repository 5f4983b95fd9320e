"""Any torch module as an ONNX model, by torch's own exporter.

That takes seconds, and a run exports often. So a graph is kept under the torch calls that made it,
and a module that makes the same calls gets the same graph with its own weights.
"""

import copy
import io
import logging
import textwrap
import warnings
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, TypeVar

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from gofish_env import Refusal

OPSET = 18
_GRAPHS_KEPT = 16
_graphs: dict[Hashable, bytes] = {}

Module = TypeVar("Module", bound=nn.Module)


def copy_module(module: Module) -> Module:
    """A deep copy, without a policy's optimizer."""
    with _Detaching():
        return copy.deepcopy(module, {id(getattr(module, "optimizer", None)): None})


class _Detaching(TorchFunctionMode):
    """Lets `deepcopy` take what a pass has left on a module, as `spectral_norm` leaves a weight."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is Tensor.__deepcopy__ and not args[0].is_leaf:
            return args[0].detach().clone()
        return func(*args, **kwargs or {})


def capture(network: nn.Module, size: int, owner: str, state_shape: tuple[int, ...] = ()) -> bytes:
    """The model from `size` "observations" to "logits", with weights under their torch names.
    With a `state_shape` it also takes a "state", and gives the "next_state"."""
    network, examples = copy_module(network).cpu().eval(), {"observations": torch.zeros(3, size)}
    if state_shape:
        examples["state"] = torch.zeros(3, *state_shape)
    weights: dict[str, Tensor] = dict(network.named_parameters(remove_duplicate=False))
    weights |= network.named_buffers(remove_duplicate=False)
    with torch.no_grad(), _CallLog(examples | weights) as log:
        result = log.describe(network(*examples.values()))
    calls = (*log.calls, result)
    graph = _graphs.pop(calls, None) or _export(network, examples, owner)
    _graphs[calls] = graph
    if len(_graphs) > _GRAPHS_KEPT:
        del _graphs[next(iter(_graphs))]
    model = onnx.load_model_from_string(graph)
    for stored in model.graph.initializer:
        if stored.name in weights:
            values = weights[stored.name].detach().numpy()
            stored.CopyFrom(onnx.numpy_helper.from_array(values, stored.name))
    return model.SerializeToString()


class _CallLog(TorchFunctionMode):
    """Notes each torch call with all its arguments, but not the values of the `named` tensors."""

    def __init__(self, named: dict[str, Tensor]) -> None:
        super().__init__()
        self.calls: list[Hashable] = [
            (name, each.shape, each.dtype) for name, each in named.items()
        ]
        # With the tensor itself, so that its id is not used again.
        self._known: dict[int, Any] = {id(each): (name, each) for name, each in named.items()}

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.calls.append((func, self.describe(args), self.describe(list((kwargs or {}).items()))))
        result = func(*args, **kwargs or {})
        for place, part in enumerate(result if isinstance(result, tuple | list) else [result]):
            self._known[id(part)] = (len(self.calls), place), part
        return result

    def describe(self, value: Any) -> Hashable:
        if isinstance(value, tuple | list):
            return tuple(map(self.describe, value))
        if isinstance(value, Tensor):
            known = self._known.get(id(value))
            return known[0] if known else self.describe(value.detach().numpy())
        if isinstance(value, np.ndarray):
            return value.shape, value.dtype, value.tobytes()
        return repr(value)


def _export(network: nn.Module, examples: dict[str, Tensor], owner: str) -> bytes:
    try:
        with _silence():
            given = tuple(examples.values())
            shapes = tuple({0: torch.export.Dim.DYNAMIC} for _ in given)
            program = torch.export.export(network, given, dynamic_shapes=shapes, strict=False)
            exported: Any = torch.onnx.export(
                program,
                input_names=list(examples),
                output_names=["logits", "next_state"][: len(given)],
                opset_version=OPSET,
                dynamo=True,
                optimize=False,  # it would fold weights together, as onnxruntime does on loading
            )
            model = exported.model_proto
    except Exception as error:  # torch's errors share no base class
        raise Refusal(f"cannot export {owner} to ONNX: {_reason(error)}.") from None
    _strip_notes(model)
    return model.SerializeToString()


def _reason(error: BaseException) -> str:
    while error.__cause__ is not None:
        error = error.__cause__
    if "data-dependent" in str(error):
        return "its Python code branches on a tensor's values. Use torch.where instead"
    if "specialized" in str(error):
        return "its code fixes the size of the batch. Use x.shape[0], not len(x) or int(...)"
    first_line = str(error).strip().partition("\n")[0].partition(". ")[0]
    return textwrap.shorten(first_line or type(error).__name__, 200).rstrip(".")


@contextmanager
def _silence() -> Iterator[None]:
    """The exporter logs its progress, and prints the whole graph when it fails."""
    level, sink = logging.root.manager.disable, io.StringIO()
    logging.disable(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stdout(sink), redirect_stderr(sink):
            yield
    finally:
        logging.disable(level)


def _strip_notes(message: Any) -> None:
    """The exporter notes a stack trace, with this machine's paths, on every node."""
    for field, value in message.ListFields():
        if field.name in ("metadata_props", "doc_string", "value_info"):
            message.ClearField(field.name)
        elif field.message_type is not None:
            for part in [value] if hasattr(value, "ListFields") else value:
                _strip_notes(part)
