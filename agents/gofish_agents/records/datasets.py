"""Game records as arrays, for imitation and offline learning."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from gofish_agents.records.blocks import composed
from gofish_agents.records.record import Record
from gofish_env import Encoding, GameBatch
from gofish_env.observations import DEFAULT_HISTORY_LENGTH, ObservationLike
from gofish_env.rewards import RewardLike
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import Refusal, one_of

MAX_BYTES = 2**35
_GAMES_AT_ONCE = 2048


class Dataset(NamedTuple):
    """A row for each ask, game after game. One seat's rows of one game are an episode."""

    observations: Array  # float32, of the seat that asks
    masks: Array  # int8
    actions: Array
    rewards: Array  # float32: what that seat earned until its next ask, or to the end
    terminated: Array  # this is the seat's last ask of a game that was played out
    truncated: Array  # ... of a game that stopped short
    games: Array  # the index of the record
    seats: Array


def to_arrays(
    records: Iterable[Record],
    observation: ObservationLike = "memory",
    *,
    reward: RewardLike = "win",
    history_length: int = DEFAULT_HISTORY_LENGTH,
    player: str | None = None,
) -> Dataset:
    """Replay `records`, which share their rules, and keep every ask, or only those of `player`."""
    records = _check_records(records)
    encoding = Encoding(records[0].rules, observation, history_length)
    if player is not None:
        player = composed(str(player))
        one_of("player", player, sorted({composed(n) for each in records for n in each.players}))
    data = _allocate(sum(len(record.actions) for record in records), encoding)
    filled = 0
    for first in range(0, len(records), _GAMES_AT_ONCE):
        chunk = records[first : first + _GAMES_AT_ONCE]
        part = _replay(chunk, encoding, reward)
        names = np.array([list(map(composed, record.players)) for record in chunk], object)
        kept = slice(None) if player is None else names[part.games, part.seats] == player
        part.games[:] += first
        count = len(part.actions[kept])
        for whole, column in zip(data, part, strict=True):
            whole[filled : filled + count] = column[kept]
        filled += count
    # Rows past `filled` were never written, so they take no memory.
    return Dataset(*(column[:filled] for column in data))


def _check_records(records: Iterable[Record]) -> list[Record]:
    listed = list(records) if isinstance(records, Iterable) else []
    if not listed or not all(isinstance(record, Record) for record in listed):
        raise Refusal("to_arrays needs a list of at least one Record, as read_records gives.")
    for index, record in enumerate(listed):
        if record.rules != listed[0].rules:
            raise Refusal(
                f"records must share their rules, but record 0 is ({listed[0].rules}) "
                f"and record {index} is ({record.rules})."
            )
    return listed


def _allocate(rows: int, encoding: Encoding) -> Dataset:
    if (needed := rows * encoding.size * 4) > MAX_BYTES:
        raise Refusal(
            f"these records make {needed / 2**30:.1f} GiB of observations, and the limit is "
            f"{MAX_BYTES >> 30} GiB: pass fewer at a time."
        )
    return Dataset(
        np.zeros((rows, encoding.size), np.float32),
        np.zeros((rows, encoding.rules.num_actions), np.int8),
        *(np.zeros(rows, kind) for kind in (np.int64, np.float32, bool, bool, np.int64, np.int64)),
    )


def _replay(records: Sequence[Record], encoding: Encoding, reward: RewardLike) -> Dataset:
    """Step all the games together, one ask at a time."""
    batch = GameBatch(
        encoding.rules,
        len(records),
        observation=encoding.observation,
        history_length=encoding.history_length,
        reward=reward,
        autoreset=False,
    )
    batch.reset(decks=[record.deck for record in records])
    lengths = np.array([len(record.actions) for record in records])
    starts = lengths.cumsum() - lengths
    data = _allocate(int(lengths.sum()), encoding)
    data.actions[:] = [action for record in records for action in record.actions]
    data.games[:] = np.arange(len(records)).repeat(lengths)
    latest_row = np.full((len(records), encoding.rules.players), -1)
    owed = np.zeros(latest_row.shape, np.float32)
    for ask in range(lengths.max()):
        games = np.flatnonzero(lengths > ask)
        rows, movers = starts[games] + ask, batch.movers[games]
        data.observations[rows], data.masks[rows] = batch.observe(games)
        data.seats[rows], latest_row[games, movers] = movers, rows
        owed[games] += batch.step(data.actions[rows], games)[0]
        has_asked = latest_row >= 0
        data.rewards[latest_row[has_asked]] += owed[has_asked]
        owed[has_asked] = 0
    last_rows = latest_row[latest_row >= 0]
    played_out = (batch.over & ~batch.truncated)[data.games[last_rows]]
    data.terminated[last_rows], data.truncated[last_rows] = played_out, ~played_out
    return data
