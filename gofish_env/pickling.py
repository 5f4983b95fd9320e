"""Unpickling into arrays that the kernels may write to."""

from __future__ import annotations

from typing import Any

import numpy as np

from gofish_env.engine.store import Store


class OwnsArrays:
    """Ray, like any out-of-band pickle, hands arrays back read-only and in shared memory."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for owner in (self, *(value for value in state.values() if isinstance(value, Store))):
            for name, value in vars(owner).items():
                if isinstance(value, np.ndarray) and not value.flags.writeable:
                    setattr(owner, name, value.copy())
