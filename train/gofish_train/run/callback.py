"""A user's function that watches a run, and may stop it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gofish_env.utils.checks import Refusal

#: Takes an iteration's figures, and returns False to stop the run.
Callback = Callable[[dict[str, Any]], Any]


def check_callback(callback: Any) -> None:
    if callback is not None and (not callable(callback) or isinstance(callback, type)):
        raise Refusal(f"callback must be a function of an iteration's figures, not {callback!r}.")


def goes_on(callback: Callback | None, figures: dict[str, Any]) -> bool:
    """Only False stops a run: a callback that returns nothing just watches."""
    answer = None if callback is None else callback(figures)
    return bool(answer) if isinstance(answer, bool | np.bool_) else True
