"""Writing files so that a crash never leaves half of one, and no earlier result is lost."""

import itertools
import logging
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from gofish_env.utils.checks import Refusal


def check_path(path: str | Path) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise Refusal(f"a path is text or a Path, not {path!r}.")
    return Path(path).expanduser()


@contextmanager
def _draft_for(path: str | Path) -> Iterator[tuple[Path, Path]]:
    """A hidden name beside the file, which is free again afterwards, and the file itself."""
    path = check_path(path)
    if path.exists() and not path.is_file():
        raise Refusal(f"cannot write {path}: it is a folder or a device, not a file.")
    target = path.resolve()  # a link stays a link
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.partial")
    try:
        yield draft, target
    except OSError as error:
        # The system names the draft, or for a full disk no file at all.
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def atomic_writer(path: str | Path) -> Iterator[BinaryIO]:
    """A binary file that takes the place and the mode of `path` only if the block ends well."""
    with _draft_for(path) as (draft, target):
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            _sync(file)
        draft.replace(target)


def _sync(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


def require_writable(path: str | Path) -> None:
    """Fail now, and not after the work whose result is to go there. It makes the file's folder."""
    with _draft_for(path) as (draft, _):
        draft.touch()


def write_atomically(path: str | Path, content: bytes | str) -> None:
    write_together({check_path(path): content})


def write_together(contents: Mapping[Path, bytes | str]) -> None:
    """Replace several files that belong together: none until all are on the disk."""
    with ExitStack() as stack:
        for path, content in contents.items():
            file = stack.enter_context(atomic_writer(path))
            file.write(content.encode() if isinstance(content, str) else content)
            _sync(file)


def set_aside(*paths: Path, label: str = "earlier") -> None:
    """Rename the files of an earlier result to LABEL-N.NAME, all with one N, and say so."""
    for number in itertools.count(1):
        moves = {path: path.with_name(f"{label}-{number}.{path.name}") for path in paths}
        if not any(aside.exists() for aside in moves.values()):
            break
    if moved := [path.rename(aside) for path, aside in moves.items() if path.exists()]:
        logging.getLogger(__name__).warning(
            "The earlier result is kept as %s.", ", ".join(map(str, moved))
        )


def locked(lock_file: Path, busy: str) -> AbstractContextManager[object]:
    """Keeps a second writer out, and refuses it with `busy`. A killed one's lock is freed."""
    import filelock  # slow to import, and the environments do without it

    try:
        return filelock.FileLock(lock_file).acquire(blocking=False)
    except filelock.Timeout:
        # Where a disk has no locks the file itself is the lock, and outlives a killed process.
        raise Refusal(
            f"{busy}. If none is, on any machine that shares this disk, delete {lock_file}."
        ) from None


class Unfailing:
    """A stream that drops what it cannot write, so that the work outlives whoever watches it."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._attempt("write", text)
        return len(text)

    def flush(self) -> None:
        self._attempt("flush")

    def _attempt(self, method: str, *arguments: str) -> None:
        with suppress(OSError, ValueError):  # the reader has gone, or the stream is closed
            getattr(self._stream, method)(*arguments)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
