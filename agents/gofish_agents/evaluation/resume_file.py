"""FILE.resume: what a match needs, beside its file of finished games, to go on where it stopped."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gofish_agents.evaluation.action_log import ActionLog, ResumePoint
from gofish_agents.evaluation.schedule import Schedule
from gofish_agents.formats import TooNew
from gofish_agents.records.games import unpad_actions
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import Refusal
from gofish_env.utils.files import write_atomically

if TYPE_CHECKING:
    from gofish_agents.schemas import StoredResumeFile

FORMAT_VERSION = 2


def resume_path(records: Path) -> Path:
    return records.with_name(f"{records.name}.resume")


def write_resume_file(
    records: Path, schedule: Schedule, points: list[tuple[ActionLog, ResumePoint]]
) -> None:
    match = {
        "players": [[player.name for player in table] for table in schedule.players],
        "fingerprints": [[player.fingerprint for player in table] for table in schedule.players],
        "rules": vars(schedule.rules),
        "seed": schedule.seed,
    }
    rounds = [
        {
            "pairing": log.plan.number,
            "first_deal": log.plan.deals.start,
            "fresh_deals": log.plan.fresh_deals,
            "actions": [row.hex() for row in unpad_actions(log.games(point.steps).actions)],
            "laps": point.steps,
            "rng": point.rng,
            "text_asks": point.text_asks.tolist() if log.plan.has_text else None,
        }
        for log, point in points
    ]
    stored = {"format_version": FORMAT_VERSION, "match": match, "rounds": rounds}
    write_atomically(resume_path(records), json.dumps(stored) + "\n")


def read_resume_file(records: Path) -> StoredResumeFile | None:
    from gofish_agents.schemas import StoredResumeFile, validate

    if not (path := resume_path(records)).is_file():
        return None
    try:
        return validate(StoredResumeFile, json.loads(path.read_bytes()), str(path), FORMAT_VERSION)
    except TooNew:
        raise
    except (ValueError, RecursionError):
        raise damaged(records) from None


def notes_of_version_1(records: Path) -> tuple[set[bytes], dict[str, Array]]:
    """What such a file says in place of its records: the actions of the games that finished early
    in their rounds, and by name a text policy's asks and stand-ins."""
    stored = read_resume_file(records)
    early, totals = set[bytes](), dict[str, Array]()
    if stored is None or stored.match.fingerprints or not stored.has_records:
        return early, totals
    for each in stored.rounds:
        early.update(map(bytes.fromhex, each.actions or ()))
        for name, counts in each.stand_ins.items() if each.actions is None else ():
            totals[name] = totals.get(name, 0) + np.array(counts)
    return early, totals


def damaged(records: Path) -> Refusal:
    return Refusal(
        f"{resume_path(records)} is damaged. Delete it, and a resumed match keeps the rounds "
        "that had ended."
    )
