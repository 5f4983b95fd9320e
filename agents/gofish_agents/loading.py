"""From what a user names to a policy."""

import copy
import functools
import inspect
import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from gofish_agents.bots import BOTS, Bot, HardBot, TipsBot, make_bot
from gofish_agents.bots.population import POPULATIONS, HabitBot
from gofish_agents.function_policy import from_function
from gofish_agents.mixture import Mixture, read_mixture
from gofish_agents.neural.logit_policy import PLAY_MODES
from gofish_agents.neural.policy_file import NetworkPolicy, RecurrentNetworkPolicy, open_policy
from gofish_agents.neural.shipped import Expert, Master, Pupil, ShippedPolicy
from gofish_agents.search import SearchPolicy
from gofish_env import Policy
from gofish_env.observations import ObservationLike
from gofish_env.utils.checks import Refusal, one_of, suggestion
from gofish_env.utils.user_code import import_named, is_import_path, loading_code_of

PolicyLike: TypeAlias = Policy | str | os.PathLike[str] | Mapping[Any, float]
Opponents: TypeAlias = PolicyLike | Sequence[PolicyLike]

POLICY_FILE = "policy.onnx"
_SHIPPED: dict[str, type[ShippedPolicy]] = {
    "expert": Expert,
    "master": Master,
    Master.family: Master,
    Pupil.family: Pupil,
}
#: The populations that have a trained member too.
_TRAINED_MEMBERS = {"population-train": Master, "population-test": Pupil}
BUILT_IN = (*BOTS, "search", "expert", "master")
_BUILT_IN_CLASSES = (
    *(Bot, HardBot, TipsBot, HabitBot, SearchPolicy),
    *(Expert, Master, Pupil, NetworkPolicy, RecurrentNetworkPolicy),
)
_SEARCH_WITH_BUDGET = re.compile(r"search:([0-9]+)")


def load(
    policy: PolicyLike,
    *,
    play: str | None = None,
    observation: ObservationLike | None = None,
    trust: bool = False,
    allow_changes: bool = False,
    transfer: bool = False,
) -> Policy:
    """Turn a name or a path into a policy.

    Args:
        policy: A built-in name (`random`, `easy`, `medium`, `hard`, `tips`, `search`,
            `search:BUDGET`, `expert`, `master-v1`, `master` for the newest master, or the
            benchmark's `population-train`, `population-validation` or `population-test`), a run
            folder, an `.onnx` policy file, or `"module:attribute"`, which imports that module. A
            `Policy` is returned as it is. A dict of weights, or a text such as
            `"hard=0.7+easy=0.3"`, gives a `Mixture`.
        play: `"greedy"` or `"sample"`, in place of the way that a network usually picks its asks.
        observation: The function of your own that a policy file was made for.
        trust: Whether to import the observation that a policy file names, which runs its code.
        allow_changes: Whether to take your own observation although it no longer gives what it
            gave when the file was made.
        transfer: Whether a shared network may play tables that it was not trained at. Other
            policies are not changed by it.

    Returns:
        The `Policy`.

    Raises:
        Refusal: If there is no such policy, its file is damaged or too new, it needs an observation
            that is missing or has changed, or a built-in name is also a run in the working folder.

    Examples:
        >>> from gofish_agents import load
        >>> load("master", play="greedy").play
        'greedy'
    """
    options: dict[str, Any] = {"trust": trust, "allow_changes": allow_changes}
    weights = policy if isinstance(policy, Mapping) else read_mixture(policy)
    if weights is not None:
        policy = Mixture(weights, _load=functools.partial(load, transfer=transfer, **options))
    open_file = functools.partial(open_policy, observation=observation, **options)
    loaded = policy if isinstance(policy, Policy) else _find(policy, open_file)
    if observation is not None and (loaded is policy or not isinstance(loaded, NetworkPolicy)):
        raise Refusal(f'only a policy file takes an observation, and "{loaded.name}" is not one.')
    if play is not None and not isinstance(loaded, NetworkPolicy | ShippedPolicy):
        raise Refusal(f'only a network can be told how to play, and "{loaded.name}" is not one.')
    if play is not None:
        loaded = copy.copy(loaded)
        loaded.play = one_of("way to play", play, PLAY_MODES)
    if transfer and isinstance(loaded, NetworkPolicy):
        loaded = copy.copy(loaded)
        loaded.transfer = True
    return loaded


