"""Checks on what callers pass in or assign. Kernels check no bounds, so all input passes here."""

import difflib
import operator
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

_BOOLS = (bool, np.bool_)


class Refusal(ValueError):
    """A `ValueError` for input that the package turns down. Its message says why."""


class IllegalAction(Refusal):
    """An action that the rules do not allow now. The game is unchanged."""


def suggestion(word: object, known: Iterable[str]) -> str:
    """' Did you mean "x"?' if `word` is close to a known word, else nothing."""
    close = difflib.get_close_matches(str(word).lower(), list(known), n=1)
    return f' Did you mean "{close[0]}"?' if close else ""


def one_of(what: str, value: Any, choices: Iterable[str], otherwise: str = "") -> str:
    choices = list(choices)
    if not isinstance(value, str) or value not in choices:
        raise Refusal(
            f'no {what} named "{value}".{suggestion(value, choices)} '
            f"Choose from: {', '.join(choices)}.{otherwise}"
        )
    return value


def switch(what: str, value: Any) -> bool:
    """Not `bool(value)`, to which "false" is true."""
    if not isinstance(value, _BOOLS):
        raise Refusal(f"{what} must be true or false, not {value!r}.")
    return bool(value)


def whole_number(
    what: str, value: Any, low: int, high: int | None = None, error: type[Refusal] = Refusal
) -> int:
    """`value` as an int. Takes any integer type, and refuses bools and floats."""
    try:
        number = None if isinstance(value, _BOOLS) else operator.index(value)
    except TypeError:
        number = None
    if number is None or number < low or (high is not None and number > high):
        span = f"of at least {low}" if high is None else f"from {low} to {high:,}"
        shown = value if number is None else number
        raise error(f"{what} must be a whole number {span}, not {shown!r}.")
    return number


def integer_array(
    what: str,
    values: ArrayLike,
    shape: tuple[int, ...] | None,
    limit: int,
    error: type[Refusal] = Refusal,
) -> NDArray[np.int64]:
    """A private int64 copy of `values`, all in `range(limit)`. No `shape` means any length."""
    try:
        array = np.asarray(values)
    except ValueError:
        raise error(f"{what} must be an array of integers, not rows of uneven length.") from None
    if array.shape != shape and (shape is not None or array.ndim != 1):
        wanted = "be one-dimensional" if shape is None else f"have shape {shape}"
        raise error(f"{what} must {wanted}, not shape {array.shape}.")
    if array.dtype.kind not in "iu" and array.size:
        raise error(f"{what} must be integers, not {array.dtype}.")
    checked = np.array(array, dtype=np.int64, order="C")
    # Read as unsigned, a negative number is huge: one pass checks both ends.
    if checked.size and checked.view(np.uint64).max() >= limit:
        stray = array[(checked < 0) | (checked >= limit)][0]
        raise error(f"{what} must be from 0 to {limit - 1}, not {stray}.")
    return checked


class FixedSettingError(Refusal, AttributeError):
    """An assignment that would have read back as made, and changed nothing."""


class Fixed:
    """A read-only attribute whose value lies at a dotted `path` from its owner.

    An owner without that path has no such setting: reading fails, and assigning is refused too.
    """

    def __init__(self, path: str, name: str = "") -> None:
        self._read, self._name = operator.attrgetter(path), name

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None:
            return self
        try:
            value = self._read(instance)
        except AttributeError:
            raise AttributeError(f"{type(instance).__name__} has no {self._name!r}.") from None
        return tuple(value) if isinstance(value, list) else value

    def __set__(self, instance: object, value: object) -> None:
        if hasattr(instance, setter := f"set_{self._name}"):
            raise FixedSettingError(f"{self._name} cannot be changed by assigning: call {setter}.")
        raise FixedSettingError(
            f"{self._name} cannot be changed once a {type(instance).__name__} is made: "
            f"make a new one with {self._name}=..."
        )
