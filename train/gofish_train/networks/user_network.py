"""A user's own torch module as the policy of a run."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from gymnasium import spaces
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from gofish_env import Encoding
from gofish_env.utils.checks import Refusal
from gofish_env.utils.user_code import import_named, loading_code_of, name_of
from gofish_train.config import TrainConfig
from gofish_train.networks.masked_softmax import TrainerPolicy


class OwnNetwork(nn.Module):
    """The user's module, checked, in the form of SB3's `MlpExtractor`."""

    def __init__(self, name: str, build: Callable[[], Any], actions: int) -> None:
        super().__init__()
        with loading_code_of(name):
            module = build()
        if not isinstance(module, nn.Module):
            raise Refusal(f'the network "{name}" gave {type(module).__name__}, not a torch module.')
        if not any(weights.requires_grad for weights in module.parameters()):
            raise Refusal(f'the network "{name}" has no parameters to train.')
        self.name, self.module, self.actions = name, module, actions

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        outputs, rows = self.module(observations), observations.shape[0]
        if isinstance(outputs, tuple | list):
            shapes = [tuple(x.shape) if isinstance(x, Tensor) else type(x) for x in outputs]
            if shapes in [[(rows, self.actions), each] for each in ((rows,), (rows, 1))]:
                return outputs[0], outputs[1].reshape(-1, 1)
            found = f"of shapes {shapes}"
        else:
            found = f"one {type(outputs).__name__}"
        raise Refusal(
            f'the network "{self.name}" must return (logits, values), of shapes '
            f"({rows}, {self.actions}) and ({rows},) for a batch of {rows}, not {found}."
        )

    def forward_actor(self, observations: Tensor) -> Tensor:
        return self.forward(observations)[0]

    def forward_critic(self, observations: Tensor) -> Tensor:
        return self.forward(observations)[1]


class OwnPolicy(TrainerPolicy):
    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        *,
        build: Callable[[], OwnNetwork],
        **kwargs: Any,
    ) -> None:
        self._build_network = build
        super().__init__(observation_space, action_space, lr_schedule, **kwargs)

    def _build(self, lr_schedule: Schedule) -> None:
        self.mlp_extractor = self._build_network()  # type: ignore[assignment]
        self.action_net, self.value_net = nn.Identity(), nn.Identity()  # type: ignore[assignment]
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def _logits_and_values(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        return self.mlp_extractor(observations)


def network_builder(config: TrainConfig, encoding: Encoding) -> Callable[[], OwnNetwork]:
    """Calls `network(encoding)`, with `width` and `depth` if it takes them. One that differs from
    its default must be taken, lest a sweep compare equal networks under different names."""
    network, sizes = config.network, {"width": config.width, "depth": config.depth}
    name = name_of(network)
    kind = import_named(network) if isinstance(network, str) else network
    if isinstance(kind, nn.Module) or not callable(kind):
        raise Refusal(
            f'the network "{name}" must be a class, which each run builds from its seed, '
            f"not an instance of {type(kind).__name__}."
        )
    signature = inspect.signature(kind)
    bound = kind.keywords if isinstance(kind, partial) else {}
    taken = {size: sizes[size] for size in sizes if size in signature.parameters.keys() - bound}
    for size in sizes:
        if size not in taken and sizes[size] != TrainConfig.model_fields[size].default:
            raise Refusal(f'{size} is set, and the network "{name}" takes no argument "{size}".')
    try:
        signature.bind(encoding, **taken)
    except TypeError as error:
        raise Refusal(
            f'the network "{name}" is built from the encoding, and from {" and ".join(sizes)} if '
            f"it takes them ({error})."
        ) from None
    return partial(OwnNetwork, name, partial(kind, encoding, **taken), encoding.rules.num_actions)
