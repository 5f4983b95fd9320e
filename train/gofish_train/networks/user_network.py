"""A user's own torch module as the policy of a run."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from gofish_env import Encoding
from gofish_env.utils.checks import Refusal, whole_number
from gofish_env.utils.user_code import import_named, loading_code_of, name_of
from gofish_train.config import TrainConfig
from gofish_train.networks.categorical import MASKED_LOGIT
from gofish_train.networks.trainer_policy import Inputs, ModulePolicy, Outputs


class OwnNetwork(nn.Module):
    """The user's module, checked. Its `forward`, which gives the logits and is all that is
    exported, never gets the hands."""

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
        self.name, self.module, self.actions = name, module, encoding.rules.num_actions
        self.critic_sees_hands, self.has_loss = critic == "hands", hasattr(module, "auxiliary_loss")
        self.state_shape = _check_state_shape(name, getattr(module, "state_shape", ()))
        self.takes_hands = self.critic_sees_hands or self.has_loss
        #: Each minibatch's, until the trainer has logged them.
        self.auxiliary_losses: list[float] = []
        if self.critic_sees_hands and not hasattr(module, "value_with_hands"):
            raise Refusal(
                f'critic = "hands" needs a method value_with_hands(observations, hands) in the '
                f'network "{name}".'
            )

    def _step(self, observations: Tensor, *state: Tensor) -> tuple[Tensor, ...]:
        # Copies, since a module may write over what it is given.
        outputs = self.module(*(each.clone() for each in (observations, *state)))
        rows, actions = observations.shape[0], self.actions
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
        self, method: str, inputs: Inputs, states: Tensor | None, *shapes: tuple[int, ...]
    ) -> Tensor:
        state = [] if states is None else [states]
        given: Tensor = getattr(self.module, method)(
            inputs.observations.clone(), inputs.hands.clone(), *state
        )
        if _shape_of(given) not in shapes:
            raise Refusal(
                f'{method} of the network "{self.name}" must return a tensor of shape {shapes[0]} '
                f"for a batch of {len(inputs.hands)}, not {_shape_of(given)}."
            )
        return given

    def run(self, inputs: Inputs) -> Outputs:
        outputs = self._unroll(inputs) if self.state_shape else self._step(inputs.observations)
        logits, values, states = Outputs(*outputs)
        if self.critic_sees_hands:
            rows = len(logits)
            values = self._with_hands("value_with_hands", inputs, states, (rows,), (rows, 1))
        return Outputs(logits, values.reshape(-1, 1), states)

    def _unroll(self, inputs: Inputs) -> tuple[Tensor, ...]:
        steps, state = [], inputs.states
        for observations in inputs.observations.split(inputs.batch_sizes):
            steps.append(self._step(observations, state[: len(observations)]))
            state = steps[-1][2]
        return tuple(map(torch.cat, zip(*steps, strict=True)))

    def auxiliary_loss(self, inputs: Inputs, outputs: Outputs) -> Tensor:
        return self._with_hands("auxiliary_loss", inputs, outputs.states, ())

    def forward_actor(self, observations: Tensor, *state: Tensor) -> Any:
        logits, _, *after = self._step(observations, *state)
        return (logits, *after) if state else logits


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


class OwnPolicy(ModulePolicy):
    """Around an `OwnNetwork`, whose own loss it adds to PPO's."""

    def run(self, inputs: Inputs) -> Outputs:
        outputs = super().run(inputs := inputs.to(self.device))
        # It may mask by itself, with infinities.
        outputs = outputs._replace(logits=outputs.logits.clamp(min=MASKED_LOGIT))
        if not (self.mlp_extractor.has_loss and self.training):
            return outputs
        loss = self.mlp_extractor.auxiliary_loss(inputs, outputs)
        self.mlp_extractor.auxiliary_losses.append(loss.item())
        return outputs._replace(values=_WithLoss.apply(outputs.values, loss))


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
