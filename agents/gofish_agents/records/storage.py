"""Files of records: JSON Lines, plain or in gzip."""

from __future__ import annotations

import codecs
import gzip
import itertools
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from gofish_agents.records.record import Record
from gofish_env.utils.checks import Refusal, whole_number
from gofish_env.utils.files import atomic_writer, check_path

# Room for a game of the highest max_asks.
MAX_LINE_BYTES = 2**23
_GZIP_START = b"\x1f\x8b"


def iter_records(path: str | Path, start: int = 0) -> Iterator[Record]:
    """The records of a file, one at a time. A bad line raises ValueError with its number.

    The first `start` records are passed over unread.
    """
    skipped = whole_number("start", start, 0, sys.maxsize)
    for number, line in itertools.islice(numbered_lines(path), skipped, None):
        yield read_line(path, number, line)


def read_line(path: str | Path, number: int, line: bytes) -> Record:
    try:
        return Record.from_json(line)
    except Refusal as error:
        raise Refusal(f"{path}, line {number}: {_wrong_layout(line) or error}") from None


def _wrong_layout(line: bytes) -> str | None:
    """Why the file is not JSON Lines, if a line that is no record shows it."""
    text = line.removeprefix(codecs.BOM_UTF8).strip()
    if text == b"[" or text.startswith(b"[{"):
        return "this is one JSON array, not a record on each line: jq -c '.[]' converts it."
    if b"}\r{" in text:
        return "its lines end in CR alone: save the file with LF or CRLF."
    return None


def numbered_lines(path: str | Path) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank."""
    with check_path(path).open("rb") as stored:
        # Not by the name: the first release wrote plain text under any name, .gz too.
        packed = stored.peek().startswith(_GZIP_START)
        with gzip.open(stored) if packed else nullcontext(stored) as file:
            for number in itertools.count(1):
                try:
                    line = file.readline(MAX_LINE_BYTES)
                except (EOFError, gzip.BadGzipFile, zlib.error) as error:
                    state = "cut off" if isinstance(error, EOFError) else f"damaged ({error})"
                    raise Refusal(f"{path}, line {number}: the gzip file is {state}.") from None
                if not line:
                    return
                if len(line) == MAX_LINE_BYTES:
                    limit = f"{MAX_LINE_BYTES >> 20} MiB"
                    raise Refusal(f"{path}, line {number}: a record must be shorter than {limit}.")
                if line.removeprefix(codecs.BOM_UTF8).strip():
                    yield number, line


def read_records(path: str | Path) -> list[Record]:
    """Every record of a file. A bad line raises ValueError with its number."""
    return list(iter_records(path))


def wants_gzip(path: str | Path) -> bool:
    return check_path(path).suffix.lower() == ".gz"


@contextmanager
def record_writer(path: str | Path) -> Iterator[Callable[[Record], None]]:
    """A function that adds a record. The file takes the place of `path` if the block ends well."""
    packed = wants_gzip(path)
    with (
        atomic_writer(path) as stored,
        # With no name and no time in it, the same games give the same bytes.
        gzip.GzipFile("", "wb", 6, stored, mtime=0) if packed else nullcontext(stored) as file,
    ):

        def write(record: Record) -> None:
            if not isinstance(record, Record):
                raise Refusal(f"only a Record can be written, not {type(record).__name__}.")
            file.write(f"{record.to_json()}\n".encode())

        yield write


def write_records(path: str | Path, records: Iterable[Record]) -> None:
    """Write a file of records, in place of any file at `path`. A name in .gz makes it gzip."""
    with record_writer(path) as write:
        for record in records:
            write(record)
