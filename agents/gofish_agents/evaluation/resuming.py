"""Finding the games of a stopped match in its files, and refusing those of any other match."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gofish_agents.evaluation.action_log import ActionLog, ResumePoint
from gofish_agents.evaluation.resume_file import damaged
from gofish_agents.evaluation.schedule import Player, RoundPlan, Schedule
from gofish_agents.formats import rules_to_json
from gofish_agents.neural.shipped import Master
from gofish_agents.records.blocks import read_blocks
from gofish_agents.records.games import Games, pad_actions
from gofish_agents.records.record import Line
from gofish_agents.records.storage import numbered_lines
from gofish_env import Rules
from gofish_env.utils.checks import Refusal

if TYPE_CHECKING:
    from gofish_agents.schemas import StoredResumeFile, StoredRound

_START_OVER = "Resume with the settings that it began with, or record to another file."
# Rounds start in order, so after this many with no saved game the rest need no look.
_MOST_EMPTY_ROUNDS = 64

#: Finished games by their rules, players and deck, and whether that was fresh: number and line.
_Recorded = dict[tuple[Rules, tuple[str, ...], bytes, bool], deque[tuple[int, Line]]]


def recall(
    path: Path, stored: StoredResumeFile | None, schedule: Schedule, allow_changes: bool
) -> list[ActionLog]:
    """A log for each round of which anything was saved. Every saved game must be in one."""
    recorded = _read_recorded(path) if path.exists() and (not stored or stored.has_records) else {}
    known = {each for games in recorded.values() for _, line in games for each in line.identities}
    for table in stored.match.identities if stored else ():
        known.update(table)
    tables = [
        [_stored_name(path, player, known, allow_changes) for player in players]
        for players in schedule.players
    ]
    match = {"players": tables, "rules": rules_to_json(schedule.rules), "seed": schedule.seed}
    for name, value in match.items():
        if stored and (was := getattr(stored.match, name)) != value:
            raise Refusal(
                f"{path} holds a match with {name} = {was!r}, not {value!r}. {_START_OVER}"
            )
    rounds = {(each.pairing, each.first_deal): each for each in (stored.rounds if stored else ())}
    logs: list[ActionLog] = []
    try:
        for number, names in enumerate(tables):
            players = enumerate(schedule.players[number])
            changed = [place for place, player in players if _change(player, known)]
            for log in _recall_pairing(schedule.rounds_of(number), names, rounds, recorded):
                log.changed_places = changed
                logs.append(log)
    except (ValueError, TypeError, LookupError):
        raise damaged(path) from None
    if strays := [number for games in recorded.values() for number, _ in games]:
        raise Refusal(
            f"game {min(strays):,} of {path} is not of this match: it has other players, "
            f"rules or seed, or the match had more games. {_START_OVER}"
        )
    if any(fingerprint is None for _, fingerprint in known):
        logging.getLogger(__name__).warning(
            "%s has no fingerprints of its players, so they are taken by their names.", path
        )
    return logs


def _stored_name(
    path: Path, player: Player, known: set[tuple[str, str | None]], allow_changes: bool
) -> str:
    if not allow_changes and (change := _change(player, known)):
        raise Refusal(f'{path} holds the games of another "{player.name}": {change}')
    names = sorted(name for name, fingerprint in known if fingerprint == player.fingerprint)
    return player.name if player.name in names or not names else names[0]


def _change(player: Player, known: set[tuple[str, str | None]]) -> str | None:
    """Why the player is not the one that played under its name, and what to do about it."""
    if any(fingerprint == player.fingerprint for _, fingerprint in known):
        return None
    if any(name == player.name and fingerprint for name, fingerprint in known):
        return (
            "its weights, code or settings differ. Record to another file or, if it still plays "
            "the same, add --allow-changes or allow_changes=True."
        )
    if isinstance(player.policy, Master) and (player.name, None) in known:
        return (
            "that of release 0.1.0, which had other weights. Score those with gofish analyse and "
            "record to another file or, to mix the two, add --allow-changes or allow_changes=True."
        )
    return None


def _read_recorded(path: Path) -> _Recorded:
    recorded: _Recorded = {}
    for block in read_blocks(path, _whole_lines(path)):
        for number, line in zip(block.numbers.tolist(), block.lines, strict=True):
            key = line.rules, line.players, bytes(line.deck), line.arena.get("fresh_deal", False)
            recorded.setdefault(key, deque()).append((number, line))
    return recorded


def _whole_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """A copy that stopped short ends in part of a record, whose game is played again."""
    for number, line in numbered_lines(path):
        is_cut = not line.endswith(b"\n") and line.count(b"{") > line.count(b"}")
        if not is_cut:
            yield number, line


def _recall_pairing(
    plans: Iterable[RoundPlan],
    names: Sequence[str],
    rounds: dict[tuple[int, int], StoredRound],
    recorded: _Recorded,
) -> Iterator[ActionLog]:
    empty = 0
    for plan in plans:
        stored = rounds.pop(plan.key, None)
        # In stored matches a text policy may have met each deal from every seat.
        for fresh in dict.fromkeys(
            [stored.fresh_deals] if stored and stored.actions else [plan.fresh_deals, False]
        ):
            log = _recall_round(plan._replace(fresh_deals=fresh), names, stored, recorded)
            if log.known.size or log.lines:
                empty = 0
                yield log
                break
        else:
            empty += 1
        if empty > _MOST_EMPTY_ROUNDS or not (recorded or rounds):
            return


def _recall_round(
    plan: RoundPlan, names: Sequence[str], stored: StoredRound | None, recorded: _Recorded
) -> ActionLog:
    """Takes the round's games out of `recorded`."""
    decks, saved = plan.decks(), (stored and stored.actions) or []
    known = [bytes.fromhex(game) for game in saved[: plan.size]]
    known += [b""] * (plan.size - len(known))
    text_asks, lines = plan.no_text_asks(), {}
    if stored and stored.text_asks:
        text_asks[: len(stored.text_asks)] = stored.text_asks[: plan.size]
    for row, (players, deck) in enumerate(zip(plan.by_seat(names), decks, strict=True)):
        games = recorded.get(
            key := (plan.rules, players, deck.tobytes(), plan.fresh_deals), deque()
        )
        # On a small deck, several games have the same deal.
        if game := next((g for g in games if bytes(g[1].actions).startswith(known[row])), None):
            games.remove(game)
            if not games:
                del recorded[key]
            lines[row] = line = game[1]
            known[row] = bytes(line.actions)
            if line.text_asks:
                text_asks[row] = line.text_asks
    for name, counts in (stored.stand_ins if stored else {}).items():
        text_asks[0, plan.by_seat(names)[0].index(name)] = counts  # the first game has the totals
    actions = pad_actions(known)
    ends = Games(plan.rules, decks, actions).replay()
    point = ResumePoint(0, ends.over, None, text_asks)
    # A round that has grown or shrunk, with the count of games, draws other random numbers.
    if stored is not None and len(saved) == plan.size:
        if (ends.asks[~ends.over] < stored.laps).any():
            raise ValueError
        if stored.rng is not None:
            np.random.default_rng().bit_generator.state = stored.rng
        point = point._replace(steps=stored.laps, rng=stored.rng)
    return ActionLog(plan, actions, point, lines)
