"""The files of one run, and the care that none is ever overwritten by another."""

from __future__ import annotations

import itertools
import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Any

from gofish_agents.loading import POLICY_FILE
from gofish_env.utils.checks import Refusal
from gofish_env.utils.files import check_path, locked, set_aside
from gofish_train.config import TrainConfig

_LOCK = ".lock"
_DRAFTS = ".*.partial"


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = check_path(path)
        self.config = self.path / "config.toml"
        self.checkpoint = self.path / "checkpoint.pt"
        self.policy = self.path / POLICY_FILE
        self.policies = self.path / "policies"
        self.progress = self.path / "progress.csv"
        self.evaluations = self.path / "evaluations.csv"
        self.tensorboard = self.path / "tensorboard"
        self.curve = self.path / "curve.png"
        self.report = self.path / "report.json"

    @classmethod
    def create_for(cls, config: TrainConfig) -> RunFolder:
        tables = config.tables or ({},)
        only = f"{tables[0].get('preset', config.preset)}-{config.rules.players}p"
        return cls(create_numbered(f"{len(tables)}-tables" if len(tables) > 1 else only))

    def check_usable(self, resume: bool) -> list[int]:
        """Raise unless the folder is empty, or holds a run and is to be resumed.

        Returns the times at which the run's config and checkpoint were written.
        """
        if self.path.exists() and not self.path.is_dir():
            raise Refusal(f"{self.path} is a file, and a run needs a folder.")
        if not self._holds_a_run():
            if any(file.name != _LOCK and not file.match(_DRAFTS) for file in self.path.glob("*")):
                raise Refusal(f"{self.path} holds files and no run: choose an empty folder.")
        elif not resume:
            raise Refusal(
                f"{self.path} already holds a run: add --resume to go on, or choose another folder."
            )
        return [file.stat().st_mtime_ns for file in (self.config, self.checkpoint) if file.exists()]

    def _holds_a_run(self) -> bool:
        """Many programs have a config.toml. A run's lists the version of this package."""
        return self.config.is_file() and (
            b"gofish-env" in self.config.read_bytes().partition(b"versions")[2]
            or self.checkpoint.is_file()
        )

    def has_trained(self) -> bool:
        logs = (self.progress, self.evaluations, self.curve, self.report)
        return any(file.exists() for file in (self.checkpoint, self.policy, *logs))

    def kept(self) -> list[Path]:
        files = (file for file in self.policies.glob("*.onnx") if file.stem.isdecimal())
        return sorted(files, key=lambda file: int(file.stem))

    def set_aside_kept_after(self, steps: int) -> None:
        """Policies past the checkpoint are of a run that died, which this one need not repeat."""
        set_aside(*(file for file in self.kept() if int(file.stem) > steps))

    def reported(self, name: str, default: Any) -> Any:
        """A value of the report, or `default` if there is no report that gives it."""
        try:
            return json.loads(self.report.read_bytes())[name]
        except (FileNotFoundError, KeyError, TypeError, ValueError):
            return default

    @contextmanager
    def locked(self) -> Iterator[None]:
        with lock_folder(self.path):
            self.clear_drafts()
            yield

    def clear_drafts(self) -> None:
        """Delete the half-written files that a killed process left."""
        for draft in (*self.path.glob(_DRAFTS), *self.policies.glob(_DRAFTS)):
            draft.unlink()


def create_numbered(name: str) -> Path:
    """The first of runs/NAME-1, runs/NAME-2, ... that does not exist."""
    Path("runs").mkdir(exist_ok=True)
    for number in itertools.count(1):
        with suppress(FileExistsError):
            (path := Path("runs", f"{name}-{number}")).mkdir()
            break
    return path


def lock_folder(path: Path) -> AbstractContextManager[object]:
    path.mkdir(parents=True, exist_ok=True)
    return locked(path / _LOCK, f"another process is training in {path}")
