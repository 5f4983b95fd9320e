"""What a model was fed: the encoding's observations, normalised or not, and nothing else."""

from __future__ import annotations

from typing import Any

from gymnasium import spaces
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.vec_env import VecNormalize

from gofish_env import Encoding, Refusal, Rules
from gofish_env.utils.arrays import Array
from gofish_train.export.environment import check_environment
from gofish_train.export.layers import layers_of, normalizes
from gofish_train.export.positions import played_positions, require_encoding

_GIVE_STATISTICS = (
    "If it was trained under VecNormalize, give its statistics: --normalize STATS.pkl to "
    "gofish export, or normalize= to save_policy. No other wrapper's change can be exported."
)
# Normalising puts about half of all values below 0.
_SHARE_BELOW_ZERO = 0.1


def check_inputs(
    model: Any, encoding: Encoding, normalize: VecNormalize | None
) -> list[VecNormalize]:
    """The normalisers between `encoding` and the model, in the order in which they apply."""
    env = getattr(model, "env", None)
    if env is not None:
        check_environment(env, encoding)
    if (own := recorded_encoding(model)) is not None:
        require_encoding(encoding, own, "the model")
    _check_spaces(model, encoding)
    layers = [] if env is None else layers_of(env)
    wrappers = [layer for layer in reversed(layers) if isinstance(layer, VecNormalize)]
    if normalize is not None and normalize not in wrappers:
        _check_statistics(model, normalize, wrappers)
        wrappers.append(normalize)
    normalizers = list(filter(normalizes, wrappers))
    if not normalizers:
        _check_last_fed(model, encoding)
    fed = _last_fed(model)
    # Values that are all 0 or above show that it normalised the rewards alone.
    if not wrappers and _had_vec_normalize(model) and (fed is None or (fed < 0).any()):
        raise Refusal(f"the model was saved under a VecNormalize that it lacks. {_GIVE_STATISTICS}")
    return normalizers


def recorded_encoding(model: Any) -> Encoding | None:
    """The encoding that its policy was built with, as `SharedPolicy` can be."""
    encoding = getattr(model, "policy_kwargs", {}).get("encoding")
    return encoding if isinstance(encoding, Encoding) else None


def view_size(model: Any) -> int:
    """How many values its actor reads."""
    observations, actions = model.policy.observation_space, model.policy.action_space
    if not isinstance(observations, spaces.Box) or len(observations.shape) != 1:
        raise Refusal(
            f"the model observes {observations}, not the flat Box that a policy file is given."
        )
    if not isinstance(actions, spaces.Discrete) or actions.start != 0:
        raise Refusal(f"the model acts in {actions}, not in the Discrete asks of Go Fish.")
    sees_hands = getattr(model, "policy_kwargs", {}).get("critic_sees_hands", False)
    return observations.shape[0] - (int(actions.n) if sees_hands else 0)


def check_actions(model: Any, rules: Rules) -> None:
    actions = model.policy.action_space.n
    if actions != rules.num_actions:
        raise Refusal(
            f"the model has {actions} actions, but the rules ({rules}) have {rules.num_actions}, "
            "one for each opponent and rank: give the players and ranks that it was trained with."
        )


def _check_spaces(model: Any, encoding: Encoding) -> None:
    size = view_size(model)
    check_actions(model, encoding.rules)
    if size != encoding.size:
        raise Refusal(
            f"the model takes {size} values, but {encoding!r} gives {encoding.size}: "
            "give the observation that it was trained on. Stacked frames cannot be exported."
        )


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
    if any(map(normalizes, wrappers)):
        raise Refusal("the model's environment has a VecNormalize already: leave out normalize.")
    own, given = model.policy.observation_space.shape, normalize.observation_space.shape
    if own != given:
        raise Refusal(
            f"the statistics are of observations of shape {given}, not the model's {own}."
        )
    trained = isinstance(model, OnPolicyAlgorithm) and _last_fed(model) is not None
    if normalizes(normalize) and trained and not _had_vec_normalize(model):
        raise Refusal("the model was trained without VecNormalize: leave out the statistics.")


def _check_last_fed(model: Any, encoding: Encoding) -> None:
    """This is all that a model without its environment shows of its wrappers."""
    if (fed := _last_fed(model)) is None:
        return
    plain, values = encoding.space(), fed[:, : encoding.size]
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
