"""Writes a match's games as they finish, so that an error, Ctrl-C or a kill loses none."""

from __future__ import annotations

import gzip
import json
import logging
import shutil
import tempfile
import threading
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np

from gofish_agents.evaluation import resume_file
from gofish_agents.evaluation.action_log import ActionLog
from gofish_agents.evaluation.schedule import Pairing, RoundPlan
from gofish_agents.formats import rules_to_json
from gofish_agents.records.games import Games
from gofish_agents.records.record import record_line
from gofish_agents.records.storage import wants_gzip
from gofish_env import Rules
from gofish_env.utils.arrays import Array
from gofish_env.utils.files import atomic_writer, check_path, require_writable, write_atomically

# Each save writes the file anew, and the next waits this many times as long as that took.
_PLAY_PER_SAVE = 10


class Recorder:
    """The file is always whole: the finished games, in the order of the match.

    Settled rounds wait in a nameless file, so memory does not grow with their number.
    """

    def __init__(
        self, path: str | Path, pairings: Sequence[Pairing], rules: Rules, seed: int
    ) -> None:
        self._path = check_path(path)
        require_writable(self._path)
        names = [pairing.names for pairing in pairings]
        self._match = {"players": names, "rules": rules_to_json(rules), "seed": seed}
        self._action_logs: dict[tuple[int, int], ActionLog] = {}
        self._tallies: list[dict[str, Any]] = []
        self._settled_bytes = self._settled_games = self._saved_games = 0
        self._has_progress = False
        self._lock, self._next_save = threading.Lock(), 0.0

    def open(self, plans: Iterable[RoundPlan], resume: bool) -> Self:
        if resume:
            action_logs = resume_file.recall_action_logs(self._path, self._match, plans)
            self._action_logs = {action_log.plan.key: action_log for action_log in action_logs}
        else:
            resume_file.set_aside(self._path)
        return self

    def __enter__(self) -> Self:
        self._settled = tempfile.TemporaryFile(dir=self._path.resolve().parent)
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        with self._lock, self._settled:
            self._save(finished=failure is None)
        if failure is not None and self._has_progress:
            logging.getLogger(__name__).warning(
                "The match stopped with %s finished games in %s, and the asks of those in play "
                "beside it. Run it again with --resume, or resume=True, to play the rest.",
                f"{self._saved_games:,}",
                self._path,
            )

    def action_log(self, plan: RoundPlan) -> ActionLog:
        with self._lock:
            return self._action_logs.setdefault(plan.key, ActionLog(plan))

    def save_if_due(self) -> None:
        with self._lock:
            if (start := time.monotonic()) >= self._next_save:
                self._save(finished=False)
                self._next_save = start + (1 + _PLAY_PER_SAVE) * (time.monotonic() - start)

    def settle(self, plan: RoundPlan) -> None:
        """Take the next round of the match, which is over."""
        with self._lock:
            mark = (action_log := self._action_logs[plan.key]).mark
            lines = self._packed(_lines(plan, action_log.games(mark.steps), mark.finished))
            # Ctrl-C may come between any two lines, and the round must be in one place only.
            self._settled.seek(self._settled_bytes)
            written = self._settled_bytes + self._settled.write(lines)
            self._settled_bytes, self._settled_games, self._action_logs = (
                written,
                self._settled_games + plan.size,
                {key: each for key, each in self._action_logs.items() if key != plan.key},
            )
            if mark.tally:
                self._tallies.append(resume_file.round_json(plan.key, mark, None))
        self.save_if_due()

    def _packed(self, lines: bytes) -> bytes:
        # Gzip members may follow each other. With no time in them, equal games give equal bytes.
        return gzip.compress(lines, 6, mtime=0) if lines and wants_gzip(self._path) else lines

    def _save(self, finished: bool) -> None:
        lines, rounds, count = [], list(self._tallies), self._settled_games
        for key, action_log in sorted(self._action_logs.items()):
            mark = action_log.mark
            games = action_log.games(mark.steps)
            lines.append(_lines(action_log.plan, games, mark.finished))
            count += int(mark.finished.sum())
            if mark.steps or mark.tally:
                rounds.append(resume_file.round_json(key, mark, games))
        if count > self._saved_games or finished:
            with atomic_writer(self._path) as file:
                self._settled.truncate(self._settled_bytes)
                self._settled.seek(0)
                shutil.copyfileobj(self._settled, file)
                file.write(self._packed(b"".join(lines)))
            self._saved_games = count
        path = resume_file.resume_path(self._path)
        # A finished match keeps it only for its count of stand-ins, which no record has.
        if rounds or (count and not finished):
            state = {"has_records": count > 0, "finished": finished, "rounds": rounds}
            about = {"format_version": resume_file.FORMAT_VERSION, "match": self._match}
            write_atomically(path, json.dumps(about | state) + "\n")
            self._has_progress = True
        elif finished:
            path.unlink(missing_ok=True)


def _lines(plan: RoundPlan, games: Games, finished: Array) -> bytes:
    players, lengths = plan.players(), games.lengths
    lines = (
        record_line(
            plan.rules,
            players[row],
            games.decks[row].tolist(),
            games.actions[row, : lengths[row]].tolist(),
        )
        for row in np.flatnonzero(finished)
    )
    return "".join(f"{line}\n" for line in lines).encode()
