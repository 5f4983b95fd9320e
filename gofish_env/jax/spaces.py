"""Spaces for the interfaces of gymnax and JaxMARL, neither of which is imported."""

import sys
from types import SimpleNamespace
from typing import Any

import jax


def spaces_of(library: str) -> Any:
    """Its own classes if the program has imported it, since its wrappers check a space's type."""
    return sys.modules.get(f"{library}.environments.spaces", _STAND_INS)


def _discrete(n: int) -> Any:
    return SimpleNamespace(n=n, shape=(), sample=lambda key: jax.random.randint(key, (), 0, n))


_STAND_INS = SimpleNamespace(
    Discrete=_discrete,
    Box=lambda low, high, shape: SimpleNamespace(low=low, high=high, shape=shape, dtype="float32"),
    Dict=lambda spaces: SimpleNamespace(spaces=spaces),
)
