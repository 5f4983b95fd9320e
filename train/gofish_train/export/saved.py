"""A saved SB3 model and its statistics. Opening either runs the pickles in it."""

import pickle
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sb3_contrib import QRDQN, TRPO, MaskablePPO, RecurrentPPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from sb3_contrib.qrdqn.policies import QRDQNPolicy
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.save_util import json_to_data
from stable_baselines3.common.vec_env import VecNormalize
from stable_baselines3.dqn.policies import DQNPolicy

from gofish_env import TASKS, Encoding, Refusal, Rules
from gofish_env.envs.task_encodings import spell_encoding, task_encoding
from gofish_env.observations import DEFAULT_HISTORY_LENGTH, ENCODINGS, MAX_HISTORY_LENGTH
from gofish_train.export.actor import check_policy_class
from gofish_train.export.inputs import recorded_encoding, view_size

# Only training needs these. Schedules are bytecode of one Python, and a buffer can take gigabytes.
_FOR_TRAINING: dict[str, Any] = {
    **dict.fromkeys(("learning_rate", "lr_schedule", "clip_range", "exploration_schedule"), 0.1),
    **dict.fromkeys(("clip_range_vf", "replay_buffer_class", "rollout_buffer_class", "seed")),
    **{"replay_buffer_kwargs": {}, "rollout_buffer_kwargs": {}, "buffer_size": 1},
}
_ALGORITHMS: dict[type, Any] = {
    MaskableActorCriticPolicy: MaskablePPO,
    RecurrentActorCriticPolicy: RecurrentPPO,
    DQNPolicy: DQN,
    QRDQNPolicy: QRDQN,
}


def load_model(path: Path) -> Any:
    """The model in a zip, by the algorithm that saved it, and for export alone."""
    with _reading(path, "a model saved by Stable-Baselines3"), path.open("rb") as file:
        with zipfile.ZipFile(file) as archive:
            if not {"data", "policy.pth"} <= set(archive.namelist()):
                raise Refusal(f"{path} is a zip, but not one that an SB3 model's save() wrote.")
            data = json_to_data(archive.read("data").decode(), _FOR_TRAINING)
        check_policy_class(data["policy_class"], str(path))
        return _algorithm(data).load(file, device="cpu", custom_objects=_FOR_TRAINING)


def _algorithm(data: dict[str, Any]) -> Any:
    for policy_class, algorithm in _ALGORITHMS.items():
        if issubclass(data["policy_class"], policy_class):
            return algorithm
    # These three share their policies, and differ in their settings.
    return TRPO if "cg_max_steps" in data else PPO if "clip_range" in data else A2C


def load_statistics(path: Path) -> VecNormalize:
    what = "statistics saved by VecNormalize"
    with _reading(path, what), path.open("rb") as file:
        statistics = pickle.load(file)
    if not isinstance(statistics, VecNormalize):
        raise Refusal(f"{path} holds a {type(statistics).__name__}, not {what}.")
    return statistics


@contextmanager
def _reading(path: Path, what: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            # SB3 would go on without a part that it cannot unpickle.
            warnings.filterwarnings("error", "Could not deserialize")
            yield
    except (Refusal, OSError):
        raise
    except ModuleNotFoundError as error:
        if str(error.name).startswith("numpy._core"):
            raise Refusal(f"{path} was saved under NumPy 2, and needs it to open.") from None
        raise Refusal(
            f'{path} needs the module "{error.name}": install it, or put its folder on PYTHONPATH.'
        ) from None
    except Exception as error:  # a pickle can raise anything
        reason = " ".join(str(error).split()).rstrip(".")
        raise Refusal(f"cannot open {path} as {what} ({reason}).") from error


def known_encoding(model: Any) -> Encoding | None:
    """The one that it recorded, or that of a task with `every_ask`, which its size gives away."""
    spaces = model.observation_space, getattr(model.action_space, "n", None)
    encodings = (task_encoding(task) for task in TASKS.values() if task.every_ask)
    fitting = (each for each in encodings if (each.space(), each.rules.num_actions) == spaces)
    return recorded_encoding(model) or next(fitting, None)


def choose_encoding(
    model: Any, rules: Rules, observation: str | None, history_length: int | None
) -> Encoding:
    """The one encoding that fits the model and what the command's flags say."""
    own, size = known_encoding(model), view_size(model, rules)
    if own is not None and observation is None and history_length is None:
        return Encoding(rules, own.observation, own.history_length, own.every_ask)
    names = ENCODINGS if observation is None else [observation]
    # No built-in one is unbounded, so an equal size would be chance.
    built_in = _of_size(size, rules, ENCODINGS) if model.observation_space.is_bounded() else []
    fitting = built_in if observation is None else _of_size(size, rules, names)
    fitting = [each for each in fitting if history_length in (None, each.asks_read)]
    if len(fitting) == 1:
        return fitting[0]
    choices = " or ".join(map(flags_of, fitting or built_in))
    if fitting:
        raise Refusal(f"several observations have the model's {size} values: give {choices}.")
    if choices:
        raise Refusal(f"the model takes {size} values, which under ({rules}) needs {choices}.")
    sizes = ", ".join(f"{name} has {Encoding(rules, name).size}" for name in names)
    raise Refusal(
        f"the model observes {model.observation_space} and its actor takes {size} values; under "
        f"({rules}) {sizes}. Give its --task, or the rules that it was trained under and an "
        "observation of your own as --observation MODULE:FUNCTION. Stacked frames cannot be "
        "exported."
    )


def flags_of(encoding: Encoding) -> str:
    if encoding.every_ask:
        return spell_encoding(encoding)
    length = f" --history-length {encoding.history_length}" if encoding.asks_read else ""
    return f"--observation {encoding.name}{length}"


def _of_size(size: int, rules: Rules, observations: Iterable[str]) -> list[Encoding]:
    """The encodings of those that give `size` values, with the right history length if any does."""
    encodings = []
    for name in observations:
        of_one, of_two = (Encoding(rules, name, length).size for length in (1, 2))
        length = DEFAULT_HISTORY_LENGTH
        if of_two > of_one:
            length = 1 + (size - of_one) // (of_two - of_one)
        encodings.append(Encoding(rules, name, min(max(length, 1), MAX_HISTORY_LENGTH)))
    return [each for each in encodings if each.size == size]
