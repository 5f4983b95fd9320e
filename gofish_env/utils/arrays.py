"""NumPy arrays: their annotation, and unpickling into ones that the kernels may write to."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


class OwnsArrays:
    """Ray, like any out-of-band pickle, hands arrays back read-only and in shared memory."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for name, value in state.items():
            if isinstance(value, np.ndarray) and not value.flags.writeable:
                setattr(self, name, value.copy())
