"""What a model was fed: the encoding's observations, normalised or not, and nothing else."""

from collections.abc import Collection
from typing import Any

from gymnasium import spaces
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

from gofish_env import Encoding, Refusal, Rules
from gofish_env.signatures import played_positions
from gofish_env.utils.arrays import Array
from gofish_train.export.actor import has_action_values
from gofish_train.export.wrappers import checked_layers, require_encoding

_GIVE_STATISTICS = (
    "If it was trained under VecNormalize, give its statistics: --normalize STATS.pkl to "
    "gofish export, or normalize= to save_policy. No other wrapper's change can be exported."
)
# Normalising puts about half of all values below 0.
_SHARE_BELOW_ZERO = 0.1
# Several games, in which a field that is usually in use cannot have stayed at 0.
_STEPS_TO_MEET_EVERY_FIELD = 1000


def check_inputs(
    model: Any, encoding: Encoding, normalize: VecNormalize | None, harmless: Collection[str]
) -> list[VecNormalize]:
    """The normalisers between `encoding` and the model, in the order in which they apply."""
    layers = [] if model.env is None else checked_layers(model.env, encoding, harmless)
    if (own := recorded_encoding(model)) is not None:
        require_encoding(encoding, own, "the model")
    if (size := view_size(model, encoding.rules)) != encoding.size:
        raise Refusal(
            f"the model takes {size} values, but {encoding!r} gives {encoding.size}: "
            "give the observation that it was trained on. Stacked frames cannot be exported."
        )
    wrappers = [layer for layer in reversed(layers) if isinstance(layer, VecNormalize)]
    if normalize is not None and normalize not in wrappers:
        _check_statistics(model, normalize, wrappers)
        wrappers.append(normalize)
    normalizers, fed = [each for each in wrappers if each.norm_obs], _last_fed(model)
    if not normalizers and fed is not None:
        _check_last_fed(fed[:, :size], encoding)
    _check_fields_were_fed(model, encoding)
    # Values that are all 0 or above show that it normalised the rewards alone.
    if not wrappers and _had_vec_normalize(model) and (fed is None or (fed < 0).any()):
        raise Refusal(f"the model was saved under a VecNormalize that it lacks. {_GIVE_STATISTICS}")
    if not wrappers and fed is None and has_action_values(model.policy) and model.num_timesteps:
        raise Refusal(
            f"loading a {type(model).__name__} onto an environment erases the only sign of whether "
            "it was trained under VecNormalize: load it without one, or give normalize=."
        )
    return normalizers


def recorded_encoding(model: Any) -> Encoding | None:
    """The encoding that its policy was built with, as `SharedPolicy` can be."""
    encoding = model.policy_kwargs.get("encoding")
    return encoding if isinstance(encoding, Encoding) else None


def view_size(model: Any, rules: Rules) -> int:
    """How many values its actor reads, if its spaces fit these rules."""
    observations, actions = model.policy.observation_space, model.policy.action_space
    if not isinstance(observations, spaces.Box) or len(observations.shape) != 1:
        raise Refusal(
            f"the model observes {observations}, not the flat Box that a policy file is given."
        )
    if not isinstance(actions, spaces.Discrete) or actions.start != 0:
        raise Refusal(f"the model acts in {actions}, not in the Discrete asks of Go Fish.")
    if actions.n != rules.num_actions:
        raise Refusal(
            f"the model has {actions.n} actions, but the rules ({rules}) have {rules.num_actions}, "
            "one for each opponent and rank: give the players and ranks that it was trained with."
        )
    sees_hands = model.policy_kwargs.get("critic_sees_hands", False)
    return observations.shape[0] - rules.num_actions * bool(sees_hands)


def _last_fed(model: Any) -> Array | None:
    """A zip keeps this, but loading it onto an environment clears it."""
    return getattr(model, "_last_obs", None)


def _had_vec_normalize(model: Any) -> bool:
    """The DQN family notes an original observation in any case, so it cannot tell."""
    noted = getattr(model, "_last_original_obs", None) is not None
    return noted and isinstance(model, OnPolicyAlgorithm)


def _check_statistics(model: Any, normalize: Any, wrappers: list[VecNormalize]) -> None:
    if not isinstance(normalize, VecNormalize):
        raise Refusal(
            "normalize must be a VecNormalize, such as VecNormalize.load(path, env), "
            f"not {type(normalize).__name__}."
        )
    if any(each.norm_obs for each in wrappers):
        raise Refusal("the model's environment has a VecNormalize already: leave out normalize.")
    own, given = model.policy.observation_space.shape, normalize.observation_space.shape
    if own != given:
        raise Refusal(
            f"the statistics are of observations of shape {given}, not the model's {own}."
        )
    trained = isinstance(model, OnPolicyAlgorithm) and _last_fed(model) is not None
    if normalize.norm_obs and trained and not _had_vec_normalize(model):
        raise Refusal("the model was trained without VecNormalize: leave out the statistics.")


def _check_last_fed(values: Array, encoding: Encoding) -> None:
    """A model without its environment still shows whether its last batch was rescaled."""
    plain = encoding.space()
    altered = ((values < plain.low) | (values > plain.high)).any()
    if not altered and (values < 0).any():
        unsigned = (encoding.encode(played_positions(encoding.rules)) >= 0).all(axis=0)
        below_zero = values[:, unsigned] < 0
        altered = below_zero.sum() > _SHARE_BELOW_ZERO * below_zero.size
    if altered:
        raise Refusal(
            f"the model was last fed values from {values.min():.3g} to {values.max():.3g}, which "
            f"do not look like those of {encoding!r}. {_GIVE_STATISTICS}"
        )


def _check_fields_were_fed(model: Any, encoding: Encoding) -> None:
    """A wrapper that blanked a field shows in the optimizer: its weights never had a gradient."""
    policy = model.policy
    if policy.features_extractor_class is not FlattenExtractor:
        return
    layers = (each for each in policy.modules() if isinstance(each, nn.Linear))
    first = [each.weight for each in layers if each.in_features == encoding.size]
    states = (policy.optimizer.state.get(weights, {}) for weights in first)
    squares = [each[key] for each in states for key in ("exp_avg_sq", "square_avg") if key in each]
    if not squares or not squares[0].any() or model.num_timesteps < _STEPS_TO_MEET_EVERY_FIELD:
        return
    played = encoding.encode(played_positions(encoding.rules))
    for name, field in encoding.layout.items():
        is_usual = played[:, field.slice].any(axis=1).mean() > 0.5
        if is_usual and not squares[0][:, field.slice].any():
            raise Refusal(
                f'the model was never fed the field "{name}" of {encoding!r}, as if a wrapper had '
                "blanked it. Give an observation of your own that blanks it too."
            )
