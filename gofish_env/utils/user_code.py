"""Users' own functions and classes: their names, importing them, and checking what they return."""

import functools
import importlib
import inspect
import operator
import re
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import Refusal, one_of

_IMPORT_PATH = re.compile(r"[^\W\d][\w.]*:[^\W\d][\w.]*")


def is_import_path(text: object) -> bool:
    """Whether `text` has the form "module:attribute"."""
    return isinstance(text, str) and _IMPORT_PATH.fullmatch(text) is not None


def name_of(own: Any) -> str:
    """ "module:attribute", which `import_named` takes. No name of a nested thing has that form."""
    if isinstance(own, str):
        return own
    if isinstance(own, functools.partial):
        return f"<partial of {name_of(own.func)}>"
    if not (inspect.isclass(own) or inspect.isroutine(own)) or inspect.ismethod(own):
        owner = getattr(own, "__self__", own)
        return f"<instance of {name_of(owner if inspect.isclass(owner) else type(owner))}>"
    return f"{own.__module__}:{own.__qualname__}"


def import_named(name: str) -> Any:
    """What "module:attribute" names. This runs the module, so only a user's word may lead here."""
    module, attribute = name.split(":")
    if module.endswith(".py"):
        raise Refusal(f'name the module, not its file: "{module[:-3]}:{attribute}".')
    # An installed command does not look in the working folder. Last, so that it shadows nothing.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    with loading_code_of(name):
        try:
            imported = importlib.import_module(module)
        except ModuleNotFoundError as error:
            if not f"{module}.".startswith(f"{error.name}."):
                raise  # the module is there, and something that it imports is not
            imported = None
    if imported is None:
        raise Refusal(f'cannot load "{name}": No module named {module!r}.')
    try:
        return operator.attrgetter(attribute)(imported)
    except AttributeError as error:
        raise Refusal(f'cannot load "{name}": {error}.') from None


@contextmanager
def loading_code_of(name: str) -> Iterator[None]:
    """What a user's code raises is no refusal, whatever its type: its traceback must be shown."""
    try:
        yield
    except Exception as error:
        raise ValueError(f'cannot load "{name}": {type(error).__name__}: {error}') from error


def own_function(job: str, given: Any, built_in: Collection[str]) -> Callable[[Any], Any] | None:
    """The function that is `given` or named for a `job`, or None for a built-in's name."""
    if callable(given):
        return given
    if not is_import_path(given):
        one_of(job, given, built_in, ' Or give a function of your own, or "module:function".')
        return None
    found = import_named(given)
    if not callable(found):
        raise Refusal(f'the {job} "{given}" is not a function, but {type(found).__name__}.')
    return found


def call_for_rows(
    job: str, function: Callable[[Any], Any], batch: Any, rows: int, columns: int | None
) -> Array:
    """`function(batch)`, as a new float32 array of finite numbers. No `columns` means any."""
    try:
        returned = function(batch)
    except Exception as error:
        culprit = _describe(job, function)
        raise RuntimeError(f"{culprit} raised {type(error).__name__}: {error}") from error
    try:
        return _as_rows(returned, rows, columns)
    except Refusal as error:
        raise Refusal(f"{_describe(job, function)} returned {error}") from None


def _as_rows(returned: Any, rows: int, columns: int | None) -> Array:
    try:
        numbers = np.asarray(returned)
    except (ValueError, TypeError, RuntimeError) as error:
        raise Refusal(f"something that is not an array of numbers: {error}") from None
    if numbers.dtype.kind not in "biuf":
        what = type(returned).__name__ if numbers.ndim == 0 else f"an array of {numbers.dtype}"
        raise Refusal(f"{what}, not an array of numbers.")
    if (
        numbers.ndim != 2
        or numbers.size == 0
        or numbers.shape != (rows, columns or numbers.shape[1])
    ):
        raise Refusal(
            f"shape {numbers.shape} for a batch of {rows}, not ({rows}, {columns or 'any size'})."
        )
    with np.errstate(over="ignore"):
        # A copy, since the function may reuse its buffer.
        checked = np.array(numbers, np.float32, order="C")
    if numbers.dtype.kind == "f" and not np.isfinite(checked).all():
        row, column = np.argwhere(~np.isfinite(checked))[0]
        raise Refusal(
            f"{numbers[row, column]} in row {row}, column {column}: "
            "it must be a finite float32, with no NaN."
        )
    return checked


def _describe(job: str, function: Callable[[Any], Any]) -> str:
    code = getattr(function, "__code__", None)
    where = "" if code is None else f" ({code.co_filename}, line {code.co_firstlineno})"
    return f'the {job} "{name_of(function)}"{where}'
