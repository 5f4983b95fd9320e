"""The figures of each player in a file of records."""

import heapq
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gofish_agents.analysis.decisions import MOST_ASKS_RATED, Turn, turns_of
from gofish_agents.analysis.figures import Figure, mean_of
from gofish_agents.analysis.habits import Count, count_habits
from gofish_agents.analysis.reports import Analysis, Decision, Profile
from gofish_agents.evaluation.results import Adjusted, StandIns
from gofish_agents.evaluation.resuming import notes_of_version_1
from gofish_agents.evaluation.rounds import MAX_WORKERS
from gofish_agents.evaluation.statistics import AdjustedMean, RunningMean
from gofish_agents.records import Record
from gofish_agents.records.games import Games, unpad_actions
from gofish_agents.records.names import Labels, find_player
from gofish_agents.records.storage import blocks_of, read_blocks
from gofish_agents.values.action_values import Rating
from gofish_agents.values.luck import luck_of_deals, luck_of_play
from gofish_agents.values.value_functions import ValueFunction, values_to_adjust
from gofish_agents.worker_pool import WorkerPool, cores
from gofish_env.text.ask_reader import ask_of, spell_ask
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import Refusal, whole_number
from gofish_env.utils.files import check_path

MAX_GAMES = 10**6
MAX_PLAYERS_SHOWN = 6
DEFAULT_RATED_GAMES = 20
COSTLIEST_KEPT = 10
_FIRST_SAMPLES, _RATED_AGAIN = 64, 2 * COSTLIEST_KEPT


class _Part(NamedTuple):
    """What is kept of a block."""

    games: Games
    numbers: Array
    #: [game, seat]
    names: Array
    #: [game]: whether it belongs to a fair sample, and whether it has no result.
    fair: Array
    unfinished: Array
    truncated: Array
    #: [game]: whether its match gave each game a deck of its own.
    fresh: Array
    #: [game, seat, 2]: a text policy's asks and its stand-ins.
    text_asks: Array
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
    """Tell from recorded games how a player plays, and which of its asks cost most.

    Args:
        records: A file of records, or a list of `Record`, of up to a million games.
        player: The name of the player who comes first. `"master"` will do for `"master (sample)"`.
        beside: The names of others to analyse too. By default the commonest, up to six in all.
        adjust: Whether also to take the luck out, or a value function, as in `evaluate`.
        rated_games: In how many of each player's games its asks are rated, which is slow.
        workers: Threads that count, or `None` for one a core. No result depends on it.

    Returns:
        An `Analysis` for each set of rules in the records, in the order in which they first appear.

    Raises:
        Refusal: If there are no games, a line is damaged, or no player has such a name.

    Examples:
        >>> from gofish_agents import analyse, evaluate
        >>> result = evaluate("medium", "hard", games=100, record="match.jsonl")
        >>> [analysis] = analyse("match.jsonl", "medium", rated_games=0)
        >>> analysis.players[0].figures["win_share"].value == result.win_share
        True
    """
    rated_games = whole_number("the number of rated games", rated_games, 0)
    threads = cores() if workers is None else whole_number("workers", workers, 1, MAX_WORKERS)
    labels, versions = Labels(), set[str]()
    parts = list(_read(records, labels, versions))
    others = [beside] if isinstance(beside, str) else list(beside or ())
    named = others if player is None else [player, *others]
    chosen = list(dict.fromkeys(find_player(name, set(labels.values())) for name in named))
    values = values_to_adjust(adjust)
    fingerprints = {label: each for (_, each), label in labels.items() if each}
    with WorkerPool(threads) as pool:
        parts = list(pool.in_order(lambda p: _count(p, values), parts))
        tables = [
            _Table([part for part in parts if part.games.rules == rules], fingerprints, versions)
            for rules in dict.fromkeys(part.games.rules for part in parts)
        ]
        return [
            table.analysis(table.players(chosen, beside is None), rated_games, pool)
            for table in tables
            if player is None or chosen[0] in table.names
        ]


