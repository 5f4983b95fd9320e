"""The shared network in `gofish train`. On a CPU its kernel is a step of torch's graph."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gofish_agents.neural.shared.interpreter import DOT, GATE, GIVE, MOVE, PRODUCT, TAKE, run
from gofish_agents.neural.shared.network import Layers, flat_rows
from gofish_agents.neural.shared.program import ZEROS, Matrix, Operation, Program
from gofish_agents.neural.shared.weights import SEES_BOOKED_ASKS, Weights
from gofish_env import Encoding, Rules
from gofish_env.engine.threads import run_together, split_rows
from gofish_env.utils.arrays import Array
from gofish_train.networks.migration import migrate_state, network_weights
from gofish_train.networks.shared import SeatValues
from gofish_train.networks.trainer_policy import Inputs, ModulePolicy, Outputs

# Past this width, torch's products are the faster.
_MAX_WIDTH = 256
# Waking a thread takes about as long as this many pairs, so the caller does that many more.
_WAKING_PAIRS = 1600
# A smaller gradient is dropped: its products would be denormal numbers, which are slow.
_LEAST_GRADIENT = 1e-24


class CompiledSharedPolicy(ModulePolicy):
    """Around a `SharedNetwork`, with the same results but for rounding."""

    def __init__(self, *args: Any, threads: int, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._threads = threads
        self._passes: dict[Rules, Passes] = {}

    def _value_head(self) -> nn.Linear:
        units, every_seat = self.mlp_extractor.latent_dim_vf, self.mlp_extractor.values_every_seat
        return SeatValues(units) if every_seat else nn.Linear(units, 1)

    def __getstate__(self) -> dict[str, Any]:
        """A copy would part the arrays from their views."""
        return vars(self) | {"_passes": {}}

    def load_state_dict(self, state_dict: Mapping[str, Any], *args: Any, **kwargs: Any) -> Any:
        return super().load_state_dict(migrate_state(state_dict, self), *args, **kwargs)

    @property
    def is_compiled(self) -> bool:
        """Not with attention, on another device, or if it is very wide."""
        embed = self.mlp_extractor.embed.weight
        return not self.mlp_extractor.attends and len(embed) <= _MAX_WIDTH and embed.is_cpu

    def run(self, inputs: Inputs) -> Outputs:
        if not self.is_compiled:
            return super().run(inputs)
        rules = inputs.encoding.rules
        if rules not in self._passes:
            self._passes[rules] = Passes(self, inputs.encoding, self._threads)
        passes = self._passes[rules]
        if torch.is_grad_enabled():
            outputs = _Pass.apply(passes, inputs, *passes.tensors)
        else:
            outputs = torch.from_numpy(passes.forward(inputs))
        return Outputs(*outputs.tensor_split([rules.num_actions], dim=1)).at(inputs.moves)


class _Pass(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, passes: Passes, inputs: Inputs, *_: Tensor) -> Tensor:
        ctx.passes, ctx.inputs = passes, inputs
        return torch.from_numpy(passes.forward(inputs))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        given = gradient.hardshrink(_LEAST_GRADIENT).contiguous().numpy()
        return None, None, *map(torch.from_numpy, ctx.passes.backward(ctx.inputs, given))


class Passes:
    """A policy's forward and backward pass at one table.

    A minibatch's pairs would outgrow the processor's cache, so the backward pass works the forward
    one again. One thread cuts a batch into the same two parts as two do, so both round alike.
    """

    def __init__(self, policy: Any, encoding: Encoding, threads: int) -> None:
        state = policy.state_dict(keep_vars=True)
        self.tensors, self._threads = list(state.values()), threads
        #: Views of the tensors, which the optimizer changes in place.
        self._weights: Weights = network_weights(state)
        self._layers = layers = Layers(self._weights, encoding)
        self._forward = layers.encoded()
        targets, self._sources, self._factors = map(np.concatenate, zip(*layers.terms, strict=True))
        self._targets, self._nth_target = np.unique(targets, return_inverse=True)
        self._matrices = _add_backward(layers)
        self._backward = (code := layers.encoded())[code["code"] != GIVE]
        self._gradients = np.empty_like(self._targets)
        for matrix, gradient, _ in self._matrices:
            after = self._targets >= matrix.start
            self._gradients[after] = self._targets[after] + gradient.start - matrix.start
        self._loaded: Array = np.zeros(0)
        self._spaces = [layers.workspace() for _ in range(max(threads, 2))]

    def forward(self, inputs: Inputs) -> Array:
        joined = np.concatenate([each.ravel() for each in self._weights.values()])
        if not np.array_equal(joined, self._loaded):
            packed = np.bincount(self._nth_target, self._factors * joined[self._sources])
            self._layers.table["sees_booked_asks"] = self._weights[SEES_BOOKED_ASKS]
            for memory, _ in self._spaces:
                memory[self._targets] = packed
            self._loaded = joined
        outputs = np.zeros((len(inputs.observations), self._layers.outputs), np.float32)
        self._run(self._forward, inputs, outputs)
        return outputs

    def backward(self, inputs: Inputs, of_outputs: Array) -> list[Array]:
        """A gradient for each of `tensors`, at the weights of the last `forward`."""
        for memory, _ in self._spaces:
            memory[self._gradients] = 0
            for matrix, _, transposed in self._matrices:
                if transposed is not None:
                    transposed.within(memory)[...] = matrix.within(memory).T
        self._run(self._backward, inputs, of_outputs)
        packed = functools.reduce(np.add, (memory[self._gradients] for memory, _ in self._spaces))
        count = len(self._loaded)
        joined = np.bincount(self._sources, self._factors * packed[self._nth_target], count)
        joined = joined.astype(np.float32)
        return [np.asarray(joined[places]) for places in self._layers.places.values()]

    def _run(self, code: Array, inputs: Inputs, outputs: Array) -> None:
        waking = -(-_WAKING_PAIRS // self._layers.rules.num_actions)
        rows = inputs.observations, flat_rows(inputs.hands), outputs
        parts = split_rows(len(outputs), len(self._spaces), waking)
        jobs = [
            functools.partial(run, self._layers.table, code, *space, *(each[part] for each in rows))
            for space, part in zip(self._spaces, parts, strict=False)
        ]
        if self._threads > 1:
            run_together(jobs)
        else:
            for job in jobs:
                job()


def _add_backward(program: Program) -> list[tuple[Matrix, Matrix, Matrix | None]]:
    """Append the gradient of each operation, from the last to the first.

    Returns each matrix of weights in the order of the memory, where its gradient is summed, and
    where it must lie transposed.
    """
    gradients: dict[Matrix, Matrix] = {}
    worked_out, matrices = set(program.written), []

    def of(matrix: Matrix) -> Matrix:
        if matrix not in gradients:
            gradients[matrix] = program.new(matrix.rows, matrix.width)
        return gradients[matrix]

    for op in reversed(program.operations[:]):
        if op.code == GIVE:
            program.add(op._replace(code=TAKE, out=of(op.left)))
        elif op.code == MOVE:
            back = op._replace(out=of(op.left), left=of(op.out), out_link=op.link, link=op.out_link)
            program.add(back)
        elif op.code == DOT:
            program.add(Operation(MOVE, of(op.left), op.right, of(op.out), link=op.link))
            program.add(Operation(MOVE, of(op.right), op.left, of(op.out), out_link=op.link))
        elif op.code == GATE:
            program.add(Operation(GATE, of(op.left), of(op.out), op.left, ZEROS))
            if op.base is not None and op.base != ZEROS:
                gradients[op.base] = of(op.out)  # nothing later has read it
        else:
            summed, transposed = of(op.right), None
            program.add(Operation(PRODUCT, summed, op.left, of(op.out), summed, transposed=True))
            if op.left in worked_out:
                transposed = program.new(op.right.width, op.right.rows)
                program.add(Operation(PRODUCT, of(op.left), of(op.out), transposed))
            matrices.append((op.right, summed, transposed))
    return sorted(matrices)
