"""The files of one run, and the care that none is ever overwritten by another."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock

from gofish_agents.loading import POLICY_FILE
from gofish_env.checks import Refusal
from gofish_env.files import check_path
from gofish_train.config import TrainConfig, load_config

_LOCK = ".lock"
_DRAFTS = ".*.partial"
# These change how long or where a run trains, not what it is.
_MAY_CHANGE = ("steps", "device", "threads")


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = check_path(path)
        self.config = self.path / "config.toml"
        self.checkpoint = self.path / "checkpoint.pt"
        self.policy = self.path / POLICY_FILE
        self.progress = self.path / "progress.csv"
        self.evaluations = self.path / "evaluations.csv"
        self.tensorboard = self.path / "tensorboard"
        self.curve = self.path / "curve.png"
        self.report = self.path / "report.json"

    @classmethod
    def create_numbered(cls, config: TrainConfig) -> RunFolder:
        """The first of runs/classic-2p-1, -2, ... that does not exist."""
        Path("runs").mkdir(exist_ok=True)
        for number in itertools.count(1):
            path = Path("runs", f"{config.preset}-{config.players}p-{number}")
            try:
                path.mkdir()
            except FileExistsError:
                continue
            break
        return cls(path)

    def check_usable(self, config: TrainConfig, resume: bool) -> None:
        """Raise unless the folder is empty, or is to be resumed and holds this very run."""
        if self.path.exists() and not self.path.is_dir():
            raise Refusal(f"{self.path} is a file, and a run needs a folder.")
        if not self.config.is_file():
            files = self.path.iterdir() if self.path.exists() else ()
            if any(file.name != _LOCK and not file.match(_DRAFTS) for file in files):
                raise Refusal(f"{self.path} holds files and no run: choose an empty folder.")
            return
        if not resume:
            raise Refusal(
                f"{self.path} already holds a run: add --resume to go on, or choose another folder."
            )
        stored = load_config(self.config)
        for name, value in config:
            if name not in _MAY_CHANGE and value != getattr(stored, name):
                raise Refusal(
                    f"{self.path} was trained with {name} = {getattr(stored, name)!r}, not "
                    f"{value!r}: a resumed run may change only {', '.join(_MAY_CHANGE)}."
                )

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Holds the folder's lock, and clears the drafts that a killed process left."""
        with lock_folder(self.path):
            for draft in self.path.glob(_DRAFTS):
                draft.unlink()
            yield


@contextmanager
def lock_folder(path: Path) -> Iterator[None]:
    """Keeps a second process out. The system frees the lock of one that is killed."""
    path.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(path / _LOCK)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise Refusal(f"another process is training in {path}.") from None
    try:
        yield
    finally:
        lock.release()