def _read(
    records: str | Path | Iterable[Record], labels: Labels, versions: set[str]
) -> Iterator[_Part]:
    """Adds the players to `labels`, and the releases that played the games to `versions`."""
    if isinstance(records, str | os.PathLike):
        source, blocks = str(records), read_blocks(records)
        early, totals = notes_of_version_1(check_path(records))
    else:
        source, blocks, early, totals = "the list of records", blocks_of(records), set(), {}
    games = 0
    for block in blocks:
        if (games := games + len(block.numbers)) > MAX_GAMES:
            raise Refusal(f"an analysis takes up to {MAX_GAMES:,} games: split the records.")
        lines, ends, shares = block.lines, block.ends, block.ends.win_shares()
        versions.update(line.arena["version"] for line in lines if line.arena)
        names = np.array([[labels[each] for each in line.identities] for line in lines], object)
        fair = np.array([not (e.arena.get("early") or bytes(e.actions) in early) for e in lines])
        text_asks = np.zeros((*shares.shape, 2), np.int32)
        for row, line in enumerate(lines):
            if line.text_asks:
                text_asks[row] = line.text_asks
        for name in totals.keys() & set(names[fair].flat):
            text_asks[*np.argwhere((names == name) & fair[:, np.newaxis])[0]] = totals.pop(name)
        over = np.broadcast_to(ends.over[:, np.newaxis], shares.shape)
        counts = {"win_share": Count(shares * over, over)}
        fresh = np.array([line.arena.get("fresh_deal", False) for line in lines])
        flags = fair, ~ends.over, ends.truncated, fresh
        yield _Part(block.games, block.numbers, names, *flags, text_asks, counts)
    if not games:
        raise Refusal(f"{source} holds no games.")


def _count(part: _Part, values: ValueFunction | None) -> _Part:
    games, counts = part.games, dict(part.counts)
    shares, over = counts["win_share"]
    for seat, there in enumerate(np.eye(games.rules.players, dtype=np.bool_)):
        counts[f"win_share_seat_{seat}"] = Count(np.float32(shares) * there, over & there)
    if values is not None:
        luck = luck_of_deals(games, values) + luck_of_play(games, values)
        counts["adjusted"] = Count((shares - luck) * over, over)
    return part._replace(counts=counts | count_habits(games))


def _figure(name: str, deals: Array, times: Array, out_of: Array) -> Figure | None:
    kind = AdjustedMean if name == "adjusted" else RunningMean
    score = kind() if name.startswith(("win_share", "adjusted")) else None
    return mean_of(deals, times, out_of, name != "cards_lost_once_named", score)


