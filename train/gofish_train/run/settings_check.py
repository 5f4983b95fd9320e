"""The one check that a folder holds the run that is to go on in it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from gofish_agents.neural.policy_file import NetworkPolicy
from gofish_env.utils.checks import Refusal
from gofish_train.config import TrainConfig, load_config
from gofish_train.run.checkpoint import read_checkpoint
from gofish_train.run.folder import RunFolder

#: These change where a run trains, not what it is.
HARDWARE = ("device", "threads")
_FIRST_RELEASE_DEFAULTS = {
    "opponents": ("medium",) * 2 + ("hard",) * 3,
    "minibatch": 1024,
    "learning_rate": 0.008,
}


def with_defaults_of(folder: RunFolder, config: TrainConfig) -> TrainConfig:
    """A setting that `config` leaves out keeps the default that the folder's run began under."""
    if not (folder.config.is_file() and folder.has_trained()):
        return config
    trained = _trained_settings(folder)
    earlier = {
        name: value
        for name, value in _FIRST_RELEASE_DEFAULTS.items()
        if name not in config.model_fields_set and trained[name] == value
    }
    return config.model_copy(update=earlier)


def check_same_run(
    folder: RunFolder, config: TrainConfig, may_change: Sequence[str], remedy: str
) -> None:
    """Raise if the folder was trained with other settings. Before a checkpoint, any will do."""
    if not folder.has_trained():
        return
    trained = _trained_settings(folder)
    for name, value in _resolved(config).items():
        if name not in may_change and value != trained[name]:
            raise Refusal(
                f"{folder.path} was trained with {name} = {trained[name]!r}, not {value!r}: "
                f"{remedy}."
            )


def _resolved(config: TrainConfig) -> dict[str, Any]:
    """A rule that is left to the preset equals the same rule spelled out."""
    return dict(config) | config.stored() | vars(config.rules)


def _trained_settings(folder: RunFolder) -> dict[str, Any]:
    """People edit config.toml, so it counts only where no other file knows better."""
    saved = {}
    with suppress(Refusal):  # a finished run needs no checkpoint, and training on refuses it
        saved = read_checkpoint(folder.checkpoint)
    if "config" in saved:
        return _resolved(load_config(**saved["config"]))
    settings = _resolved(load_config(folder.config))
    if folder.policy.is_file():
        with suppress(Refusal):  # it is written anew from the checkpoint
            policy = NetworkPolicy.from_file(folder.policy, str(folder.policy))
            settings |= vars(policy.encoding.rules)
            settings |= {"observation": policy.encoding.name, "play": policy.play}
    return settings | {"seed": folder.reported("seed", settings["seed"])}
