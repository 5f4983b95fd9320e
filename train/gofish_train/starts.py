"""The weights that `start_from` names: a run's checkpoint, or the actor of a shared network."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch

from gofish_agents import load
from gofish_agents.loading import is_built_in
from gofish_agents.neural.policy_file import NetworkPolicy
from gofish_agents.neural.shared.weights import size_of
from gofish_agents.neural.shipped import OBSERVATION, Expert, Master, expert_model, shipped_weights
from gofish_env import Policy, Rules
from gofish_env.utils.checks import Refusal
from gofish_train.config import WITHOUT_LOG, TrainConfig, load_config
from gofish_train.run.checkpoint import read_checkpoint
from gofish_train.run.code_check import change_refusal, changed_since_source
from gofish_train.run.folder import RunFolder

# The defaults for random weights would wreck a trained policy within a few updates.
_FINE_TUNING = {"reward": "win", "learning_rate": 0.001, "entropy": 0.01}


class Start(NamedTuple):
    """`learner` is as in a checkpoint, or has only the `actor`. `settings` suit it."""

    name: str
    learner: dict[str, Any]
    settings: dict[str, Any]


def is_run(source: str | Policy) -> bool:
    """Otherwise it names a policy."""
    return isinstance(source, str) and RunFolder(source).checkpoint.exists()


def load_start(source: str | Policy) -> Policy:
    try:
        return load(source)
    except Refusal as error:
        raise Refusal(f"there is no checkpoint to start from at {source}, and {error}") from None


def start_of(policy: Policy, rules: Rules) -> Start | None:
    """None unless it is a shared network that reads no history."""
    if isinstance(policy, Expert):
        policy = NetworkPolicy(expert_model(rules), policy.name, policy.play)
    if isinstance(policy, Master):
        weights, observation = shipped_weights(policy.family), OBSERVATION
    elif isinstance(policy, NetworkPolicy) and is_built_in(policy) and policy.weights:
        weights, observation = policy.weights, policy.encoding.name
    else:
        return None
    width, depth = size_of(weights)
    actor = {f"mlp_extractor.{name}": torch.tensor(each) for name, each in weights.items()}
    shape = {"width": width, "depth": depth, "observation": observation}
    return Start(policy.name, {"actor": actor}, shape)


def read_starts(config: TrainConfig, allow_changes: bool) -> tuple[TrainConfig, list[Start]]:
    """Also the config, with what it left out set to suit the first policy among them."""
    starts, defaults = [], dict[str, Any]()
    for source in config.start_sources:
        if isinstance(source, str) and is_run(source):
            starts.append(_start_of_run(source, config, allow_changes))
            continue
        if (start := start_of(policy := load_start(source), config.rules)) is None:
            raise Refusal(
                "start_from takes a run folder with its checkpoint, or a shared network that "
                f'reads no history, such as "master". "{policy.name}" is neither.'
            )
        starts.append(start)
        defaults = _FINE_TUNING | {"play": policy.play} | start.settings | defaults
    left_out = {name: v for name, v in defaults.items() if name not in config.model_fields_set}
    config = config.model_copy(update=left_out)
    for start in starts:
        if "actor" in start.learner:
            _require_actor_fits(start, config, allow_changes)
    return config, starts


def _start_of_run(folder: str, config: TrainConfig, allow_changes: bool) -> Start:
    saved = read_checkpoint(RunFolder(folder).checkpoint)
    if "signatures" in saved and not allow_changes:
        source = load_config(**saved["config"])
        if source.observation in WITHOUT_LOG:
            _require_observation(folder, source.observation, config)
        for setting in changed_since_source(config, source, saved["signatures"]):
            raise change_refusal(folder, setting, config, "leave out start_from")
    return Start(folder, saved["learner"], {})


def _require_actor_fits(start: Start, config: TrainConfig, allow_changes: bool) -> None:
    needed = {"network": "shared"} | start.settings
    for name in ("network", "width", "depth"):
        if getattr(config, name) != needed[name]:
            raise Refusal(
                f"the network of {start.name} does not fit this run: it has {name} = "
                f"{needed[name]!r}. Leave that setting out."
            )
    if not allow_changes:
        _require_observation(start.name, needed["observation"], config)


def _require_observation(source: str, observation: object, config: TrainConfig) -> None:
    if config.observation != observation:
        raise Refusal(
            f'the network of {source} does not fit this run: it read "{observation}". To take it '
            "anyway, add --allow-changes (allow_changes=True)."
        )
