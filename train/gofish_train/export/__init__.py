"""A trained SB3 model as a policy that runs without torch: the same player, or a refusal."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from stable_baselines3.common.vec_env import VecNormalize

from gofish_agents.neural.policy_file import NetworkPolicy, tag_model
from gofish_env import Encoding, Refusal
from gofish_env.utils.files import write_atomically
from gofish_train.export.actor import check_kind, trace_actor
from gofish_train.export.agreement import check_agreement
from gofish_train.export.copying import random_state_kept
from gofish_train.export.inputs import check_inputs


def to_policy(
    model: Any,
    encoding: Encoding,
    *,
    play: str = "greedy",
    name: str = "model",
    normalize: VecNormalize | None = None,
) -> NetworkPolicy:
    """An SB3 model as it is now, with its `VecNormalize`. `encoding` is `env.encoding`.

    `normalize` is the `VecNormalize` of a model that was loaded without it. A model or wrapper
    that a policy file cannot reproduce is refused.
    """
    check_kind(model, play)
    if not isinstance(encoding, Encoding):
        raise Refusal(f"encoding must be an Encoding, such as env.encoding, not {encoding!r}.")
    with random_state_kept():
        normalizers = check_inputs(model, encoding, normalize)
        traced = trace_actor(model.policy, normalizers, encoding.size)
        policy = NetworkPolicy(tag_model(traced, encoding, play), name, None, encoding.observation)
        check_agreement(policy, model, normalizers)
    return policy


def save_policy(
    model: Any,
    encoding: Encoding,
    path: str | Path,
    *,
    play: str = "greedy",
    normalize: VecNormalize | None = None,
) -> None:
    """Write what `to_policy` gives as a policy file, for `gofish eval` and `load`."""
    write_atomically(path, to_policy(model, encoding, play=play, normalize=normalize).model)
