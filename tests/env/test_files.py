import resource
from contextlib import contextmanager

import pytest

from gofish_env.utils.files import atomic_writer, set_aside, write_atomically, write_together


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


@pytest.mark.parametrize("size", [200, 200_000], ids=["buffered", "at once"])
def test_full_disk_names_the_file_and_keeps_the_old_one(path, size):
    with pytest.raises(OSError, match="too large") as raised, room_for(100):
        write_atomically(path, bytes(size))
    assert raised.value.filename == str(path)
    assert contents(path.parent) == {path.name: "old"}


def test_error_about_another_file_keeps_its_own_path(path):
    with pytest.raises(FileNotFoundError, match="weights"), atomic_writer(path):
        path.with_name("weights.npy").read_bytes()


def test_files_written_together_all_stay_if_one_does_not_fit(path):
    with pytest.raises(OSError, match="large"), room_for(100):
        write_together({path: "new", path.with_name("picture"): bytes(200)})
    assert contents(path.parent) == {path.name: "old"}


def test_a_private_file_stays_private(path):
    path.chmod(0o600)
    write_atomically(path, "new")
    assert path.stat().st_mode & 0o777 == 0o600


def test_files_are_set_aside_under_one_free_number(path, caplog):
    path.with_name("earlier-1.other").write_text("oldest")
    set_aside(path, path.with_name("other"))
    assert contents(path.parent) == {f"earlier-2.{path.name}": "old", "earlier-1.other": "oldest"}
    assert f"earlier-2.{path.name}" in caplog.text
