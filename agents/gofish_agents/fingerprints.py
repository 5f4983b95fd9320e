"""Who is playing: a player is known by its contents, by its asks, or by what its user states.

Fingerprints are stored in records and runs, so the way that they are computed must never change.
"""

import functools
import hashlib
import inspect
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from gofish_agents.bots import Bot
from gofish_agents.loading import is_built_in, names_a_policy
from gofish_agents.neural.policy_file import NetworkPolicy
from gofish_agents.neural.shipped import FOLDER, Expert, ShippedPolicy
from gofish_agents.search import SearchPolicy
from gofish_agents.text_policy import TextPolicy, without_calls
from gofish_env import Policy, Rules
from gofish_env.mixture import BaseMixture, members_of
from gofish_env.rules import MAX_PLAYERS
from gofish_env.signatures import BY_PLAY, UNKNOWN, fixed_asks, play_signature, same_signature

CHANGED = "has other weights, code or settings than it had"
_BY_MODEL = "model-"


class Identity(NamedTuple):
    fingerprint: str
    #: The policy itself, or those that it hands its views to.
    text_policies: list[TextPolicy]


def fingerprint(policy: Policy, *tables: Rules, by_play: bool = False) -> str:
    """Compare two with `same_signature`. The arguments are those of `identify`."""
    return identify(policy, *tables or [policy.rules or Rules()], by_play=by_play).fingerprint


def identify(policy: Policy, *tables: Rules, by_play: bool = False) -> Identity:
    """A user's own policy plays fixed positions at `tables`, and with `by_play` a built-in too.

    No text policy's model is called, and nor is a policy that states its model.
    """
    members, weights = members_of([policy])
    if not by_play and all(is_built_in(each) and not stated_model(each) for each in members):
        return Identity(_hash(policy), [])
    exact: list[Any] = weights.round(12).tolist()
    texts, asks, is_known = list[TextPolicy](), [], True
    for member in members:
        used = [member, *(value for _, value in inspect.getmembers_static(member))]
        if model := stated_model(member):
            exact.append(model)
        elif is_built_in(member) and not by_play:
            exact.append(member)
        elif not isinstance(member, TextPolicy):
            with without_calls(used.append):
                asks += [fixed_asks(member, rules) for rules in tables]
        own = {id(each): each for each in used if isinstance(each, TextPolicy)}.values()
        exact += [[stated_model(each), each.retries, each.memory] for each in own]
        is_known &= bool(model) or all(map(stated_model, own))
        texts += own
    if not is_known or None in asks:
        return Identity(UNKNOWN, texts)
    digest = _hash(exact)
    return Identity(play_signature(tables, asks, digest) if asks else _BY_MODEL + digest, texts)


def is_of_contents(fingerprint: str | None) -> bool:
    """Also true of what an earlier release stored for a user's own code, which nothing matches."""
    return not (fingerprint or "").startswith((BY_PLAY, _BY_MODEL, UNKNOWN))


def doubt_about(stored: str | None, now: str) -> str | None:
    """Why a player is not known to be the one that was stored, as the rest of a sentence."""
    if stored is not None and same_signature(stored, now):
        return None
    if now == UNKNOWN:
        return (
            "cannot be checked, since it is a text player or does not repeat its asks, and states "
            'no model (from_text takes model="...", and a policy may have a model attribute)'
        )
    if stored in (None, UNKNOWN) or (is_of_contents(stored) and not is_of_contents(now)):
        return "cannot be checked, since nothing was stored that it can be compared with"
    return CHANGED


def stated_model(policy: Policy) -> str | bytes | None:
    """Only text is a statement, since `model` is also what people call a network. Nor is the name
    of a policy, which a wrapper keeps there and is cheap to play. A path would outlast the
    replacement of its files, so their contents stand for it."""
    if not isinstance(model := getattr(policy, "model", None), str) or not model:
        return None
    if names_a_policy(model) and not isinstance(policy, TextPolicy):
        return None
    if not os.path.exists(model):  # noqa: PTH110 (never raises)
        return model
    files = sorted(Path(model).iterdir()) if Path(model).is_dir() else [Path(model)]
    return b"".join(_file_digest(each) for each in files if each.is_file()) or model


def _file_digest(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


def _hash(value: Any) -> str:
    return hashlib.sha256(b"\0".join([*_parts(value, {}), b""])).hexdigest()[:16]


def _parts(value: Any, seen: dict[int, tuple[int, Any]]) -> Iterator[bytes]:
    """`seen` numbers the lists and policies, and holds each so that its id stays its own."""
    if id(value) in seen:
        yield ascii(f"as number {seen[id(value)][0]}").encode()
    elif isinstance(value, Policy | list | tuple):
        if not isinstance(value, tuple):
            seen[id(value)] = len(seen), value
        yield b""
        for part in _contents(value) if isinstance(value, Policy) else [len(value), *value]:
            yield from _parts(part, seen)
    else:
        yield b"" if value is None else value if isinstance(value, bytes) else ascii(value).encode()


def _contents(policy: Policy) -> list[Any]:
    """Of a built-in, or a mixture of them."""
    if isinstance(policy, Bot):
        tables = (Rules(players=players) for players in range(2, MAX_PLAYERS + 1))
        return ["bot", policy.style, *(policy.weights(rules).tolist() for rules in tables)]
    if isinstance(policy, BaseMixture):
        return ["mixture", policy.members, [round(each, 12) for each in policy.weights]]
    if isinstance(policy, SearchPolicy):
        return ["search", policy.budget]
    if isinstance(policy, ShippedPolicy):
        return ["shipped", _shipped_digest(policy.family), policy.play]
    assert isinstance(policy, NetworkPolicy)
    return ["network", policy.model, policy.play, None]


@functools.cache
def _shipped_digest(family: str) -> bytes:
    experts = sorted((FOLDER / "experts").iterdir(), key=str)
    networks = experts if family == Expert.family else [FOLDER / f"{family}.npz"]
    return hashlib.sha256(b"".join(each.read_bytes() for each in networks)).digest()
