"""Writing files so that a crash never leaves half of one."""

from __future__ import annotations

import glob
import io
import os
import secrets
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from gofish_env.utils.checks import Refusal

if sys.platform != "win32":
    import fcntl

_TAG_BYTES = 4


def check_path(path: str | Path) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise Refusal(f"a path is text or a Path, not {path!r}.")
    return Path(path).expanduser()


@contextmanager
def atomic_writer(path: str | Path) -> Iterator[BinaryIO]:
    """A binary file that takes the place of `path` only if the block ends well."""
    with closing(_Draft(path)) as draft:
        try:
            yield draft.file
        except Exception:
            # Some writers, such as torch.save, hide a full disk behind an error of their own.
            if draft.raw.failure:
                raise draft.raw.failure from None
            raise
        draft.finish()
        draft.publish()


def require_writable(path: str | Path) -> None:
    """Fail now, and not after the work whose result is to go there. It makes the file's folder."""
    _Draft(path).close()


def write_atomically(path: str | Path, content: bytes | str) -> None:
    write_together({check_path(path): content})


def write_together(contents: Mapping[Path, bytes | str]) -> None:
    """Replace several files that belong together: none until all are on the disk."""
    with ExitStack() as stack:
        drafts = [stack.enter_context(closing(_Draft(path))) for path in contents]
        for draft, content in zip(drafts, contents.values(), strict=True):
            draft.file.write(content.encode() if isinstance(content, str) else content)
            draft.finish()
        try:
            for draft in drafts:
                draft.publish()
        except KeyboardInterrupt:  # too late to keep the old set, so complete the new one
            for draft in drafts:
                if draft.path.exists():
                    draft.publish()
            raise


class _Draft:
    """A hidden file beside its target, locked for as long as its writer lives."""

    def __init__(self, target: str | Path) -> None:
        self._shown = check_path(target)
        if self._shown.exists() and not self._shown.is_file():
            raise Refusal(f"cannot write {self._shown}: it is a folder or a device, not a file.")
        self._target = self._shown.resolve()  # a link stays a link
        self._target.parent.mkdir(parents=True, exist_ok=True)
        _remove_stale_drafts(self._target)
        with _blaming(self._shown):
            while not self._open():
                self.raw.close()
        self.file = io.BufferedWriter(self.raw)

    def _open(self) -> bool:
        """False if another writer took the new file for stale, in the instant before its lock."""
        tag = secrets.token_hex(_TAG_BYTES)
        self.path = self._target.with_name(f".{self._target.name}.{tag}.partial")
        self.raw = _RawFile(self.path, self._shown)
        if sys.platform != "win32":
            with suppress(OSError):  # a disk without locks, where no draft is taken for stale
                fcntl.flock(self.raw, fcntl.LOCK_EX)
        return self.path.exists()

    def finish(self) -> None:
        if self.raw.failure:  # which the writer passed over
            raise self.raw.failure
        with _blaming(self._shown):
            self.file.flush()
            os.fsync(self.raw.fileno())

    def publish(self) -> None:
        with _blaming(self._shown):
            if sys.platform == "win32":  # which cannot rename an open file
                self.file.close()
            self.path.replace(self._target)

    def close(self) -> None:
        try:
            self.raw.close()  # what is still buffered is not wanted
        finally:
            self.path.unlink(missing_ok=True)


class _RawFile(io.FileIO):
    """Its errors name the file that the user asked for, and it remembers the last."""

    def __init__(self, path: Path, shown: Path) -> None:
        super().__init__(path, "x")
        self._shown = shown
        self.failure: OSError | None = None

    def write(self, data: Any, /) -> int:
        try:
            with _blaming(self._shown):
                return super().write(data)
        except OSError as error:
            self.failure = error
            raise


@contextmanager
def _blaming(path: Path) -> Iterator[None]:
    """The system's error names no file for a full disk, and otherwise the hidden draft."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from None


def _remove_stale_drafts(target: Path) -> None:
    """Those of killed writers. A live one holds its lock, or on Windows its open file."""
    pattern = f".{glob.escape(target.name)}.{'[0-9a-f]' * 2 * _TAG_BYTES}.partial"
    for draft in target.parent.glob(pattern):
        with suppress(OSError):
            if sys.platform == "win32":
                draft.unlink()
            else:
                with draft.open("r+b") as file:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    draft.unlink()
