"""FILE.resume: what a match needs, beside its file of finished games, to go on where it stopped."""

from __future__ import annotations

import itertools
import json
import logging
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gofish_agents.evaluation.action_log import ActionLog, ResumePoint
from gofish_agents.evaluation.schedule import RoundPlan
from gofish_agents.formats import check_format_version
from gofish_agents.records.blocks import read_blocks
from gofish_agents.records.games import NO_ASK, Games, pad_actions
from gofish_agents.records.storage import numbered_lines
from gofish_agents.text_policy import Tally
from gofish_env import Rules
from gofish_env.utils.checks import Refusal

if TYPE_CHECKING:
    from gofish_agents.schemas import StoredResumeFile, StoredRound

FORMAT_VERSION = 1
_START_OVER = "Resume with the settings that it began with, or record to another file."

#: The finished games of a file, by their rules, players and deck: each one's number and actions.
_Recorded = dict[tuple[Rules, tuple[str, ...], bytes], deque[tuple[int, bytes]]]


def resume_path(records: Path) -> Path:
    return records.with_name(f"{records.name}.resume")


def round_json(key: tuple[int, int], mark: ResumePoint, games: Games | None) -> dict[str, Any]:
    """`games` is None once they are all in the file of records."""
    actions = None if games is None else [row.hex() for row in _unpadded(games)]
    about = {"pairing": key[0], "first_deal": key[1], "actions": actions}
    return about | {"laps": mark.steps, "rng": mark.rng, "stand_ins": mark.tally}


def _unpadded(games: Games) -> list[bytes]:
    return [row[row != NO_ASK].tobytes() for row in games.actions]


def read_resume_file(records: Path) -> StoredResumeFile | None:
    from gofish_agents.schemas import StoredResumeFile, Versioned, validate

    if not (path := resume_path(records)).is_file():
        return None
    try:
        parsed = json.loads(path.read_bytes())
        version = validate(Versioned, parsed).format_version
        stored = validate(StoredResumeFile, parsed) if version == FORMAT_VERSION else None
    except (ValueError, RecursionError):
        raise _damaged(records) from None
    check_format_version(str(path), version, FORMAT_VERSION)
    return stored


def _damaged(records: Path) -> Refusal:
    return Refusal(
        f"{resume_path(records)} is damaged. Delete it, and a resumed match keeps the finished "
        "games alone."
    )


def set_aside(records: Path) -> None:
    """Starting over must not cost the games of an unfinished match."""
    stored = read_resume_file(records)
    if stored is None or stored.finished:
        return
    names = (records.with_name(f"unfinished-{n}.{records.name}") for n in itertools.count(1))
    aside = next(name for name in names if not name.exists() and not resume_path(name).exists())
    if stored.has_records and records.exists():
        records.rename(aside)
    resume_path(records).rename(resume_path(aside))
    logging.getLogger(__name__).warning(
        "%s held an unfinished match, which can still be resumed as %s.", records, aside
    )


def recall_action_logs(
    records: Path, match: dict[str, Any], plans: Iterable[RoundPlan]
) -> list[ActionLog]:
    """A action_log for each round of which anything was saved. Every saved game must be in one."""
    stored = read_resume_file(records)
    for name, value in match.items():
        if stored is not None and stored.match.get(name) != value:
            raise Refusal(
                f"{records} holds a match with {name} = {stored.match.get(name)!r}, not {value!r}. "
                + _START_OVER
            )
    has_records = records.exists() and (stored is None or stored.has_records)
    recorded = _read_recorded(records) if has_records else {}
    rounds = {(each.pairing, each.first_deal): each for each in (stored.rounds if stored else ())}
    action_logs = []
    for plan in plans if recorded or rounds else ():
        try:
            action_log = _recall_round(plan, rounds.get(plan.key), recorded)
        except (ValueError, TypeError, KeyError):
            raise _damaged(records) from None
        if action_log.known.size or action_log.mark.finished.any():
            action_logs.append(action_log)
    if strays := [number for games in recorded.values() for number, _ in games]:
        raise Refusal(
            f"game {min(strays):,} of {records} is not of this match: it has other players, "
            f"rules or seed, or the match had more games. {_START_OVER}"
        )
    return action_logs


def _read_recorded(records: Path) -> _Recorded:
    recorded: _Recorded = {}
    for block in read_blocks(records, _whole_lines(records)):
        decks, actions = block.games.decks, _unpadded(block.games)
        for number, players, deck, asks in zip(
            block.numbers, block.players, decks, actions, strict=True
        ):
            key = block.games.rules, players, deck.tobytes()
            recorded.setdefault(key, deque()).append((int(number), asks))
    return recorded


def _whole_lines(records: Path) -> Iterator[tuple[int, bytes]]:
    """A copy that stopped short ends in part of a record, whose game is played again."""
    for number, line in numbered_lines(records):
        is_cut = line.startswith(b'{"') and not line.endswith((b"\n", b"]}"))
        if not is_cut:
            yield number, line


def _recall_round(plan: RoundPlan, stored: StoredRound | None, recorded: _Recorded) -> ActionLog:
    """Takes the round's games out of `recorded`."""
    decks, saved = plan.decks(), (stored and stored.actions) or []
    known = [bytes.fromhex(game) for game in saved[: plan.size]]
    known += [b""] * (plan.size - len(known))
    for row, (players, deck) in enumerate(zip(plan.players(), decks, strict=True)):
        games = recorded.get((plan.rules, players, deck.tobytes()), deque())
        # On a small deck, several games have the same deal.
        if game := next((each for each in games if each[1].startswith(known[row])), None):
            games.remove(game)
            known[row] = game[1]
    actions = pad_actions(known)
    ends = Games(plan.rules, decks, actions).replay()
    tally: Tally = {name: (a, b) for name, (a, b) in (stored.stand_ins if stored else {}).items()}
    # A round that has grown or shrunk, with the count of games, draws other random numbers.
    if stored is None or len(saved) != plan.size:
        return ActionLog(plan, actions, ResumePoint(0, ends.over, None, tally))
    if (ends.asks[~ends.over] < stored.laps).any():
        raise ValueError
    if stored.rng is not None:
        np.random.default_rng().bit_generator.state = stored.rng
    return ActionLog(plan, actions, ResumePoint(stored.laps, ends.over, stored.rng, tally))
