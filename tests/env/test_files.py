import errno
import os
import resource
from contextlib import contextmanager
from pathlib import Path

import pytest

from gofish_env.utils.files import atomic_writer, write_atomically, write_together


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "games[1].jsonl"
    path.write_text("old")
    return path


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@contextmanager
def room_for(size):
    """The system refuses to write past `size` bytes of a file, as it would on a full disk."""
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


def write_hiding_the_cause(path, content):
    with atomic_writer(path) as file:
        try:
            file.write(content)
        except OSError:
            raise RuntimeError("unexpected position") from None


@pytest.mark.parametrize("size", [200, 200_000], ids=["buffered", "at once"])
@pytest.mark.parametrize("write", [write_atomically, write_hiding_the_cause])
def test_full_disk_names_the_file_and_keeps_the_old_one(path, write, size):
    with pytest.raises(OSError, match="too large") as raised, room_for(100):
        write(path, bytes(size))
    assert raised.value.filename == str(path)
    assert contents(path.parent) == {path.name: "old"}


def test_error_about_another_file_keeps_its_own_path(path):
    with pytest.raises(FileNotFoundError, match="weights"), atomic_writer(path):
        path.with_name("weights.npy").read_bytes()


def test_writer_clears_what_a_killed_writer_of_the_same_file_left(path):
    others = {".other.0123abcd.partial": "", f".{path.name}.mine.partial": ""}
    for name in (f".{path.name}.0123abcd.partial", *others):
        path.with_name(name).touch()
    write_atomically(path, "new")
    assert contents(path.parent) == {path.name: "new", **others}


@pytest.mark.parametrize("disk_has_locks", [True, False])
def test_live_writer_of_the_same_file_is_not_harmed(path, monkeypatch, disk_has_locks):
    def refuse(*_):
        raise OSError(errno.ENOSYS, os.strerror(errno.ENOSYS))

    if not disk_has_locks:
        monkeypatch.setattr("fcntl.flock", refuse)
    with atomic_writer(path) as file:
        file.write(b"slow")
        write_atomically(path, "quick")
        assert path.read_text() == "quick"
    assert contents(path.parent) == {path.name: "slow"}


def test_files_written_together_all_stay_if_one_does_not_fit(path):
    with pytest.raises(OSError, match="large"), room_for(100):
        write_together({path: "new", path.with_name("picture"): bytes(200)})
    assert contents(path.parent) == {path.name: "old"}


def test_files_written_together_all_change_if_interrupted_after_the_first(path, monkeypatch):
    def replace_and_interrupt(draft, target):
        monkeypatch.undo()
        draft.replace(target)
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", replace_and_interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_together({path.with_name("picture"): "new", path: "new"})
    assert contents(path.parent) == {"picture": "new", path.name: "new"}
