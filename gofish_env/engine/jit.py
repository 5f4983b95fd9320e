"""The `kernel` decorator: Numba with a disk cache that cannot go stale."""

from __future__ import annotations

import hashlib
import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
from numba.core import event, types

Function = TypeVar("Function", bound=Callable[..., Any])

if os.environ.get("NUMBA_DISABLE_JIT", "0") != "0":
    raise ImportError("gofish_env runs only when compiled: unset NUMBA_DISABLE_JIT.")

_ENGINE = Path(__file__).parent
_ENGINE_SOURCE = b"".join(
    path.read_bytes() for path in [_ENGINE.parent / "rules.py", *sorted(_ENGINE.glob("*.py"))]
)
_fingerprints: dict[str, str] = {}


def _fingerprint(namespace: dict[str, Any]) -> str:
    """A hash of the engine, this module, and every module of kernels that it imports."""
    module = namespace["__name__"]
    if module not in _fingerprints:
        imported = {
            value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
            for value in namespace.values()
        }
        digest = hashlib.sha256(_ENGINE_SOURCE + Path(namespace["__file__"]).read_bytes())
        for name in sorted(imported & _fingerprints.keys()):
            digest.update(_fingerprints[name].encode())
        _fingerprints[module] = digest.hexdigest()[:12]
    return _fingerprints[module]


def kernel(function: Function) -> Function:
    """Compile `function` on first use. It runs without the GIL and cannot allocate arrays.

    Numba's cache watches only a function's own file, though it bakes in what the function calls.
    It names cache files by `__qualname__`, so a fingerprint there makes it watch the callees too.
    Reference counting is off because it costs more than the rules do.
    """
    function.__qualname__ += f"_{_fingerprint(function.__globals__)}"
    compiler = numba.njit(  # type: ignore[call-overload, unused-ignore]
        cache=True, nogil=True, error_model="numpy", _nrt=False, no_cfunc_wrapper=True
    )
    compiled = compiler(function)
    # Left alone, Numba compiles a callee again for each constant and each width of integer.
    template = compiled.get_call_template
    compiled.get_call_template = lambda args, kws: template(tuple(map(_widen, args)), kws)
    return cast(Function, compiled)


def _widen(kind: Any) -> Any:
    kind = types.unliteral(kind)
    return types.int64 if kind in types.integer_domain and kind.bitwidth < 64 else kind


class _CompileNotice(event.Listener):
    """Explains the pause, once, when a kernel is not in the cache."""

    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__ in _fingerprints:
            self.said = True
            print("gofish: compiling the engine; later runs use the cache.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
