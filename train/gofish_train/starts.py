"""The weights that `start_from` names: a run's checkpoint, or the actor of a shared network."""

from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import torch

from gofish_agents import load
from gofish_agents.loading import BUILT_IN, is_built_in
from gofish_agents.neural.policy_file import NetworkPolicy, open_policy
from gofish_agents.neural.shared.weights import size_of
from gofish_agents.neural.shipped import OBSERVATION, Expert, Master, expert_model, shipped_weights
from gofish_env import Policy, Refusal, Rules
from gofish_env.envs.task_encodings import WITH_HISTORY
from gofish_env.utils.files import check_path
from gofish_train.config import WITHOUT_LOG, TrainConfig, checked_config, is_own, load_config
from gofish_train.run.checkpoint import read_checkpoint
from gofish_train.run.code_check import change_refusal, changed_since_source
from gofish_train.run.folder import RunFolder
from gofish_train.run.stored import trained_config

# The defaults for random weights would wreck a trained policy within a few updates.
_FINE_TUNING = {"reward": "win", "learning_rate": 0.001, "entropy": 0.01}
_SHAPE = ("network", "cell", "width", "depth")
_INHERITED = (*_SHAPE, "observation", "history_length", "every_ask", "critic", "play")


class Start(NamedTuple):
    """`learner` is as in a checkpoint, or has only the `actor`. It was trained with `settings`."""

    name: str
    learner: dict[str, Any]
    settings: dict[str, Any]


def load_start(source: str | Policy) -> Policy:
    try:
        return load(source)
    except Refusal as error:
        raise Refusal(f"there is no checkpoint to start from at {source}, and {error}") from None


def start_of(policy: Policy, rules: Rules) -> Start | None:
    """None unless it is a shared network that reads no history."""
    if isinstance(policy, Expert):
        policy = open_policy(expert_model(rules), policy.name, play=policy.play)
    if isinstance(policy, Master):
        weights, observation = shipped_weights(policy.family), OBSERVATION
    elif isinstance(policy, NetworkPolicy) and is_built_in(policy) and policy.weights:
        weights, observation = policy.weights, policy.encoding.name
    else:
        return None
    width, depth = size_of(weights)
    actor = {f"mlp_extractor.{name}": torch.tensor(each) for name, each in weights.items()}
    shape = {"network": "shared", "width": width, "depth": depth, "observation": observation}
    return Start(policy.name, {"actor": actor}, shape | {"play": policy.play})


def read_starts(config: TrainConfig, allow_changes: bool) -> tuple[TrainConfig, list[Start]]:
    """Also the config, with what it left out set to suit the first of them."""
    starts = []
    for source in config.start_sources:
        # A run that has a built-in's name is left for `load` to refuse.
        if (
            isinstance(source, str)
            and source not in BUILT_IN
            and RunFolder(source).checkpoint.exists()
        ):
            config, start = _read_run(source, config, allow_changes)
        else:
            start = _read_policy(source, config.rules)
            config = _suited(config, start, allow_changes)
        starts.append(start)
    return config, starts


def _read_policy(source: str | Policy, rules: Rules) -> Start:
    if (start := start_of(policy := load_start(source), rules)) is None:
        raise Refusal(
            "start_from takes a run folder with its checkpoint, or a shared network that "
            f'reads no history, such as "master". "{policy.name}" is neither.'
        )
    if isinstance(source, str) and Path(source).suffix == ".onnx":
        place = Path(source).parent
        folder = RunFolder(place.parent if place.name == "policies" else place)
        with suppress(Refusal):  # the file is sound, whether or not it lies in a run
            if check_path(source) in (folder.policy, *folder.kept()):
                start.settings.update(_last_reward(load_config(folder.config)))
    return start


def _last_reward(run: TrainConfig) -> dict[str, Any]:
    """A short spell on wins, which are noisier, weakens a policy that learned from books."""
    return {"reward": "win" if run.fade_to_win else run.reward}


def _read_run(name: str, config: TrainConfig, allow_changes: bool) -> tuple[TrainConfig, Start]:
    folder = RunFolder(name)
    saved = read_checkpoint(folder.checkpoint)
    if "config" not in saved and not folder.config.is_file():  # weights alone
        start = Start(name, saved["learner"], {})
        return _suited(config, start, allow_changes), start
    run = trained_config(folder, saved)
    settings = {each: getattr(run, each) for each in _INHERITED} | _last_reward(run)
    start = Start(name, saved["learner"], settings)
    config = _suited(config, start, allow_changes)
    is_checked = "signatures" in saved and not allow_changes
    if is_checked and (changed := changed_since_source(config, run, saved["signatures"])):
        raise change_refusal(name, changed[0], config, "leave out start_from")
    critic_fits = (config.critic, config.values_every_seat) == (run.critic, run.values_every_seat)
    if not critic_fits and run.network == "shared" and run.observation in WITHOUT_LOG:
        start = _read_policy(name, config.rules)
    return config, start


def _suited(config: TrainConfig, start: Start, allow_changes: bool) -> TrainConfig:
    """Code that the start names is never taken over, since training would import it."""
    given = {name: getattr(config, name) for name in config.model_fields_set}
    inherited = {name: value for name, value in start.settings.items() if not is_own(value)}
    if config.is_self_play:
        inherited["play"] = "sample"
    settings = _FINE_TUNING | inherited | given
    reads_asks = start.settings.get("observation") in WITH_HISTORY
    inputs = [] if allow_changes else ["observation", *["history_length"] * reads_asks]
    for name in (*_SHAPE, *inputs):
        wanted = settings.get(name, getattr(config, name))
        needed = start.settings.get(name, wanted)
        # The user's code may have been renamed, and is known by its signature.
        if wanted != needed and not (is_own(wanted) and is_own(needed)):
            cause = f"it has {name} = {needed!r}. Give this run the same."
            if name in inputs:
                read = f'"{needed}"' if name == "observation" else f"{needed} asks"
                cause = (
                    f"it read {read}. To take it anyway, add --allow-changes (allow_changes=True)."
                )
            raise Refusal(f"the network of {start.name} does not fit this run: {cause}")
    # Made anew, since other defaults follow from the network.
    return config if settings.keys() == given.keys() else checked_config(settings)
