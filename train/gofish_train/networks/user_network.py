"""A user's own torch module as the policy of a run."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from gofish_env import Encoding
from gofish_env.utils.checks import Refusal, whole_number
from gofish_env.utils.user_code import import_named, loading_code_of, name_of
from gofish_train.config import TrainConfig
from gofish_train.networks.masked_softmax import TrainerPolicy


class OwnNetwork(nn.Module):
    """The user's module, checked, in the form of SB3's `MlpExtractor`.

    If it `takes_hands`, they follow each observation. The module's `forward`, which gives the
    logits and is all that is exported, never gets them.
    """

    def __init__(
        self, name: str, build: Callable[[], Any], encoding: Encoding, critic: str
    ) -> None:
        super().__init__()
        with loading_code_of(name):
            module = build()
        if not isinstance(module, nn.Module):
            raise Refusal(f'the network "{name}" gave {type(module).__name__}, not a torch module.')
        if not any(weights.requires_grad for weights in module.parameters()):
            raise Refusal(f'the network "{name}" has no parameters to train.')
        self.name, self.module, self.size, self.rules = name, module, encoding.size, encoding.rules
        self.critic_sees_hands, self.has_loss = critic == "hands", hasattr(module, "auxiliary_loss")
        self.state_shape = _check_state_shape(name, getattr(module, "state_shape", ()))
        self.takes_hands = self.critic_sees_hands or self.has_loss
        if self.critic_sees_hands and not hasattr(module, "value_with_hands"):
            raise Refusal(
                f'critic = "hands" needs a method value_with_hands(observations, hands) in the '
                f'network "{name}".'
            )

    def _outputs(self, observations: Tensor, *state: Tensor) -> tuple[Tensor, ...]:
        # A copy, since a view of the rows would still reach the hands.
        seen = observations[:, : self.size].clone() if self.takes_hands else observations
        outputs, rows, actions = self.module(seen, *state), seen.shape[0], self.rules.num_actions
        wanted = [(rows, actions), (rows,), *map(_shape_of, state)]
        if isinstance(outputs, tuple | list):
            shapes = list(map(_shape_of, outputs))
            if shapes in (wanted, [wanted[0], (rows, 1), *wanted[2:]]):
                return outputs[0], outputs[1].reshape(-1, 1), *outputs[2:]
            found = f"of shapes {shapes}"
        else:
            found = f"one {type(outputs).__name__}"
        raise Refusal(
            f'the network "{self.name}" must return (logits, values{", state" * len(state)}), of '
            f"shapes {' and '.join(map(str, wanted))} for a batch of {rows}, not {found}."
        )

    def _with_hands(
        self, method: str, observations: Tensor, state: Sequence[Tensor], *shapes: tuple[int, ...]
    ) -> Tensor:
        hands = observations[:, self.size :].unflatten(1, (self.rules.players, self.rules.ranks))
        seen = observations[:, : self.size].clone()
        given: Tensor = getattr(self.module, method)(seen, hands, *state)
        if _shape_of(given) not in shapes:
            raise Refusal(
                f'{method} of the network "{self.name}" must return a tensor of shape {shapes[0]} '
                f"for a batch of {len(hands)}, not {_shape_of(given)}."
            )
        return given

    def forward(self, observations: Tensor, *state: Tensor) -> tuple[Tensor, ...]:
        (logits, values, *after), rows = self._outputs(observations, *state), observations.shape[0]
        if self.critic_sees_hands:
            values = self._with_hands("value_with_hands", observations, after, (rows,), (rows, 1))
        return logits, values.reshape(-1, 1), *after

    def unroll(self, observations: Tensor, state: Tensor, counts: list[int]) -> tuple[Tensor, ...]:
        """`forward` along sequences that start from `state`, packed as in torch's `PackedSequence`:
        the longest first, and then `counts[step]` rows for each step."""
        steps = []
        for seen in observations.split(counts):
            steps.append(self(seen, state[: len(seen)].clone()))  # it may write over its input
            state = steps[-1][2]
        return tuple(map(torch.cat, zip(*steps, strict=True)))

    def auxiliary_loss(self, observations: Tensor, *state: Tensor) -> Tensor:
        return self._with_hands("auxiliary_loss", observations, state, ())

    def forward_actor(self, observations: Tensor, *state: Tensor) -> Any:
        logits, _, *after = self._outputs(observations, *state)
        return (logits, *after) if state else logits

    def forward_critic(self, observations: Tensor) -> Tensor:
        return self.forward(observations)[1]


def _check_state_shape(name: str, shape: Any) -> tuple[int, ...]:
    what = f'the state_shape of the network "{name}"'
    if not isinstance(shape, tuple | list):
        raise Refusal(f"{what} must be a tuple, such as (64,), not {shape!r}.")
    return tuple(whole_number(f"a side of {what}", side, 1) for side in shape)


def _shape_of(given: Any) -> Any:
    return tuple(given.shape) if isinstance(given, Tensor) else type(given)


class _WithLoss(torch.autograd.Function):
    """`values` as they are, such that any backward pass through them also descends `loss`. SB3's
    update has no place for a further term."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, loss: Tensor) -> Tensor:
        return values.clone()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        return gradient, gradient.new_ones(())


class OwnPolicy(TrainerPolicy):
    """Around an `OwnNetwork` or a `GruNetwork`."""

    mlp_extractor: Any

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        *,
        build: Callable[[], nn.Module],
        **kwargs: Any,
    ) -> None:
        self._build_network = build
        #: Each minibatch's, until the trainer has logged them.
        self.auxiliary_losses: list[float] = []
        super().__init__(observation_space, action_space, lr_schedule, **kwargs)

    def _build(self, lr_schedule: Schedule) -> None:
        self.mlp_extractor = self._build_network()
        self.state_shape = self.mlp_extractor.state_shape
        self.action_net, self.value_net = nn.Identity(), nn.Identity()  # type: ignore[assignment]
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def _logits_and_values(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        if self.state_shape:
            observations, before = observations.tensor_split([-self.state_size], dim=1)
            counts = self.counts if self.training else [len(before)]
            before = before[: counts[0]].unflatten(1, self.state_shape)
            logits, values, *state = self.mlp_extractor.unroll(observations, before, counts)
            self.next_state = state[0].detach().flatten(1)
        else:
            logits, values, *state = self.mlp_extractor(observations)
        if self.mlp_extractor.has_loss and self.training and torch.is_grad_enabled():
            loss = self.mlp_extractor.auxiliary_loss(observations, *state)
            self.auxiliary_losses.append(loss.item())
            values = _WithLoss.apply(values, loss)
        return logits, values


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
    return partial(OwnNetwork, name, partial(kind, encoding, **taken), encoding, config.critic)
