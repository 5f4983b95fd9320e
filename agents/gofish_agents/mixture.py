"""Policies with weights, and the ways to write them down."""

import math
import numbers
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from gofish_env import Policy, Refusal
from gofish_env.mixture import BaseMixture
from gofish_env.policy import refuse_every_ask
from gofish_env.utils.arrays import Array

MAX_MEMBERS = 256


class Mixture(BaseMixture):
    """A policy made of others. One member is drawn for each game and seat, and plays all its asks.

    It fits wherever a policy does, and so does its dict. In a flag, write `hard=0.7+runs/a=0.3`.
    Like a `RecurrentPolicy`, it is called with a state and has no `act_batch`.

    Args:
        weights: From each of up to 256 members, as anything that `load` takes, to a weight of at
            least 0. Only the ratios of the weights count.
        name: What reports call it. The default is the form that a flag takes.

    Attributes:
        members: The policies whose weight is above 0, with a mixture's own members in its place.
        weights: The chance of each.
        source: The text that `load` makes it from again, or `None` if it was given an object.

    Raises:
        Refusal: If a member cannot be loaded, a weight is negative or no finite number, or all
            are 0.

    Examples:
        >>> from gofish_agents import Mixture, evaluate
        >>> mix = Mixture({"hard": 3, "easy": 1})
        >>> mix.weights, evaluate("medium", mix, games=100).against
        ((0.75, 0.25), 'hard=3+easy=1')
    """

    def __init__(
        self,
        weights: Mapping[Any, float],
        name: str | None = None,
        *,
        _load: Callable[[Any], Policy] | None = None,
    ) -> None:
        from gofish_agents.loading import load  # which makes mixtures in its turn

        shares = _check_weights(weights)
        policies = list(map(_load or load, weights))
        for policy in policies:
            refuse_every_ask(policy)
        super().__init__(policies, shares / shares.max())
        self.name = name or _spell([each.name for each in policies], shares)
        self.source = spell_mixture(weights)


def _check_weights(weights: Any) -> Array:
    if not isinstance(weights, Mapping) or not 1 <= len(weights) <= MAX_MEMBERS:
        raise Refusal(
            f"a mixture is a dict from 1 to {MAX_MEMBERS} policies to weights, such as "
            '{"hard": 0.7, "easy": 0.3}.'
        )
    for member, weight in weights.items():
        if _lone_weight(member):
            raise Refusal(f'"{member}" is given a second weight: write only its name.')
        is_number = isinstance(weight, numbers.Real) and not isinstance(weight, bool)
        if not (is_number and 0 <= weight < math.inf):
            raise Refusal(f"the weight of {member} must be a number of at least 0, not {weight!r}.")
    if not any(weights.values()):
        raise Refusal("a mixture needs a weight above 0.")
    return np.array(list(weights.values()), float)


def _spell(names: Iterable[Any], weights: Array) -> str:
    figures = (repr(each).removesuffix(".0").replace("+", "") for each in weights.tolist())
    return "+".join(f"{name}={figure}" for name, figure in zip(names, figures, strict=True))


def spell_mixture(weights: Mapping[Any, float]) -> str | None:
    """The text that `read_mixture` reads back, if each member is a name that fits in one."""
    shares = _check_weights(weights)
    fits = all(isinstance(each, str | os.PathLike) and "+" not in str(each) for each in weights)
    return _spell(weights, shares) if fits else None


def read_mixture(text: Any) -> dict[str, float] | None:
    """The weights in "hard=0.7+easy=0.3". A path that exists is one policy, whatever it holds."""
    parts = [part.rpartition("=") for part in text.split("+")] if isinstance(text, str) else []
    if not (parts and all(name for name, _, _ in parts)) or _exists(text):
        return None
    weights: dict[str, float] = {}
    for name, _, figure in parts:
        try:
            weight = float(figure)
        except ValueError:
            if len(parts) == 1:  # a path that is missing
                return None
            raise Refusal(f'the weight of {name} must be a number, not "{figure}".') from None
        if name.strip() in weights:
            raise Refusal(f'the mixture "{text}" names {name.strip()} twice.')
        weights[name.strip()] = weight
    return weights


def _exists(text: str) -> bool:
    return os.path.exists(os.path.expanduser(text))  # noqa: PTH110, PTH111 (never raise)


def read_opponents(given: Any) -> list[Any]:
    """The equally likely opponents in a list, a text with commas or one policy, not yet loaded.

    Items that each have a weight, as in "hard=9,easy=1", become one dict of weights.
    """
    items = _as_list(given)
    pairs = [pair for pair in map(_lone_weight, items) if pair]
    if len(items) == 1 or not pairs:
        return items
    if len(dict(pairs)) < len(items):
        raise Refusal(
            f"{pairs[0][0]} has a weight, so every opponent in the list needs one, and may be "
            "named only once, as in hard=3,easy=1."
        )
    return [dict(pairs)]


def read_lineup(given: Any) -> list[Any]:
    """As `read_opponents`, for policies that each get a seat or a result, and so no weight."""
    items = _as_list(given)
    if len(items) > 1 and (pair := next(filter(None, map(_lone_weight, items)), None)):
        raise Refusal(
            f"the weight of {pair[0]} would do nothing, since each of these policies plays for "
            "itself. Write a mixture as one policy, as in hard=3+easy=1."
        )
    return items


def _as_list(given: Any) -> list[Any]:
    """A path that exists is one policy, commas and all."""
    if isinstance(given, str) and not ("," in given and _exists(given)):
        return [name.strip() for name in given.split(",") if name.strip()]
    return list(given) if isinstance(given, list | tuple) else [given]


def _lone_weight(item: Any) -> tuple[Any, float] | None:
    """The policy and the weight of "hard=9" or `{"hard": 9}`."""
    weights = item if isinstance(item, Mapping) else read_mixture(item)
    return next(iter(weights.items())) if weights and len(weights) == 1 else None
