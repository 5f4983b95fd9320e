"""Writing files so that a crash never leaves half of one."""

from __future__ import annotations

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from gofish_env.checks import Refusal


def check_path(path: str | Path) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise Refusal(f"a path is text or a Path, not {path!r}.")
    return Path(path).expanduser()


@contextmanager
def atomic_writer(path: str | Path) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only if the block ends well."""
    path = check_path(path)
    if path.exists() and not path.is_file():
        raise Refusal(f"cannot write {path}: it is a folder or a device, not a file.")
    path = path.resolve()  # a link stays a link
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.partial")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: str | Path, content: bytes | str) -> None:
    with atomic_writer(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)
