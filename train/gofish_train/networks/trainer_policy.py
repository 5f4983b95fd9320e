"""What every network of `gofish train` takes and gives, and the SB3 policy around it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from gofish_env import Encoding
from gofish_train.networks.categorical import entropy, masked_log_probs, of_actions


class Inputs(NamedTuple):
    """A batch of asks at one table, as float32 arrays. What a network does not take is empty."""

    encoding: Encoding
    observations: Any
    #: [ask, seat, rank]: the cards held, from the mover round the table. Never for the actor.
    hands: Any
    #: [sequence, *state_shape]: before each sequence's first ask.
    states: Any
    #: The asks are sequences, packed as in torch's `PackedSequence`: this many at each step.
    batch_sizes: list[int]
    #: The asks that need logits and values, since the learner makes them. None is all.
    moves: Any = None

    def to(self, device: torch.device | str) -> Inputs:
        """With tensors in place of the arrays."""
        arrays = self.observations, self.hands, self.states
        seen, hands, states = (torch.as_tensor(each, device=device) for each in arrays)
        moves = None if self.moves is None else torch.as_tensor(self.moves, device=device)
        return Inputs(self.encoding, seen, hands, states, self.batch_sizes, moves)


class Outputs(NamedTuple):
    logits: Tensor
    #: [ask, seat]: the mover's, and then round the table if the critic values every seat.
    values: Tensor
    #: After the asks of a single step, if the network has a state.
    states: Tensor | None = None

    def at(self, moves: Any) -> Outputs:
        """Of a network that may have worked out every ask."""
        if moves is None or len(moves) == len(self.logits):
            return self
        return Outputs(self.logits[moves], self.values[moves], self.states)


class TrainerPolicy(MaskableActorCriticPolicy):
    """SB3's `MlpPolicy`, on `Inputs` in place of observations. Subclasses run other networks."""

    state_shape: tuple[int, ...] = ()
    takes_hands = False
    mlp_extractor: Any

    def run(self, inputs: Inputs) -> Outputs:
        for_actor, for_critic = self.mlp_extractor(inputs.to(self.device).observations)
        return Outputs(self.action_net(for_actor), self.value_net(for_critic)).at(inputs.moves)

    def evaluate_actions(
        self, obs: Any, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """SB3's update calls this, with a minibatch's `Inputs` as they are."""
        outputs = self.run(obs)
        log_probs = masked_log_probs(outputs.logits, action_masks)
        return outputs.values, of_actions(log_probs, actions), entropy(log_probs)


class ModulePolicy(TrainerPolicy):
    """Around the module that `build` gives, which says what it takes and has a `run` of its own."""

    def __init__(self, *args: Any, build: Callable[[], nn.Module], **kwargs: Any) -> None:
        self._build_network = build
        super().__init__(*args, **kwargs)

    def _build(self, lr_schedule: Schedule) -> None:
        self.mlp_extractor = self._build_network()
        self.action_net, self.value_net = nn.Identity(), self._value_head()
        self.state_shape = self.mlp_extractor.state_shape
        self.takes_hands = self.mlp_extractor.takes_hands
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def _value_head(self) -> Any:
        return nn.Identity()

    def run(self, inputs: Inputs) -> Outputs:
        logits, latent, states = self.mlp_extractor.run(inputs.to(self.device))
        return Outputs(logits, self.value_net(latent), states).at(inputs.moves)