class _Table:
    """All the games under one set of rules."""

    def __init__(
        self, parts: list[_Part], fingerprints: dict[str, str], versions: set[str]
    ) -> None:
        self._fingerprints, self._versions = fingerprints, tuple(sorted(versions))
        self._parts, self.rules = parts, parts[0].games.rules
        self._starts = np.cumsum([0, *(len(part.numbers) for part in parts)])
        self._numbers = self._column("numbers")
        self._fair = self._column("fair")
        self._seated = self._column("names")
        self.names = Counter[str](self._seated.flat)
        decks = np.concatenate([part.games.decks for part in parts])
        self._deals = np.unique(decks.view(f"V{decks.shape[1]}").ravel(), return_inverse=True)[1]
        # As in their match, such games are one sample for each turn of the table.
        fresh, players = np.flatnonzero(self._column("fresh") & self._fair), self.rules.players
        self._deals[fresh] = self._deals[fresh[::players]].repeat(players)[: len(fresh)]

    def _column(self, name: str) -> Array:
        return np.concatenate([getattr(part, name) for part in self._parts])

    def players(self, chosen: list[str], with_others: bool) -> list[str]:
        present = [name for name in chosen if name in self.names]
        others = [name for name, _ in self.names.most_common() if name not in chosen]
        return (present + others)[:MAX_PLAYERS_SHOWN] if with_others else present

    def analysis(self, players: list[str], rated_games: int, pool: WorkerPool) -> Analysis:
        fair = self._fair
        return Analysis(
            self.rules,
            games=int(fair.sum()),
            unfinished=int(self._column("unfinished")[fair].sum()),
            players=tuple(self._profile(name, rated_games, pool) for name in players),
            truncated=int(self._column("truncated")[fair].sum()),
            left_out=int((~fair).sum()),
            versions=self._versions,
        )

    def _profile(self, player: str, rated_games: int, pool: WorkerPool) -> Profile:
        plays = self._seated == player
        sits = plays & self._fair[:, np.newaxis]
        deals, games = self._deals[sits.nonzero()[0]], np.flatnonzero(sits.any(axis=1))
        figures: dict[str, Figure | None] = {}
        for name in dict.fromkeys(name for part in self._parts for name in part.counts):
            times, out_of = np.concatenate([part.counts[name] for part in self._parts], axis=1)
            figures[name] = _figure(name, deals, times[sits], out_of[sits])
        less = figures.pop("adjusted", None)
        adjusted = None if less is None else Adjusted(*astuple(less)[:3])
        # With no fair sample, the costliest asks are still worth seeing.
        to_rate = games if len(games) else np.flatnonzero(plays.any(axis=1))
        # A fair choice from all over the file, which an even stride through rotating seats is not.
        rated = np.sort(np.random.default_rng(0).permutation(to_rate)[:rated_games])
        loss, costliest = self._rate(rated, plays, pool)
        figures["loss_per_ask"] = loss if len(games) else None
        found = {name: figure for name, figure in figures.items() if figure is not None}
        asks, random = self._column("text_asks")[sits].sum(axis=0).tolist()
        stand_ins = StandIns(player, asks, random) if asks else None
        fingerprint = self._fingerprints.get(player)
        return Profile(player, len(games), found, adjusted, costliest, stand_ins, fingerprint)

    def _turns(self, row: int, seats: list[int]) -> Iterator[Turn]:
        nth = int(np.searchsorted(self._starts, row, side="right")) - 1
        games, row = self._parts[nth].games, row - self._starts[nth]
        [actions] = unpad_actions(games.actions[[row], :MOST_ASKS_RATED])
        return turns_of(self.rules, games.decks[row].tolist(), actions, seats)

    def _rate(
        self, rows: Array, sits: Array, pool: WorkerPool
    ) -> tuple[Figure | None, tuple[Decision, ...]]:
        """Every ask is rated roughly, and those that look costliest again, with care."""

        def rate_game(row: int) -> list[tuple[Rating, int, Turn]]:
            turns, game = self._turns(row, sits[row].nonzero()[0].tolist()), int(self._numbers[row])
            return [(turn.rate(_FIRST_SAMPLES, game), row, turn) for turn in turns]

        losses, counts, suspects = [], [], list[tuple[Rating, int, Turn]]()
        for rated in pool.in_order(rate_game, rows):
            losses.append(sum(rating.fair_cost for rating, _, _ in rated))
            counts.append(len(rated))
            suspects = heapq.nlargest(_RATED_AGAIN, suspects + rated, lambda each: each[0].cost)
        decisions = pool.in_order(lambda each: self._decision(*each[1:]), suspects)
        costliest = sorted((each for each in decisions if each.cost > 0), key=lambda d: -d.cost)
        loss = mean_of(self._deals[rows], np.array(losses), np.array(counts), is_share=False)
        return loss, tuple(costliest[:COSTLIEST_KEPT])

    def _decision(self, row: int, turn: Turn) -> Decision:
        view, rating = turn.view, turn.rate()
        played, best = (spell_ask(*ask_of(view, each)) for each in (turn.action, rating.best))
        return Decision(int(self._numbers[row]), view.asks, view.seat, played, best, rating.cost)
