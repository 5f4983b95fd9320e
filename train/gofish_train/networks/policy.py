"""The shared network as a policy class for sb3-contrib's `MaskablePPO`."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import torch
from gymnasium import spaces
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.preprocessing import get_flattened_obs_dim
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from gofish_env import Encoding, Rules
from gofish_env.observations import ENCODINGS
from gofish_env.rules import MAX_PLAYERS, MAX_RANKS
from gofish_env.utils.checks import Refusal, whole_number
from gofish_train.networks.categorical import entropy, masked_log_probs, of_actions, sample
from gofish_train.networks.migration import migrate_state
from gofish_train.networks.shared import SharedNetwork

# Among the weights of a network whose activation is not ReLU.
_OWN_ACTIVATION = "own_activation"


class SharedPolicy(MaskableActorCriticPolicy):
    """The shared network as a policy class for sb3-contrib's `MaskablePPO`.

    One small network reads every pair of opponent and rank, so that what it learns of one rank it
    knows of all. Pass the class to `MaskablePPO`, and its keyword arguments in `policy_kwargs`.

    Args:
        observation_space: The `Box` of a built-in observation. SB3 passes it.
        action_space: The environment's `Discrete` space. SB3 passes it.
        lr_schedule: The learning rate by remaining progress. SB3 passes it.
        encoding: The environment's `encoding`. It may be left out where the two spaces fit only one
            layout, and four suits are then assumed.
        width: Units in a layer.
        depth: Layers. In each one after the first, a pair reads the other pairs of its rank
            and of its opponent.
        critic_sees_hands: Whether each observation ends with the other seats' hands, for the
            critic alone.
        **kwargs: SB3's other options, except `net_arch`. `activation_fn` is ReLU unless it is set,
            and weights that were trained with ReLU keep it when loaded. `ortho_init` is off unless
            it is set. A `features_extractor_class` must keep the observation's size and layout.

    Raises:
        Refusal: If `net_arch` is given, the observation is your own, or the spaces fit no layout
            or several.

    Examples:
        >>> from sb3_contrib import MaskablePPO
        >>> from gofish_train import GoFishVecEnv, SharedPolicy
        >>> env = GoFishVecEnv(16, "medium", players=3)
        >>> settings = {"encoding": env.encoding, "width": 16}
        >>> model = MaskablePPO(SharedPolicy, env, n_steps=8, policy_kwargs=settings)
        >>> model.learn(128).num_timesteps
        128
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
        kwargs.setdefault("activation_fn", nn.ReLU)
        kwargs.setdefault("ortho_init", False)
        super().__init__(observation_space, action_space, lr_schedule, **kwargs)
        # With too many features a stored model still plays, so only training refuses those.
        if self.features_dim < get_flattened_obs_dim(observation_space):
            self._require_layout_kept()

    def _build(self, lr_schedule: Schedule) -> None:
        encoding, width, depth, takes_hands = self._settings.values()
        network = SharedNetwork(
            encoding, width, depth, takes_hands, activation_fn=self.activation_fn
        )
        self.mlp_extractor = network  # type: ignore[assignment]
        # SB3's own last layer would mix the pairs' scores, and undo the sharing.
        self.action_net = nn.Identity()
        self.value_net = nn.Linear(network.latent_dim_vf, 1)
        own = None if self.activation_fn is nn.ReLU else torch.ones(())
        self.register_buffer(_OWN_ACTIVATION, own)
        if self.ortho_init:
            # SB3's gains. `weigh` stands where its action layer does.
            for module, gain in ((self, 2**0.5), (network.weigh, 0.01), (self.value_net, 1.0)):
                module.apply(partial(self.init_weights, gain=gain))
        options = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **options)

    def load_state_dict(self, state_dict: Mapping[str, Any], *args: Any, **kwargs: Any) -> Any:
        """Load weights as torch does. Those trained with ReLU keep it, whatever a file names.

        Weights that an earlier release stored grow to today's shape, and give the same results.

        Args:
            state_dict: The weights by name.
            *args: Passed to `torch.nn.Module.load_state_dict`.
            **kwargs: Likewise.

        Returns:
            The missing and the unexpected keys.
        """
        has_network = "mlp_extractor.embed.weight" in state_dict
        if self.activation_fn is not nn.ReLU and has_network and _OWN_ACTIVATION not in state_dict:
            device, rate = self.device, self.optimizer.defaults["lr"]
            self.activation_fn = nn.ReLU
            self._build(lambda _: rate)
            self.to(device)
        return super().load_state_dict(migrate_state(state_dict, self), *args, **kwargs)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        own = {"net_arch": None, "share_features_extractor": self.share_features_extractor}
        return super()._get_constructor_parameters() | self._settings | own

    def _require_layout_kept(self) -> None:
        size = get_flattened_obs_dim(self.observation_space)
        if self.features_dim != size:
            raise Refusal(
                f"SharedPolicy reads an observation by its layout, so a features extractor must "
                f"give {size} values in the same places, not {self.features_dim}."
            )

    def forward(
        self, obs: Tensor, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Choose asks, as SB3's own policies do.

        Args:
            obs: A batch of observations.
            deterministic: Whether to take the likeliest ask, and not draw one.
            action_masks: `[batch, action]`, or None if every ask is allowed.

        Returns:
            The actions, the values, and each action's log-probability.
        """
        logits, summary = self._logits_and_summary(obs)
        log_probs = masked_log_probs(logits, action_masks)
        actions = log_probs.argmax(dim=0) if deterministic else sample(log_probs)
        return actions, self.value_net(summary), of_actions(log_probs, actions)

    def evaluate_actions(
        self, obs: Tensor, actions: Tensor, action_masks: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Score asks for PPO's update, as SB3's own policies do.

        Args:
            obs: A batch of observations.
            actions: The action that was taken after each.
            action_masks: `[batch, action]`, or None if every ask is allowed.

        Returns:
            The values, each action's log-probability, and the entropies.
        """
        logits, summary = self._logits_and_summary(obs)
        log_probs = masked_log_probs(logits, action_masks)
        return self.value_net(summary), of_actions(log_probs, actions), entropy(log_probs)

    def _logits_and_summary(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        network = self.mlp_extractor
        if type(self.features_extractor) is FlattenExtractor:
            return network(observations.float())
        self._require_layout_kept()
        features = self.extract_features(observations)
        if isinstance(features, tuple):
            return network.forward_actor(features[0]), network.forward_critic(features[1])
        return network(features)


def _find_encoding(
    observations: spaces.Space[Any],
    actions: spaces.Space[Any],
    given: Encoding | None,
    with_hands: bool,
) -> Encoding:
    if not isinstance(observations, spaces.Box) or not isinstance(actions, spaces.Discrete):
        raise Refusal("SharedPolicy needs the Box observation and Discrete action of GoFish-v0.")
    if given is not None and given.function is not None:
        raise Refusal(
            f'SharedPolicy reads the fields of a built-in observation, and "{given.name}" has '
            'none: use "MlpPolicy".'
        )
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
    # Observations with one layout, as history and since_last, make the same network.
    if len({(each.rules, tuple(each.layout)) for each in fitting}) != 1:
        raise Refusal(
            f"SharedPolicy cannot tell the layout of observations of shape {observations.shape} "
            f'with {count} actions: pass policy_kwargs={{"encoding": env.encoding}}.'
        )
    return fitting[0]
