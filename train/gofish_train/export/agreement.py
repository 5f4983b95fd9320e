"""The last check of an export: the file and the model score the same positions alike."""

import copy
from functools import partial
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.vec_env import VecNormalize

from gofish_agents.neural.policy_file import NetworkPolicy, open_session
from gofish_env import Refusal
from gofish_env.signatures import played_positions
from gofish_env.utils.arrays import Array
from gofish_train.export.actor import Actor, has_action_values, state_shape_of, takes_masks
from gofish_train.export.capture import copy_module

# Of the scores' size, and at least of 1. Two runtimes round float32 apart by far less.
_TOLERANCE = 1e-3


def check_agreement(file: NetworkPolicy, model: Any, normalizers: list[VecNormalize]) -> None:
    views = played_positions(file.encoding.rules)
    # Once for both, since a user's observation may be noisy.
    observations, legal = file.encoding.encode(views), views.action_mask != 0
    fed = _as_fed(observations, model.policy.observation_space.shape[0], normalizers)
    twin = copy.copy(model)
    twin.policy = copy_module(model.policy).cpu().eval()
    exported = _run_file(file, observations, state_shape_of(model.policy))[0]
    state = twin.predict(fed)[1] if state_shape_of(model.policy) else None
    if not np.isfinite(exported[legal]).all():
        raise Refusal(f"{file.name} gave a logit that is not a finite number.")
    own = _scores(twin.policy, fed, state)
    allowed = _TOLERANCE * np.abs(np.where(legal, own, 1)).max(axis=1).clip(min=1)
    gaps = _lags(exported, legal) - _lags(own, legal)
    alike = np.abs(np.where(legal, gaps, 0)).max(axis=1) <= allowed
    # Without masks a model takes its best ask of all, where the file takes its best legal one.
    more = {"action_masks": legal} if takes_masks(model) else {"state": state} if state else {}
    chosen = np.arange(len(fed)), twin.predict(fed, deterministic=True, **more)[0]
    rivals = np.where(legal[chosen][:, np.newaxis], legal, True)
    alike &= _lags(own, rivals)[chosen] <= allowed
    if not alike.all():
        raise Refusal(
            f"cannot export {type(model).__name__} with {type(model.policy).__name__}: the file "
            f"would differ from the model in {np.sum(~alike)} of {len(alike)} played positions. "
            "A file holds one pass through the network: no overridden predict or "
            "get_distribution, and no random noise."
        )


@torch.no_grad()
def check_own_agreement(file: NetworkPolicy, policy: Any) -> None:
    """For a user's module in a run."""
    seen, shape = file.encoding.encode(played_positions(file.encoding.rules)), policy.state_shape
    step = partial(copy_module(Actor(policy)).cpu().eval(), torch.tensor(seen))
    own = step(step(torch.zeros(len(seen), *shape))[1]) if shape else [step()]
    for exported, wanted in zip(_run_file(file, seen, shape), map(np.asarray, own), strict=True):
        size = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
        if not np.allclose(exported, wanted, rtol=0, atol=_TOLERANCE * size):
            raise Refusal(
                f"cannot export {file.name}: the file would differ from the network, as it does "
                "if the network adds random noise."
            )


def _run_file(file: NetworkPolicy, observations: Array, state_shape: tuple[int, ...]) -> Any:
    """Its outputs. With a state, those of a second step, so that the state is not zero."""
    session, given = open_session(file.model, file.name), {"observations": observations}
    if state_shape:
        given["state"] = np.zeros((len(observations), *state_shape), np.float32)
        given["state"] = session.run(None, given)[1]
    return session.run(None, given)


def _as_fed(observations: Array, width: int, normalizers: list[VecNormalize]) -> Array:
    """Noise stands for what the critic alone sees, so an actor that reads it will differ."""
    rows, size = observations.shape
    fed: Any = np.hstack([observations, np.random.default_rng(0).random((rows, width - size))])
    fed = fed.astype(np.float32)
    for normalizer in normalizers:
        fed = normalizer.normalize_obs(fed)
    return fed


def _scores(policy: Any, fed: Array, state: Any) -> Array:
    """The model's own action values or log probabilities."""
    observations = torch.as_tensor(fed)
    with torch.no_grad():
        if has_action_values(policy):
            return Actor(policy)(observations).numpy()
        if state is None:
            return policy.get_distribution(observations).distribution.logits.numpy()
        memory = tuple(map(torch.as_tensor, state)), torch.zeros(len(fed))
        return policy.get_distribution(observations, *memory)[0].distribution.logits.numpy()


def _lags(scores: Array, rivals: Array) -> Array:
    """How far each score lies behind the best of the `rivals` in its row."""
    return np.where(rivals, scores, -np.inf).max(axis=1, keepdims=True) - scores
