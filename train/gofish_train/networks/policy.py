"""The shared network as a policy class for sb3-contrib's `MaskablePPO`."""

from __future__ import annotations

from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from gofish_env import Encoding, Rules
from gofish_env.checks import Refusal, whole_number
from gofish_env.observations import ENCODINGS
from gofish_env.rules import MAX_PLAYERS, MAX_RANKS
from gofish_train.networks.shared import SharedNetwork

# As in sb3-contrib: its exponential is 0, and times 0 it is still a number.
_MASKED_LOGIT = -1e8


class SharedPolicy(MaskableActorCriticPolicy):
    """`MaskablePPO(SharedPolicy, env)`: weights shared across ranks and across opponents.

    `policy_kwargs` may set `width` and `depth`. The layout is worked out from the spaces; where
    they fit more than one, pass `encoding=env.encoding`.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        *,
        encoding: Encoding | None = None,
        width: int = 32,
        depth: int = 1,
        critic_sees_hands: bool = False,
        **kwargs: Any,
    ) -> None:
        if kwargs.get("net_arch") is not None:
            raise Refusal("SharedPolicy takes width and depth in place of net_arch.")
        self._settings: dict[str, Any] = {
            "encoding": _find_encoding(
                observation_space, action_space, encoding, critic_sees_hands
            ),
            "width": whole_number("width", width, 1),
            "depth": whole_number("depth", depth, 1),
            "critic_sees_hands": critic_sees_hands,
        }
        super().__init__(observation_space, action_space, lr_schedule, **kwargs)

    def _build(self, lr_schedule: Schedule) -> None:
        network = SharedNetwork(**self._settings)
        self.mlp_extractor = network  # type: ignore[assignment]
        # SB3's own last layer would mix the pairs' scores, and undo the sharing.
        self.action_net = nn.Identity()
        self.value_net = nn.Linear(network.latent_dim_vf, 1)
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | self._settings | {"net_arch": None}

    # The rest does what SB3's distribution objects do, without their cost.

    def _values_and_log_odds(self, observations: Any, masks: Any) -> tuple[Tensor, Tensor]:
        logits, summary = self.mlp_extractor(observations.float())
        if masks is not None:
            illegal = torch.as_tensor(masks, device=logits.device).reshape(logits.shape) == 0
            logits = logits.masked_fill(illegal, _MASKED_LOGIT)
        return self.value_net(summary), logits.log_softmax(dim=1)

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        values, log_odds = self._values_and_log_odds(obs, action_masks)
        if deterministic:
            actions = log_odds.argmax(dim=1, keepdim=True)
        else:
            totals = log_odds.softmax(dim=1).cumsum(dim=1)
            drawn = totals[:, -1:] * (1 - torch.rand_like(values))
            actions = (totals < drawn).sum(dim=1, keepdim=True)
        return actions.squeeze(1), values, log_odds.gather(1, actions).squeeze(1)

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        values, log_odds = self._values_and_log_odds(obs, action_masks)
        entropy = -(log_odds.softmax(dim=1) * log_odds).sum(dim=1)
        return values, log_odds.gather(1, actions.reshape(-1, 1)).squeeze(1), entropy


def _find_encoding(
    observations: spaces.Space[Any],
    actions: spaces.Space[Any],
    given: Encoding | None,
    with_hands: bool,
) -> Encoding:
    if not isinstance(observations, spaces.Box) or not isinstance(actions, spaces.Discrete):
        raise Refusal("SharedPolicy needs the Box observation and Discrete action of GoFish-v0.")
    count = int(actions.n)
    tables = [
        Rules(players, count // (players - 1), hand_size=1)
        for players in range(2, MAX_PLAYERS + 1)
        if count % (players - 1) == 0 and max(2, players / 4) <= count // (players - 1) <= MAX_RANKS
    ]
    candidates = [given] if given else [Encoding(r, name) for r in tables for name in ENCODINGS]
    fitting = [
        encoding
        for encoding in candidates
        if observations.shape == (encoding.size + count * with_hands,)
        and encoding.rules.num_actions == count
    ]
    if len(fitting) != 1:
        raise Refusal(
            f"SharedPolicy cannot tell the layout of observations of shape {observations.shape} "
            f'with {count} actions: pass policy_kwargs={{"encoding": env.encoding}}.'
        )
    return fitting[0]
