"""Copies to try things on, which leave the user's objects, files and random numbers alone."""

from __future__ import annotations

import io
import pickle
import queue
import random
import types
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar
from unittest.mock import MagicMock

import cloudpickle
import gymnasium
import numpy as np
import torch
from pettingzoo import AECEnv, ParallelEnv
from stable_baselines3.common.buffers import BaseBuffer
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper

Original = TypeVar("Original")
_SHARED = (type, types.ModuleType, types.BuiltinFunctionType)
# A queue's reader would not be copied with it, and a replay buffer can take gigabytes.
_NOT_COPIED = (queue.Queue, BaseBuffer, torch.optim.Optimizer)
_ENVIRONMENTS = (VecEnv, gymnasium.Env, gymnasium.vector.VectorEnv, AECEnv, ParallelEnv)


@contextmanager
def random_state_kept() -> Iterator[None]:
    python_state, numpy_state = random.getstate(), np.random.get_state()  # noqa: NPY002
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002


def detached_copy(original: Original, replacements: Mapping[int, Any] | None = None) -> Original:
    """A deep copy, closures included, in which what reaches outside, such as a file, is a dummy.

    An object whose id is in `replacements` gives way to a copy of its replacement.
    """
    file = io.BytesIO()
    pickler = _Pickler(file, replacements or {})
    pickler.dump(original)
    file.seek(0)
    return _Unpickler(file, pickler.shared).load()


class _Pickler(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, replacements: Mapping[int, Any]) -> None:
        super().__init__(file)
        self._replacements = replacements
        self.shared: dict[int, Any] = {}

    def persistent_id(self, item: Any) -> int | None:
        if issubclass(type(item), _SHARED):
            self.shared[id(item)] = item
        return id(item) if id(item) in self.shared else None

    def reducer_override(self, item: Any) -> Any:
        if id(item) in self._replacements:
            return _same, (self._replacements[id(item)],)
        if isinstance(item, VecEnvWrapper) and "class_attributes" in vars(item):
            self.shared[id(item.class_attributes)] = item.class_attributes
        if isinstance(item, _ENVIRONMENTS):
            # Their own pickles drop what they wrap, or build it anew.
            return object.__new__, (type(item),), vars(item), None, None, _set_attributes
        if isinstance(item, types.FunctionType) or type(item) in self.dispatch_table:
            return (
                (MagicMock, ()) if isinstance(item, io.IOBase) else super().reducer_override(item)
            )
        # A copy's __del__ would close or delete what the original still uses.
        if isinstance(item, _NOT_COPIED) or hasattr(type(item), "__del__"):
            return MagicMock, ()
        try:
            return item.__reduce_ex__(pickle.DEFAULT_PROTOCOL)
        except (TypeError, RuntimeError, NotImplementedError, pickle.PicklingError):
            return MagicMock, ()


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, shared: dict[int, Any]) -> None:
        super().__init__(file)
        self._shared = shared

    def persistent_load(self, key: int) -> Any:
        return self._shared[key]


def _same(item: Any) -> Any:
    return item


def _set_attributes(item: Any, attributes: dict[str, Any]) -> None:
    vars(item).update(attributes)
