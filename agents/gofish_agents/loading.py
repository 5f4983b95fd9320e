"""From what a user names to a policy."""

from __future__ import annotations

import importlib
import inspect
import operator
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, TypeAlias

from gofish_agents.bots import BOTS, make_bot
from gofish_agents.functions import from_function
from gofish_agents.networks.expert import Expert
from gofish_agents.networks.policy_file import PLAY_MODES, NetworkPolicy
from gofish_agents.search import SearchPolicy
from gofish_env import Policy
from gofish_env.checks import Refusal, one_of, suggestion

PolicyLike: TypeAlias = Policy | str | os.PathLike[str]

POLICY_FILE = "policy.onnx"
BUILT_IN = (*BOTS, "search", "expert")
_SEARCH_WITH_BUDGET = re.compile(r"search:([0-9]+)")
_IMPORT_PATH = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")


def load(policy: PolicyLike, *, play: str | None = None) -> Policy:
    """A policy from a built-in name, a run folder, an .onnx file or "module:attribute".

    `play` makes a network "greedy" or "sample", in place of what its file records.
    """
    loaded = policy if isinstance(policy, Policy) else _find(policy)
    if play is None:
        return loaded
    if isinstance(loaded, Expert):
        return Expert(one_of("way to play", play, PLAY_MODES))
    if not isinstance(loaded, NetworkPolicy):
        raise Refusal(f'only a network can be told how to play, and "{loaded.name}" is not one.')
    return NetworkPolicy(loaded.model, loaded.name, play)


def split_names(text: str) -> list[str]:
    """The policies in "hard, medium". A path that exists is one policy, commas and all."""
    if "," in text and os.path.exists(os.path.expanduser(text)):  # noqa: PTH110, PTH111 (never raise)
        return [text]
    return [name.strip() for name in text.split(",") if name.strip()]


def _find(policy: str | os.PathLike[str]) -> Policy:
    if not isinstance(policy, str | os.PathLike):
        hint = " Wrap a function with gofish_agents.from_function." if callable(policy) else ""
        raise Refusal(f"a policy is a Policy, a name or a path, not {policy!r}.{hint}")
    if isinstance(policy, str) and (built_in := _built_in(policy)):
        return built_in
    name, path = os.fspath(policy), Path(policy).expanduser()
    if name and path.is_dir():
        if not (path / POLICY_FILE).is_file():
            raise Refusal(f"{name} holds no {POLICY_FILE}, so it is not a trained run.")
        return NetworkPolicy.from_file(path / POLICY_FILE, name)
    if path.is_file():
        return NetworkPolicy.from_file(path, name)
    if _IMPORT_PATH.fullmatch(name):
        return _import_policy(name)
    if path.suffix or len(path.parts) > 1:
        raise Refusal(f"there is no policy file or run folder at {name}.")
    raise Refusal(
        f'no policy named "{name}".{suggestion(name, BUILT_IN)} Built in: {", ".join(BUILT_IN)}.'
    )


def _built_in(name: str) -> Policy | None:
    if name in BOTS:
        return make_bot(name)
    if name == "expert":
        return Expert()
    budget = _SEARCH_WITH_BUDGET.fullmatch(name)
    if name == "search" or budget:
        return SearchPolicy(budget=int(budget[1])) if budget else SearchPolicy()
    return None


def _import_policy(name: str) -> Policy:
    """The attribute is a policy, a Policy subclass, or a function over `memory` observations."""
    module, attribute = name.split(":")
    if module.endswith(".py"):
        raise Refusal(f'name the module, not its file: "{module[:-3]}:{attribute}".')
    # An installed command does not look in the working folder. Last, so that it shadows nothing.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    with _running_code_of(name):
        imported = _import_if_there(module)
    if imported is None:
        raise Refusal(f'cannot load "{name}": No module named {module!r}.')
    try:
        found: Any = operator.attrgetter(attribute)(imported)
    except AttributeError as error:
        raise Refusal(f'cannot load "{name}": {error}.') from None
    if isinstance(found, type) and issubclass(found, Policy):
        _check_buildable(found, name)
        with _running_code_of(name):
            return found()
    if isinstance(found, Policy):
        return found
    if callable(found):
        return from_function(found, name=name)
    raise Refusal(f'"{name}" is not a Policy or a function, but {type(found).__name__}.')


def _import_if_there(module: str) -> ModuleType | None:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        if f"{module}.".startswith(f"{error.name}."):
            return None
        raise  # the module is there, and something that it imports is not


def _check_buildable(kind: type[Policy], name: str) -> None:
    if inspect.isabstract(kind):
        missing = ", ".join(sorted(kind.__abstractmethods__))
        raise Refusal(f'cannot load "{name}": it does not define {missing}.')
    try:
        inspect.signature(kind).bind()
    except TypeError as error:
        raise Refusal(f'cannot load "{name}": it is built with no arguments ({error}).') from None


@contextmanager
def _running_code_of(name: str) -> Iterator[None]:
    """What a user's code raises is no refusal, whatever its type: its traceback must be shown."""
    try:
        yield
    except Exception as error:
        raise ValueError(f'cannot load "{name}": {type(error).__name__}: {error}') from error
