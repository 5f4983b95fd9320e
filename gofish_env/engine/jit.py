"""The `kernel` decorator: how Numba compiles this project's code."""

import contextlib
import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event, types

from gofish_env.engine.cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

if os.environ.get("NUMBA_DISABLE_JIT", "0") != "0":
    raise ImportError("gofish_env runs only when compiled: unset NUMBA_DISABLE_JIT.")

_kernels: set[object] = set()


def kernel(function: Function) -> Function:
    """Compile `function` on first use. It runs without the GIL and cannot allocate arrays.

    Reference counting is off and callees are inlined: either would cost as much as the rules do.
    """
    compiler = numba.njit(  # type: ignore[call-overload, unused-ignore]
        nogil=True,
        error_model="numpy",
        _nrt=False,
        no_cfunc_wrapper=True,
        forceinline=True,
    )
    compiled = compiler(function)
    # As in a read-only container. The notice says what to do about it.
    with contextlib.suppress(RuntimeError):
        compiled._cache = KernelCache(function)
    # Left alone, Numba compiles a callee again for each constant and each width of integer.
    template = compiled.get_call_template
    compiled.get_call_template = lambda args, kws: template(tuple(map(_widen, args)), kws)
    _kernels.add(compiled)
    return cast(Function, compiled)


def _widen(kind: Any) -> Any:
    kind = types.unliteral(kind)
    return types.int64 if kind in types.integer_domain and kind.bitwidth < 64 else kind


class _CompileNotice(event.Listener):
    """Explains the pause, once, when a kernel is not in the cache."""

    said = False

    def on_start(self, started: Any) -> None:
        compiled = started.data["dispatcher"]
        if self.said or compiled not in _kernels:
            return
        self.said = True
        outlook = (
            "later runs use the cache"
            if isinstance(compiled._cache, KernelCache)
            else "no folder can take its cache, so set NUMBA_CACHE_DIR to one to save this wait"
        )
        print(f"gofish: compiling the engine; {outlook}.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


_notice = _CompileNotice()
event.register("numba:compile", _notice)
