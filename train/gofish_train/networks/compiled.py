"""The shared network's kernels as a step of torch's graph, for `gofish train` on a CPU."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gofish_env.engine.threads import run_together, split_rows
from gofish_env.utils.arrays import Array
from gofish_train.networks import kernels
from gofish_train.networks.feature_kernels import ABSENT, Fields
from gofish_train.networks.masked_softmax import TrainerPolicy
from gofish_train.networks.matrices import TILE_ROWS
from gofish_train.networks.policy import SharedPolicy
from gofish_train.networks.shared import HAND_FEATURES, SCORE_SCALE, SharedNetwork

# Past this many multiplications for one observation's layer, torch's products are the faster.
_MAX_PRODUCT = 2**18
# Waking a thread takes about as long as this many pairs, so the caller does that many more.
_WAKING_PAIRS = 800


class CompiledSharedPolicy(TrainerPolicy, SharedPolicy):
    """The same weights and, but for rounding, the same results."""

    def __init__(self, *args: Any, threads: int = 1, seats_valued: int = 1, **kwargs: Any) -> None:
        self._seats_valued = seats_valued
        super().__init__(*args, **kwargs)
        self._threads = threads

    @functools.cached_property
    def compiled(self) -> CompiledNetwork | None:
        network: Any = self.mlp_extractor
        if can_compile(network) and self.device.type == "cpu":
            return CompiledNetwork(network, self.value_net, self._threads)
        return None

    def __getstate__(self) -> dict[str, Any]:
        """A copy would part the arrays from their views."""
        return {name: value for name, value in vars(self).items() if name != "compiled"}

    def _logits_and_values(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        if self.compiled is None:
            return super()._logits_and_values(observations)
        return _Pass.apply(self.compiled, observations, *self.compiled.parameters)


class _Pass(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, network: CompiledNetwork, observations: Tensor, *_: Tensor
    ) -> tuple[Tensor, ...]:
        ctx.network, ctx.observations = network, observations.contiguous().numpy()
        network.read_weights()
        return tuple(map(torch.from_numpy, network.forward(ctx.observations)))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        given = (each.contiguous().numpy() for each in gradients)
        return None, None, *map(torch.from_numpy, ctx.network.backward(ctx.observations, *given))


class CompiledNetwork:
    """The arrays that the kernels work on. Their weights are those of the last `read_weights`.

    One thread cuts a batch into the same two parts as two do, so both round alike.
    """

    def __init__(self, network: SharedNetwork, value: nn.Linear, threads: int) -> None:
        plan, layers, parts = _plan(network), _layers(network, value), range(max(threads, 2))
        self._actions, self._seats_valued = network.latent_dim_pi, value.out_features
        self._arrays = [(plan, layers, *_scratch(network, plan, layers)) for _ in parts]
        self._layers = layers
        self._gradients = [_layers(network, value) for _ in parts]
        self.parameters, self._weights = zip(*_places(network, value, layers), strict=True)
        self._of_weights = [
            [place for _, place in _places(network, value, each)] for each in self._gradients
        ]
        self._threads = threads

    def read_weights(self) -> None:
        for place, weights in zip(self._weights, self.parameters, strict=True):
            place[...] = weights.detach().numpy()

    def forward(self, observations: Array) -> tuple[Array, Array]:
        """[batch, action] and [batch, seat valued]"""
        logits = np.empty((len(observations), self._actions), np.float32)
        values = np.empty((len(observations), self._seats_valued), np.float32)
        self._run(kernels.forward, self._arrays, observations, logits, values)
        return logits, values

    def backward(self, observations: Array, of_logits: Array, of_values: Array) -> list[Array]:
        """A gradient for each of `parameters`."""
        back = _transposed(self._layers)
        arrays = [(*own, back, out) for own, out in zip(self._arrays, self._gradients, strict=True)]
        parts = self._run(kernels.backward, arrays, observations, of_logits, of_values)
        by_parameter = zip(*self._of_weights[:parts], strict=True)
        return [functools.reduce(np.add, places).copy() for places in by_parameter]

    def _run(self, kernel: Callable[..., None], arrays: list[Any], *rows: Array) -> int:
        """Call `kernel` on parts of the `rows`, each with its own `arrays`. Returns their count."""
        waking = -(-_WAKING_PAIRS // self._actions)
        parts = split_rows(len(rows[0]), len(arrays), waking)
        jobs = [
            functools.partial(kernel, *own, *(array[part] for array in rows))
            for own, part in zip(arrays, parts, strict=False)
        ]
        if self._threads > 1:
            run_together(jobs)
        else:
            for job in jobs:
                job()
        return len(jobs)


def can_compile(network: SharedNetwork) -> bool:
    """Not one with attention, or a very wide one."""
    features, (width, inputs) = network.features, network.embed.weight.shape
    widest = max(inputs + 1, width if network.exchanges or network.critic_sees_hands else 0)
    for_one = (
        network.latent_dim_pi * widest * width,
        2 * width * (width + features.overall_count + 1),
    )
    return features.history is None and max(for_one) <= _MAX_PRODUCT


def _plan(network: SharedNetwork) -> kernels.Plan:
    features = network.features
    known = {name: field.slice.start for name, field in features.layout.items()}
    known |= {"players": features.players, "ranks": features.ranks}
    known |= {"deck_size": features.deck_size, "other_hands": network.view_size}
    fields = Fields(*(known.get(name, ABSENT) for name in Fields._fields))
    scales = network.pool_scale, SCORE_SCALE
    return kernels.Plan(fields.players, fields.ranks, fields, network.critic_sees_hands, *scales)


def _layers(network: SharedNetwork, value: nn.Linear) -> kernels.Layers:
    width, levels = network.embed.out_features, len(network.exchanges)
    overall = network.features.overall_count + 1
    shapes = {
        "embed": (network.embed.in_features + 1, width),
        "summarise": (width + overall, 2 * width),
        "weigh": (2 * width + overall, width),
        "with_hands": (width, width),
        "embed_hands": (HAND_FEATURES + 1, width),
        "summarise_hands": (width + 1, 2 * width),
        "value": (2 * width + 1, value.out_features),
        "from_overall": (levels, width + overall, width),
        **dict.fromkeys(("own", "same_opponent", "same_rank"), (levels, width, width)),
    }
    return kernels.Layers(**{name: np.zeros(shape, np.float32) for name, shape in shapes.items()})


def _transposed(layers: kernels.Layers) -> kernels.Layers:
    """Without the rows of the overall features and the bias, which need no gradient."""
    width = layers.embed.shape[1]
    reads_summary = {"weigh": 2 * width, "value": 2 * width}
    return kernels.Layers(
        **{
            name: layer[..., : reads_summary.get(name, width), :].swapaxes(-1, -2).copy()
            for name, layer in layers._asdict().items()
        }
    )


def _places(
    network: SharedNetwork, value: nn.Linear, layers: kernels.Layers
) -> list[tuple[Tensor, Array]]:
    """Each parameter, with the part of `layers` that stands for it."""
    places = [(value.weight, layers.value[:-1].T), (value.bias, layers.value[-1])]
    for name, array in layers._asdict().items():
        owners = (
            zip(network.exchanges, array, strict=True) if array.ndim == 3 else [(network, array)]
        )
        for owner, matrix in owners:
            if isinstance(layer := getattr(owner, name, None), nn.Linear):
                places.append((layer.weight, matrix[: layer.in_features].T))
                # The hands come with a 1 and the pairs do not, and their products are summed.
                with_bias = layers.embed_hands if name == "with_hands" else matrix
                if layer.bias is not None:
                    places.append((layer.bias, with_bias[-1]))
    return places


def _scratch(
    network: SharedNetwork, plan: kernels.Plan, layers: kernels.Layers
) -> tuple[kernels.Block, kernels.Spare]:
    games, width, levels = TILE_ROWS, network.embed.out_features, len(layers.own)
    opponents, ranks = games * (plan.players - 1), games * plan.ranks
    pairs = games * network.latent_dim_pi

    def ones(*shape: int) -> Array:
        """No kernel writes over the 1 that ends an input."""
        return np.ones(shape, np.float32)

    summary = ones(games, 2 * width)
    block = kernels.Block(
        features=ones(pairs, len(layers.embed)),
        overall=ones(games, network.features.overall_count),
        pairs=ones(levels + 1, pairs, width),
        pooled=ones(levels + 1, games, len(layers.summarise)),
        by_opponent=ones(levels, opponents, width),
        by_rank=ones(levels, ranks, width),
        added=ones(levels, pairs, width),
        summary=summary,
        weighed=ones(games, len(layers.weigh)),
        weights=ones(games, width),
        hands=ones(pairs, len(layers.embed_hands)),
        informed=ones(pairs, width),
        informed_pool=ones(games, width + 1),
        critic=summary.copy() if network.critic_sees_hands else summary,
    )
    spare = kernels.Spare(
        scores=ones(network.latent_dim_pi),
        values=ones(games, layers.value.shape[1]),
        games=ones(2, games, width),
        summary=ones(games, 2 * width),
        opponents=ones(2, opponents, width),
        ranks=ones(2, ranks, width),
        pairs=ones(3, pairs, width),
    )
    return block, spare
