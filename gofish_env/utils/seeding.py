"""Separate random streams from one seed."""

import hashlib
import secrets

import numpy as np

from gofish_env.utils.checks import whole_number


def check_seed(seed: int | None) -> int:
    """`seed`, or a fresh one for None."""
    return secrets.randbits(64) if seed is None else whole_number("seed", seed, 0, 2**64 - 1)


def derive_seed(seed: int, *purpose: object) -> int:
    """A seed for one purpose. It is a one-way hash, so it does not give `seed` or the deck away."""
    text = "/".join(map(str, (seed, *purpose)))
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], "little")


def derive_rng(seed: int, *purpose: object) -> np.random.Generator:
    return np.random.default_rng(derive_seed(seed, *purpose))
