"""The kernels' disk cache: one file for each kernel, signature, processor and version of the code.

Numba's own cache watches only a function's file, though it bakes in the kernels and constants that
the function reads. It also numbers a function's files through a shared index, which two processes
that compile at once can mix up for good.
"""

import functools
import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.dispatcher import Dispatcher

# How kernels are compiled.
_COMPILER = (
    numba.__version__,
    *(Path(__file__).with_name(f).read_bytes() for f in ("jit.py", "simd.py", "tile.py")),
)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def _named(namespace: dict[str, Any], names: tuple[str, ...]) -> Iterator[tuple[str, object]]:
    """What code that uses `names` can reach in `namespace` and in the modules that it holds."""
    for name in names:
        value = namespace.get(name)
        if isinstance(value, ModuleType):
            yield from _named(vars(value), tuple(other for other in names if other != name))
        else:
            yield name, value


@functools.cache
def _read(function: Callable[..., Any]) -> tuple[str, list[Callable[..., Any]]]:
    """A hash of the function's code and of the constants that it reads, and what it calls."""
    code, callees = function.__code__, []
    parts: list[object] = [code.co_code, code.co_consts, code.co_names, function.__defaults__]
    for name, value in _named(function.__globals__, code.co_names):
        if isinstance(value, Dispatcher):
            callees.append(value.py_func)
        elif isinstance(value, np.ndarray):
            parts.append((name, value.dtype, value.shape, value.tobytes()))
        elif isinstance(value, int | float | str | tuple | np.generic | np.dtype):
            parts.append((name, value))
    return _digest(*parts), callees


def fingerprint(function: Callable[..., Any]) -> str:
    """A hash of all that compiling `function` bakes in."""
    reached = [function]
    for caller in reached:
        reached += [callee for callee in _read(caller)[1] if callee not in reached]
    return _digest(*(_read(each)[0] for each in reached))


class _FileForEachKey:
    def __init__(self, function: Callable[..., Any], folder: str, name: str) -> None:
        self._function, self._folder, self._name = function, folder, name

    def _file(self, key: object) -> Any:
        mark = _digest(_COMPILER, fingerprint(self._function), key)
        return IndexDataCacheFile(self._folder, f"{self._name}.{mark}", source_stamp=None)

    def load(self, key: object) -> Any:
        try:
            return self._file(key).load(key)
        except ModuleNotFoundError:  # the file names the module from which a callee has moved
            return None

    def save(self, key: object, compiled: object) -> None:
        self._file(key).save(key, compiled)


class KernelCache(FunctionCache):
    """Raises RuntimeError if there is no folder that it may write to."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file: Any = _FileForEachKey(function, self.cache_path, self._impl.filename_base)
