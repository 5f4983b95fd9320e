"""The figures of each player in a file of records."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gofish_agents.analysis.decisions import Turn, turns_of
from gofish_agents.analysis.figures import Figure, mean_of
from gofish_agents.analysis.habits import Count, count_habits
from gofish_agents.evaluation.results import Adjusted
from gofish_agents.evaluation.rounds import MAX_WORKERS
from gofish_agents.records import Record
from gofish_agents.records.blocks import Block, blocks_of, composed, find_player, read_blocks
from gofish_agents.records.games import NO_ASK, Games
from gofish_agents.values.action_values import Rating
from gofish_agents.values.luck import luck_of_deals, luck_of_play
from gofish_agents.values.value_functions import ValueFunction, values_to_adjust
from gofish_agents.worker_pool import CORES, WorkerPool
from gofish_env import Rules
from gofish_env.text.ask_reader import ask_of, spell_ask
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import Refusal, whole_number

MAX_GAMES = 10**6
MAX_PLAYERS_SHOWN = 6
DEFAULT_RATED_GAMES = 20
COSTLIEST_KEPT = 10
_FIRST_SAMPLES = 64
_NOT_SHARES = ("cards_lost_once_named", "adjusted")


@dataclass(frozen=True)
class Decision:
    """An ask, and the chance of winning that it lost. `game` counts from 1, and `ask` from 0."""

    game: int
    ask: int
    seat: int
    played: str
    best: str
    cost: float


@dataclass(frozen=True)
class Profile:
    """`figures` lacks one for which the player had no occasion."""

    player: str
    games: int
    figures: dict[str, Figure]
    adjusted: Adjusted | None
    costliest: tuple[Decision, ...]


@dataclass(frozen=True)
class Analysis:
    """Of the games under one set of rules. Those that are `unfinished` count for no win share."""

    rules: Rules
    games: int
    unfinished: int
    players: tuple[Profile, ...]


class _Part(NamedTuple):
    """What is kept of a block. `names` is [game, seat]."""

    games: Games
    numbers: Array
    names: Array
    counts: dict[str, Count]


def analyse(
    records: str | Path | Iterable[Record],
    player: str | None = None,
    beside: Sequence[str] | None = None,
    *,
    adjust: bool | ValueFunction = False,
    rated_games: int = DEFAULT_RATED_GAMES,
    workers: int | None = 1,
) -> list[Analysis]:
    """How `player` plays, `beside` those named or else the commonest others, under each set of
    rules in the records. Each player's asks are rated in up to `rated_games` of its games."""
    rated_games = whole_number("the number of rated games", rated_games, 0)
    threads = CORES if workers is None else whole_number("workers", workers, 1, MAX_WORKERS)
    blocks = _read(records)
    names = {composed(name) for block in blocks for row in set(block.players) for name in row}
    named = [
        *([] if player is None else [player]),
        *([beside] if isinstance(beside, str) else beside or ()),
    ]
    chosen = list(dict.fromkeys(find_player(name, names) for name in named))
    values = {
        rules: values_to_adjust(adjust, rules)
        for rules in dict.fromkeys(b.games.rules for b in blocks)
    }
    with WorkerPool(threads) as pool:
        parts = list(pool.in_order(lambda b: _count(b, values[b.games.rules]), blocks, True))
        tables = [_Table([part for part in parts if part.games.rules == rules]) for rules in values]
        return [
            table.analysis(table.players(chosen, beside is None), rated_games, pool)
            for table in tables
            if player is None or chosen[0] in table.names
        ]


def _read(records: str | Path | Iterable[Record]) -> list[Block]:
    is_path = isinstance(records, str | os.PathLike)
    blocks, games = [], 0
    for block in read_blocks(records) if is_path else blocks_of(records):  # type: ignore[arg-type]
        if (games := games + len(block.numbers)) > MAX_GAMES:
            raise Refusal(f"an analysis takes up to {MAX_GAMES:,} games: split the records.")
        blocks.append(block)
    if not blocks:
        raise Refusal(f"{records if is_path else 'the list of records'} holds no games.")
    return blocks


def _count(block: Block, values: ValueFunction | None) -> _Part:
    games, shares = block.games, block.win_shares
    over = np.broadcast_to(block.over[:, np.newaxis], shares.shape)
    counts = {"win_share": Count(shares * over, over)}
    for seat, there in enumerate(np.eye(games.rules.players, dtype=np.bool_)):
        counts[f"win_share_seat_{seat}"] = Count(np.float32(shares) * over * there, over & there)
    if values is not None:
        luck = luck_of_deals(games, values) + luck_of_play(games, values)
        counts["adjusted"] = Count((shares - luck) * over, over)
    spelled = {row: tuple(map(composed, row)) for row in set(block.players)}
    names = np.array([spelled[row] for row in block.players], object)
    return _Part(games, block.numbers, names, counts | count_habits(games))


