"""A player is known by what it is: a hash of its weights, code and settings, but not its name.

Nothing is played to find that out, since a call may cost money or change a policy's state.
"""

from __future__ import annotations

import argparse
import enum
import functools
import hashlib
import os
import re
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from gofish_agents.bots import Bot
from gofish_agents.function_policy import FunctionPolicy
from gofish_agents.neural.policy_file import NetworkPolicy
from gofish_agents.neural.shipped import FOLDER, Expert, ShippedPolicy
from gofish_agents.search import SearchPolicy
from gofish_agents.text_policy import TextPolicy
from gofish_env import Policy, Rules
from gofish_env.mixture import BaseMixture
from gofish_env.rules import MAX_PLAYERS

_OURS = ("gofish_env", "gofish_agents", "gofish_train")
_PLAIN = (str, bytes, int, float, complex, range, np.generic, os.PathLike, enum.Enum, re.Pattern)
# Far enough to reach the model of a pipeline or the address of a client, but not their insides.
_LIBRARY_DEPTH = 4
# Of each larger tensor, as a language model has, this many evenly spaced weights are read.
_WEIGHTS_READ = 2**18

#: From the hash of a policy that play has changed, as by adding to a log, to its hash before.
before_play: dict[str, str] = {}


def fingerprint(policy: Policy) -> str:
    """16 hexadecimal digits, the same in any process. Comments and docstrings do not count."""
    return before_play.get(found := _hash(policy), found)


def _hash(policy: Policy) -> str:
    digest = hashlib.sha256()
    for part in _parts(policy):
        if isinstance(part, bytes):
            digest.update(part)
        elif isinstance(part, _PLAIN):
            digest.update(ascii(part).encode())
        digest.update(b"\0")
    return digest.hexdigest()[:16]


@contextmanager
def playing(policies: Sequence[Policy]) -> Iterator[list[str]]:
    """Their fingerprints, which stay theirs in this process whatever the block's play changes."""
    before = list(map(fingerprint, policies))
    try:
        yield before
    finally:
        before_play.update(zip(map(_hash, policies), before, strict=True))


def text_policies_in(policy: Policy) -> list[TextPolicy]:
    """The policy itself, or those that a user's own policy hands its views to."""
    return [part for part in _parts(policy) if type(part) is TextPolicy]


def _parts(policy: Policy) -> Iterator[Any]:
    """Everything that the policy reaches, in an order that depends on nothing else."""
    stack: list[tuple[Any, int]] = [(policy, 0)]
    seen: dict[int, tuple[int, Any]] = {}  # holds each object, so that its id stays its own
    while stack:
        value, depth = stack.pop()
        if value is None or isinstance(value, _PLAIN):
            yield value
        elif id(value) in seen:
            yield f"as number {seen[id(value)][0]}"
        elif depth <= _LIBRARY_DEPTH:
            if not isinstance(value, tuple):  # equal tuples may or may not be one object
                seen[id(value)] = len(seen), value
            yield value
            is_inside = not _is_users(type(value).__module__) and hasattr(value, "__dict__")
            deeper = depth + (is_inside and not isinstance(value, Policy | FunctionType | type))
            stack += [(part, deeper) for part in reversed(_contents(value))]


def _contents(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return [len(value), *(each for pair in list(value.items()) for each in pair)]
    if isinstance(value, list | tuple | deque):
        return [len(value), *value]
    if isinstance(value, set | frozenset):
        return sorted(ascii(each) for each in list(value) if isinstance(each, (*_PLAIN, tuple)))
    if isinstance(value, np.ndarray):
        return [value.shape, value.tolist() if value.dtype.hasobject else value.tobytes()]
    if isinstance(value, FunctionType):
        return _function_contents(value)
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, type):
        return _class_contents(value)
    if isinstance(value, ModuleType):
        return [value.__name__]
    if isinstance(value, Policy) and (settings := _built_in_settings(value)):
        return [*settings, *filter(callable, vars(value).values())]
    return _object_contents(value)


