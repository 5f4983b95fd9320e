"""Finding the games of a stopped match in its files, and refusing those of any other match.

FILE.resume has what a match needs, beside its file of finished games, to go on where it stopped.
"""

from __future__ import annotations

import json
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from gofish_agents.bots import BOTS
from gofish_agents.evaluation.round_play import ActionLog, ResumePoint, Round
from gofish_agents.evaluation.schedule import Player, RoundPlan, Schedule
from gofish_agents.fingerprints import CHANGED, doubt_about, is_of_contents
from gofish_agents.formats import TooNew, rules_from_json
from gofish_agents.neural.shipped import Master
from gofish_agents.records.games import NO_ASK, Games, pad_actions, unpad_actions
from gofish_agents.records.record import Line
from gofish_agents.records.storage import numbered_lines, read_blocks
from gofish_env import Refusal, Rules
from gofish_env.utils.arrays import Array
from gofish_env.utils.files import write_atomically

if TYPE_CHECKING:
    from gofish_agents.schemas import StoredResumeFile, StoredRound

FORMAT_VERSION = 2
_START_OVER = "Resume with the settings that it began with, or record to another file."
# Rounds start in order, so after this many with no saved game the rest need no look.
_MOST_EMPTY_ROUNDS = 64
# The deals that a player repeats first, and the share of its asks that rounding may flip.
_FEW_DEALS, _FLIPS = 32, 0.002

#: Finished games by their rules, players and deck, and whether that was fresh: number and line.
_Recorded = dict[tuple[Rules, tuple[str, ...], bytes, bool], deque[tuple[int, Line]]]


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
        raise _damaged(records) from None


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


def _damaged(records: Path) -> Refusal:
    return Refusal(
        f"{resume_path(records)} is damaged. Delete it, and a resumed match keeps the rounds "
        "that had ended."
    )


def saved_rounds(
    path: Path, stored: StoredResumeFile | None, schedule: Schedule, allow_changes: bool
) -> list[ActionLog]:
    """A log for each round of which anything was saved. Every saved game must be in one."""
    recorded = _read_recorded(path) if path.exists() and (not stored or stored.has_records) else {}
    known = {each for games in recorded.values() for _, line in games for each in line.identities}
    for table in stored.match.identities if stored else ():
        known.update(table)
    tables = [[_stored_name(player, known) for player in table] for table in schedule.players]
    if stored:
        match = stored.match
        _require_same(path, "players", match.players, tables)
        _require_same(path, "rules", rules_from_json(match.rules), schedule.rules)
        _require_same(path, "seed", match.seed, schedule.seed)
    rounds = {(each.pairing, each.first_deal): each for each in (stored.rounds if stored else ())}
    try:
        pairings = [
            list(_saved_pairing(schedule.rounds_of(number), names, rounds, recorded))
            for number, names in enumerate(tables)
        ]
    except (ValueError, TypeError, LookupError):
        raise _damaged(path) from None
    if strays := {number: line for games in recorded.values() for number, line in games}:
        number, cause = min(strays), "it has other rules, seats or seed, or there were more games"
        if absent := set(strays[number].players).difference(*tables):
            cause = f'it was played by "{min(absent)}", who is none of these players'
        raise Refusal(f"game {number:,} of {path} is not of this match: {cause}. {_START_OVER}")
    for logs, names in zip(pairings, tables, strict=True):
        for place, name in enumerate(names if logs else ()):
            fingerprints = {each for other, each in known if other == name}
            doubt = _doubt(logs[0], place, fingerprints, may_play=not allow_changes)
            if doubt and not allow_changes:
                raise Refusal(
                    f"{path} holds the games of {doubt}. Record to another file or, if you know "
                    "that it plays the same, add --allow-changes or allow_changes=True."
                )
            for log in logs if doubt else ():
                log.changed_places.append(place)
    return [log for logs in pairings for log in logs]


def _require_same(path: Path, name: str, was: object, now: object) -> None:
    if was != now:
        raise Refusal(f"{path} holds a match with {name} = {was!r}, not {now!r}. {_START_OVER}")


def _stored_name(player: Player, known: set[tuple[str, str | None]]) -> str:
    """Its own, unless the file lacks that and has the same player under another."""
    if any(name == player.name for name, _ in known):
        return player.name
    alike = (name for name, each in known if not doubt_about(each, player.fingerprint))
    return min(alike, default=player.name)


def _doubt(first: ActionLog, place: int, stored: set[str | None], may_play: bool) -> str | None:
    """Whose games they may be, unless that player is known to have played them."""
    policy, name, now, *_ = first.plan.players[place]
    doubts = {each: doubt for each in stored if (doubt := doubt_about(each, now))}
    if not doubts or (stored == {None} and name in BOTS and is_of_contents(now)):
        return None
    # Earlier releases stored no fingerprint, or for a user's own code one of its bytecode.
    is_earlier = all(is_of_contents(e) and not (e and is_of_contents(now)) for e in doubts)
    if is_earlier and may_play and all(each.may_be_checked for each in first.plan.players):
        if _repeats(first, place):
            return None
        was = "that of release 0.1.0" if isinstance(policy, Master) else "one that made other asks"
        return f'another "{name}": {was}'
    doubt = min(doubts.values())
    return f'another "{name}": it {doubt}' if doubt == CHANGED else f'a "{name}" that {doubt}'


def _repeats(first: ActionLog, place: int) -> bool:
    """A few games will do, but a player that draws random numbers needs all that were played."""
    plan, played = first.plan, np.flatnonzero((first.known != NO_ASK).any(axis=1))
    deals = int(played.max(initial=0)) // plan.rules.players + 1
    plans = (plan._replace(deals=plan.deals[:n]) for n in sorted({min(deals, _FEW_DEALS), deals}))
    return any(
        Round(ActionLog(each, first.known[: each.size])).repeats(place, _FLIPS) for each in plans
    )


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


def _saved_pairing(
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
            log = _saved_round(plan._replace(fresh_deals=fresh), names, stored, recorded)
            if log.known.size or log.lines:
                empty = 0
                yield log
                break
        else:
            empty += 1
        if empty > _MOST_EMPTY_ROUNDS or not (recorded or rounds):
            return


def _saved_round(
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
            # Kept without the rest of their round, short games would count for too much.
            if line.arena.get("early") and not known[row]:
                continue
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