def is_built_in(policy: Policy) -> bool:
    """Whether it runs no code of a user's, as a subclass or an own observation would."""
    observes_own = isinstance(policy, NetworkPolicy) and policy.encoding.function is not None
    is_patched = any(map(callable, vars(policy).values()))
    return type(policy) in _BUILT_IN_CLASSES and not observes_own and not is_patched


def names_a_policy(text: str) -> bool:
    """Whether it is the name of a built-in, a policy file or a run. Nothing is opened."""
    is_run = os.path.isfile(Path(text, POLICY_FILE))  # noqa: PTH113 (never raises)
    return is_run or text.endswith(".onnx") or _built_in(text) is not None


def _find(policy: Any, open_file: Callable[[Path, str], Policy]) -> Policy:
    if not isinstance(policy, str | os.PathLike):
        hint = " Wrap a function with gofish_agents.from_function." if callable(policy) else ""
        raise Refusal(f"a policy is a Policy, a name or a path, not {policy!r}.{hint}")
    if isinstance(policy, str) and (built_in := _built_in(policy)):
        if Path(policy, POLICY_FILE).is_file():
            raise Refusal(
                f'"{policy}" is both a built-in policy and a run in this folder: write ./{policy} '
                "for the run, or work in another folder."
            )
        return built_in
    name, path = os.fspath(policy), Path(policy).expanduser()
    if name and path.is_dir():
        if not (path / POLICY_FILE).is_file():
            raise Refusal(f"{name} holds no {POLICY_FILE}, so it is not a trained run.")
        path /= POLICY_FILE
    if path.is_file():
        return open_file(path, name)
    if is_import_path(name):
        return _import_policy(name)
    if path.suffix or len(path.parts) > 1:
        raise Refusal(f"there is no policy file or run folder at {name}.")
    raise Refusal(
        f'no policy named "{name}".{suggestion(name, BUILT_IN)} Built in: {", ".join(BUILT_IN)}.'
    )


def _built_in(name: str) -> Policy | None:
    if name in BOTS:
        return make_bot(name)
    if name in _SHIPPED:
        return _SHIPPED[name](name=name)
    if name in POPULATIONS:
        members: list[Policy] = [HabitBot(*each) for each in POPULATIONS[name].items()]
        if trained := _TRAINED_MEMBERS.get(name):
            members.append(trained(name=trained.family))
        population = Mixture(dict.fromkeys(members, 1), name)
        population.source = name
        return population
    budget = _SEARCH_WITH_BUDGET.fullmatch(name)
    if name == "search" or budget:
        return SearchPolicy(budget=int(budget[1])) if budget else SearchPolicy()
    return None


def _import_policy(name: str) -> Policy:
    """The attribute is a policy, a Policy subclass, or a function over `memory` observations."""
    found = import_named(name)
    if isinstance(found, type) and issubclass(found, Policy):
        _check_buildable(found, name)
        with loading_code_of(name):
            return found()
    if isinstance(found, Policy):
        return found
    if callable(found):
        return from_function(found, name=name)
    raise Refusal(f'"{name}" is not a Policy or a function, but {type(found).__name__}.')


def _check_buildable(kind: type[Policy], name: str) -> None:
    if inspect.isabstract(kind):
        missing = ", ".join(sorted(kind.__abstractmethods__))
        raise Refusal(f'cannot load "{name}": it does not define {missing}.')
    try:
        inspect.signature(kind).bind()
    except TypeError as error:
        raise Refusal(f'cannot load "{name}": it is built with no arguments ({error}).') from None