def _built_in_settings(policy: Policy) -> list[Any]:
    """Stored matches hold hashes of these, so they may not follow a class's private attributes."""
    if not type(policy).__module__.startswith(_OURS):
        return []
    if isinstance(policy, Bot):
        tables = (Rules(players=players) for players in range(2, MAX_PLAYERS + 1))
        return ["bot", policy.style, *(policy.weights(rules).tolist() for rules in tables)]
    if isinstance(policy, BaseMixture):
        return ["mixture", policy.members, [round(each, 12) for each in policy.weights]]
    if isinstance(policy, SearchPolicy):
        return ["search", policy.budget]
    if isinstance(policy, ShippedPolicy):
        return ["shipped", _shipped_digest(policy.family), policy.play]
    if isinstance(policy, NetworkPolicy):
        return ["network", policy.model, policy.play, policy.encoding.function]
    if isinstance(policy, FunctionPolicy):
        return ["function", policy.observation, policy.history_length]
    return ["text", policy.retries, policy.memory] if isinstance(policy, TextPolicy) else []


@functools.cache
def _shipped_digest(family: str) -> bytes:
    is_one = family != Expert.family
    networks = (
        [FOLDER / f"{family}.npz"] if is_one else sorted((FOLDER / "experts").iterdir(), key=str)
    )
    return hashlib.sha256(b"".join(each.read_bytes() for each in networks)).digest()


def _is_users(module: str | None) -> bool:
    """Whether a module is neither Python's, nor ours, nor an installed library's."""
    package = str(module).partition(".")[0]
    if package in _OURS or package in sys.stdlib_module_names:
        return False
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    return "site-packages" not in file and "dist-packages" not in file


def _function_contents(function: FunctionType) -> list[Any]:
    if str(function.__module__).startswith(_OURS):
        return [function.__qualname__]
    codes, found = [function.__code__], list[Any]()
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
        # The first constant of a function is its docstring, if it has one.
        plain = [each for each in code.co_consts if not isinstance(each, CodeType)]
        found += [code.co_code, code.co_names, [e for e in plain if e is not function.__doc__]]
    names = dict.fromkeys(name for code in codes for name in code.co_names)
    spaces, own = [function.__globals__], _is_users(function.__module__)
    for space in spaces:
        for value in (space[name] for name in names if name in space):
            if isinstance(value, ModuleType) and own and _is_users(value.__name__):
                spaces += [vars(value)] * all(vars(value) is not each for each in spaces)
            elif own or isinstance(value, _PLAIN):
                found.append(value)
    for cell in function.__closure__ or ():
        try:
            found.append(cell.cell_contents)
        except ValueError:  # not yet assigned
            continue
    return [*found, function.__defaults__, function.__kwdefaults__, vars(function)]


def _class_contents(kind: type) -> list[Any]:
    is_policy = issubclass(kind, Policy) and not kind.__module__.startswith(_OURS)
    if not (is_policy or _is_users(kind.__module__)):
        return [kind.__qualname__]
    members = {
        name: member
        for name, member in sorted(vars(kind).items(), key=lambda item: item[0])
        if name != "name" and (callable(member) or not name.startswith("__"))
    }
    return [kind.__bases__, members]


def _object_contents(value: Any) -> list[Any]:
    kind, fields = type(value), dict(getattr(value, "__dict__", {}))
    if "__wrapped__" in fields or isinstance(value, staticmethod | classmethod):
        return [value.__wrapped__]
    if kind.__module__.partition(".")[0] in sys.stdlib_module_names:
        # Locks, logs and files say nothing of play.
        is_settings = isinstance(value, SimpleNamespace | argparse.Namespace)
        return [kind.__name__, fields if is_settings else None]
    if hasattr(kind, "detach") and hasattr(kind, "numel"):  # a torch tensor
        weights = value.detach().flatten()[:: 1 + value.numel() // _WEIGHTS_READ]
        return [tuple(value.shape), None if value.is_meta else weights.cpu().double().numpy()]
    if hasattr(kind, "__array__"):
        return [np.asarray(value)]
    if isinstance(value, Policy):
        fields.pop("_name", None)
        fields.pop("name", None)
    if kind is Rules and value.go_again == Rules.go_again:
        del fields["go_again"]  # stored fingerprints are older than this rule
    slots = [getattr(value, name, None) for name in getattr(kind, "__slots__", ())]
    weights = value.state_dict() if hasattr(kind, "named_parameters") else None
    return [kind, weights, fields, slots]
