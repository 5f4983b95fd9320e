"""A `Text` space that `AsyncVectorEnv` can pass through shared memory.

It reads that memory once, and expects a live view as of an array. Of `Text` it gets a string.
"""

import multiprocessing
from collections.abc import Sequence
from typing import Any

from gymnasium import spaces
from gymnasium.vector import utils


class SharedText(spaces.Text):
    pass


class _LiveTexts(Sequence[str]):
    """What the workers last wrote. The copy that a caller gets is a plain tuple."""

    def __init__(self, memory: list[Any]) -> None:
        self._memory = memory

    def __len__(self) -> int:
        return len(self._memory)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(self)[index]
        return self._memory[index].value.decode()

    def __deepcopy__(self, memo: Any) -> tuple[str, ...]:
        return tuple(self)


@utils.create_shared_memory.register(SharedText)
def _create(space: SharedText, n: int = 1, ctx: Any = multiprocessing) -> list[Any]:
    return [ctx.Array("c", space.max_length) for _ in range(n)]


@utils.read_from_shared_memory.register(SharedText)
def _read(space: SharedText, shared_memory: list[Any], n: int = 1) -> _LiveTexts:
    return _LiveTexts(shared_memory)


@utils.write_to_shared_memory.register(SharedText)
def _write(space: SharedText, index: int, value: str, shared_memory: list[Any]) -> None:
    shared_memory[index].value = value.encode()
