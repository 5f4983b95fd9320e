"""Writes a match's games as they finish, so that an error, Ctrl-C or a kill loses none."""

from __future__ import annotations

import logging
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from gofish_agents.evaluation import resuming
from gofish_agents.evaluation.round_play import ActionLog, ResumePoint, Round
from gofish_agents.evaluation.schedule import RoundPlan, Schedule
from gofish_agents.records.games import unpad_actions
from gofish_agents.records.record import ARENA, Line
from gofish_agents.records.storage import packed, require_records
from gofish_env import Refusal, __version__
from gofish_env.utils.files import atomic_writer, check_path, locked, set_aside

# Each save writes the file anew, and the next waits this many times as long as that took.
_PLAY_PER_SAVE = 10


def recorder_for(path: str | Path | None, resume: bool, allow_changes: bool) -> Recorder | None:
    if resume and path is None:
        raise Refusal("say which match to resume, with --record.")
    return None if path is None else Recorder(path, resume, allow_changes)


class Recorder:
    """The file is always whole: the finished games, in the order of the match.

    Rounds that are over wait in the nameless file `_settled`, so that memory does not grow.
    """

    def __init__(self, path: str | Path, resume: bool, allow_changes: bool) -> None:
        self.path, self._resume, self._allow_changes = check_path(path), resume, allow_changes
        self._settled_bytes = self._settled_games = self._saved_games = 0
        self._lock, self._next_save = threading.Lock(), 0.0

    @contextmanager
    def recording(self, schedule: Schedule) -> Iterator[None]:
        """The file is this match's alone. What it held is resumed or set aside, and never lost."""
        lock_file = self.path.resolve().with_name(f".{self.path.resolve().name}.lock")
        with (
            locked(lock_file, f"another match is being recorded to {self.path}"),
            tempfile.TemporaryFile(dir=lock_file.parent) as self._settled,
        ):
            try:
                self._begin(schedule)
                try:
                    yield
                except BaseException:
                    self._stop()
                    raise
                if not self._only_reads:
                    self._write_records([])
                    resuming.resume_path(self.path).unlink(missing_ok=True)
            finally:
                with suppress(OSError):  # Windows deletes it as the lock is freed
                    lock_file.unlink()

    def _begin(self, schedule: Schedule) -> None:
        require_records(path := self.path)
        stored = resuming.read_resume_file(path)
        logs, is_unfinished = [], stored is not None and not stored.finished
        if self._resume:
            logs = resuming.saved_rounds(path, stored, schedule, self._allow_changes)
            if stored is not None and not stored.has_records:
                set_aside(path)
        else:
            label = "unfinished" if is_unfinished else "earlier"
            set_aside(path, resuming.resume_path(path), label=label)
        whole = sum(not line.arena.get("early") for log in logs for line in log.lines.values())
        self._only_reads = whole == schedule.games and not is_unfinished
        self._schedule, self._logs = schedule, {log.plan.key: log for log in logs}

    def action_log(self, plan: RoundPlan) -> ActionLog:
        with self._lock:
            return self._logs.setdefault(plan.key, ActionLog(plan))

    def save_if_due(self) -> None:
        with self._lock:
            if (start := time.monotonic()) >= self._next_save:
                self._save()
                self._next_save = start + (1 + _PLAY_PER_SAVE) * (time.monotonic() - start)

    def settle(self, played: Round) -> Round:
        """Take the next round of the match, which is over."""
        plan, log = played.plan, played.log
        with self._lock:
            lines = b"" if self._only_reads else packed(self.path, _lines(log, log.point))
            # Ctrl-C may come between any two lines, and the round must be in one place only.
            self._settled.seek(self._settled_bytes)
            written = self._settled_bytes + self._settled.write(lines)
            self._settled_bytes, self._settled_games, self._logs = (
                written,
                self._settled_games + plan.size,
                {key: each for key, each in self._logs.items() if key != plan.key},
            )
        self.save_if_due()
        return played

    def _stop(self) -> None:
        with self._lock:
            self._save()
        if not self._only_reads and resuming.resume_path(self.path).exists():
            logging.getLogger(__name__).warning(
                "The match stopped with %s finished games in %s, and the asks of those in play "
                "beside it. Run it again with --resume, or resume=True, to play the rest.",
                f"{self._saved_games:,}",
                self.path,
            )

    def _save(self) -> None:
        if self._only_reads:
            return
        points = [(log, log.point) for _, log in sorted(self._logs.items())]
        count = self._settled_games + sum(int(point.finished.sum()) for _, point in points)
        if count > self._saved_games:
            self._write_records(points)
            self._saved_games = count
        begun = [(log, point) for log, point in points if point.steps]
        if begun or count:
            resuming.write_resume_file(self.path, self._schedule, begun)

    def _write_records(self, unsettled: list[tuple[ActionLog, ResumePoint]]) -> None:
        with atomic_writer(self.path) as file:
            self._settled.truncate(self._settled_bytes)
            self._settled.seek(0)
            shutil.copyfileobj(self._settled, file)
            for log, point in unsettled:
                file.write(packed(self.path, _lines(log, point)))


def _lines(log: ActionLog, point: ResumePoint) -> Iterator[Line]:
    """Of the games that had finished at `point`, with all that qualifies a score of them."""
    plan, games = log.plan, log.games(point.steps)
    names = plan.by_seat([player.name for player in plan.players])
    fingerprints = plan.by_seat([player.fingerprint for player in plan.players])
    decks, actions = games.decks.tolist(), unpad_actions(games.actions)
    is_open = not point.finished.all()
    for row in np.flatnonzero(point.finished).tolist():
        extra = log.lines[row].extra if row in log.lines else {}
        before = extra.get(ARENA) or {"version": __version__, "early": True}
        notes = {"version": before["version"], "fingerprints": fingerprints[row]}
        if plan.fresh_deals:
            notes["fresh_deal"] = True
        if plan.has_text:
            notes["text_asks"], notes["stand_ins"] = point.text_asks[row].T.tolist()
        if is_open and before.get("early"):
            notes["early"] = True
        yield Line(plan.rules, decks[row], list(actions[row]), names[row], extra | {ARENA: notes})
