"""A trained SB3 model as a policy that runs without torch: the same player, or a refusal."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from stable_baselines3.common.vec_env import VecNormalize

from gofish_agents.neural.policy_file import (
    NetworkPolicy,
    check_destination,
    open_policy,
    tag_model,
)
from gofish_env import TASKS, Encoding, Refusal
from gofish_env.envs.task_encodings import task_encoding
from gofish_env.signatures import seeded_global_streams
from gofish_env.utils.files import write_atomically
from gofish_train.export.actor import check_kind, takes_masks, trace_actor
from gofish_train.export.agreement import check_agreement
from gofish_train.export.inputs import check_inputs


def to_policy(
    model: Any,
    encoding: Encoding | str,
    *,
    play: str = "greedy",
    name: str = "model",
    normalize: VecNormalize | None = None,
    harmless: Iterable[type | str] = (),
) -> NetworkPolicy:
    """Turn a Stable-Baselines3 model into a policy that plays as the model does now.

    The policy is a copy, so further training does not change it. Its scores are compared with the
    model's on 512 played positions. Where a model that takes no masks would make an illegal ask,
    the policy makes its best legal one. But `benchmark` scores it as it trained, with a random ask
    in place of the illegal one, and so does `evaluate` if it needs every ask. The first export of a
    network takes a few seconds, and later ones in the same process reuse its graph.

    Args:
        model: A PPO, MaskablePPO, RecurrentPPO, A2C, TRPO, DQN or QR-DQN model, with any network
            that `torch.export` can capture.
        encoding: The observation that the model was trained on, usually `env.encoding`, or the id
            of its task. The rules may differ from those of training, but not in players or ranks.
        play: `"greedy"` makes the best ask, and `"sample"` draws one by the model's probabilities.
            DQN and QR-DQN can only be greedy.
        name: What results call the policy.
        normalize: The `VecNormalize` of a model that was loaded without it. One in the model's
            own environment is found without this. Its statistics become part of the policy.
        harmless: Classes, or their names, of wrappers and environments of your own that pass
            observations, masks and actions on unchanged. Reward wrappers and the stock monitors,
            recorders and time limits need not be listed. A `SubprocVecEnv` must be, since nothing
            in its workers can be checked.

    Returns:
        A policy for `evaluate`, a tournament or an environment's opponents.

    Raises:
        Refusal: If the policy might not play as the model does. The message names the cause, such
            as an unknown wrapper, another observation or missing statistics.

    Examples:
        >>> from sb3_contrib import MaskablePPO
        >>> from gofish_agents import evaluate
        >>> from gofish_train import GoFishVecEnv, to_policy
        >>> env = GoFishVecEnv(8, "random")
        >>> model = MaskablePPO("MlpPolicy", env, n_steps=8).learn(64)
        >>> evaluate(to_policy(model, env.encoding), "random", games=100).games
        100
    """
    check_kind(model, play)
    if str(encoding).removeprefix("gofish_env:") in TASKS:
        encoding = task_encoding(str(encoding))
    if not isinstance(encoding, Encoding):
        raise Refusal(
            f"encoding must be a task's id or an Encoding, such as env.encoding, not {encoding!r}."
        )
    with seeded_global_streams():
        normalizers = check_inputs(model, encoding, normalize, _class_names(harmless))
        graph = trace_actor(model.policy, normalizers, encoding.size, name)
        file = tag_model(graph, encoding, play, masked=takes_masks(model))
        policy = open_policy(file, name, observation=encoding.observation, allow_changes=True)
        check_agreement(policy, model, normalizers)
    return policy


def save_policy(
    model: Any,
    encoding: Encoding | str,
    path: str | Path,
    *,
    play: str = "greedy",
    normalize: VecNormalize | None = None,
    harmless: Iterable[type | str] = (),
) -> None:
    """Write a Stable-Baselines3 model as a policy file, which plays without torch.

    The file holds what `to_policy` returns, after the same checks. `gofish_agents.load` and every
    command that takes a policy open it.

    Args:
        model: A PPO, MaskablePPO, RecurrentPPO, A2C, TRPO, DQN or QR-DQN model.
        encoding: What the model was trained on: usually `env.encoding`, or the id of its task.
        path: The file to write. An earlier policy file there is replaced.
        play: `"greedy"` or `"sample"`: how the file plays unless it is told otherwise.
        normalize: The `VecNormalize` of a model that was loaded without it.
        harmless: Classes, or their names, of wrappers and environments of your own that pass
            observations, masks and actions on unchanged.

    Raises:
        Refusal: If `to_policy` refuses the model, or if `path` is the policy of a training run or
            a file of another kind. Nothing is written then.

    Examples:
        >>> from sb3_contrib import MaskablePPO
        >>> from gofish_agents import load
        >>> from gofish_train import GoFishVecEnv, save_policy
        >>> env = GoFishVecEnv(8, "random")
        >>> model = MaskablePPO("MlpPolicy", env, n_steps=8).learn(64)
        >>> save_policy(model, env.encoding, "mine.onnx")
        >>> load("mine.onnx").play
        'greedy'
    """
    check_destination(path)
    policy = to_policy(model, encoding, play=play, normalize=normalize, harmless=harmless)
    write_atomically(path, policy.model)


def _class_names(kinds: Iterable[type | str]) -> list[str]:
    """Names, since a class may be another object in a worker process."""
    listed = list(kinds) if isinstance(kinds, Iterable) and not isinstance(kinds, str) else [kinds]
    if not all(isinstance(each, type | str) for each in listed):
        raise Refusal(f"harmless must list classes or their names, not {kinds!r}.")
    return [each.__name__ if isinstance(each, type) else str(each) for each in listed]