def _as_adjusted(figure: Figure | None) -> Adjusted | None:
    if figure is None:
        return None
    if figure.low is None or figure.high is None:
        return Adjusted(figure.value, min(figure.value, 0.0), max(figure.value, 1.0))
    return Adjusted(figure.value, figure.low, figure.high)


class _Table:
    """All the games under one set of rules."""

    def __init__(self, parts: list[_Part]) -> None:
        self._parts, self.rules = parts, parts[0].games.rules
        self._starts = np.cumsum([0, *(len(part.numbers) for part in parts)])
        self._numbers = np.concatenate([part.numbers for part in parts])
        self.names: dict[str, int] = {}
        codes: list[int] = []
        for part in parts:
            codes += [self.names.setdefault(name, len(self.names)) for name in part.names.flat]
        self._codes = np.reshape(codes, (-1, self.rules.players))
        decks = np.concatenate([part.games.decks for part in parts]).view(
            f"V{self.rules.deck_size}"
        )
        self._deals = np.unique(decks.ravel(), return_inverse=True)[1]

    def players(self, chosen: list[str], with_others: bool) -> list[str]:
        present, seats = (
            [name for name in chosen if name in self.names],
            np.bincount(self._codes.flat),
        )
        others = sorted(
            self.names.keys() - chosen,
            key=lambda name: (-seats[self.names[name]], self.names[name]),
        )
        return (present + others)[:MAX_PLAYERS_SHOWN] if with_others else present

    def _count(self, name: str) -> Count:
        return Count(
            *map(np.concatenate, zip(*(part.counts[name] for part in self._parts), strict=True))
        )

    def analysis(self, players: list[str], rated_games: int, pool: WorkerPool) -> Analysis:
        unfinished = int(np.count_nonzero(~self._count("win_share").out_of[:, 0]))
        profiles = tuple(self._profile(name, rated_games, pool) for name in players)
        return Analysis(self.rules, len(self._numbers), unfinished, profiles)

    def _profile(self, player: str, rated_games: int, pool: WorkerPool) -> Profile:
        sits = self._codes == self.names[player]
        deals, games = self._deals[sits.nonzero()[0]], np.flatnonzero(sits.any(axis=1))
        figures: dict[str, Figure | None] = {}
        for name in self._parts[0].counts:
            times, out_of = self._count(name)
            figures[name] = mean_of(deals, times[sits], out_of[sits], name not in _NOT_SHARES)
        adjusted = _as_adjusted(figures.pop("adjusted", None))
        # A fair choice from all over the file, which an even stride through rotating seats is not.
        rated = np.sort(np.random.default_rng(0).permutation(games)[:rated_games])
        figures["loss_per_ask"], costliest = self._rate(rated, sits, pool)
        found = {name: figure for name, figure in figures.items() if figure is not None}
        return Profile(player, len(games), found, adjusted, costliest)

    def _record(self, row: int) -> Record:
        nth = int(np.searchsorted(self._starts, row, side="right")) - 1
        games, _, names, _ = self._parts[nth]
        deck, actions = games.decks[row - self._starts[nth]], games.actions[row - self._starts[nth]]
        return Record(self.rules, deck.tolist(), actions[actions != NO_ASK].tolist(), names[0])

    def _rate(
        self, rows: Array, sits: Array, pool: WorkerPool
    ) -> tuple[Figure | None, tuple[Decision, ...]]:
        """Every ask is rated roughly, and those that look costliest again, with care."""

        def rate_game(row: int) -> list[tuple[Rating, int, Turn]]:
            turns = turns_of(self._record(row), sits[row].nonzero()[0].tolist())
            return [
                (turn.rate(_FIRST_SAMPLES, int(self._numbers[row])), row, turn) for turn in turns
            ]

        losses, counts, suspects = [], [], list[tuple[Rating, int, Turn]]()
        for rated in pool.in_order(rate_game, rows, True):
            losses.append(sum(rating.fair_cost for rating, _, _ in rated))
            counts.append(len(rated))
            suspects = sorted(suspects + rated, key=lambda each: -each[0].cost)[
                : 2 * COSTLIEST_KEPT
            ]
        decisions = pool.in_order(lambda each: self._decision(*each[1:]), suspects, True)
        costliest = sorted((each for each in decisions if each.cost > 0), key=lambda d: -d.cost)
        loss = mean_of(self._deals[rows], np.array(losses), np.array(counts))
        return loss, tuple(costliest[:COSTLIEST_KEPT])

    def _decision(self, row: int, turn: Turn) -> Decision:
        view, rating = turn.view, turn.rate()
        played, best = (spell_ask(*ask_of(view, each)) for each in (turn.action, rating.best))
        return Decision(int(self._numbers[row]), view.asks, view.seat, played, best, rating.cost)
