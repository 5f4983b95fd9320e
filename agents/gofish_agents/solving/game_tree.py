"""Walks the whole game tree of a small deck, many nodes at a time, on the engine.

A node is a game in which only the cards drawn so far are settled. When the engine reaches for an
unsettled card, the node splits, one branch for each rank left, and the move is played again.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from gofish_env import Rules, Views
from gofish_env.engine import loops
from gofish_env.engine.rewards import WIN
from gofish_env.engine.state import EVENT, PLAYING, join_structs
from gofish_env.engine.store import Store
from gofish_env.kernel_api import view_logs
from gofish_env.utils.arrays import Array


class Nodes(NamedTuple):
    """Two-player games, with the chance of reaching each."""

    rules: Rules
    states: Array
    logs: Array
    reach: Array

    def take(self, rows: Array) -> Nodes:
        return Nodes(self.rules, *(array.take(rows, axis=0) for array in self[1:]))

    @property
    def over(self) -> Array:
        return np.not_equal(self.states["public"]["status"], PLAYING)

    @property
    def movers(self) -> Array:
        return self.states["public"]["mover"].astype(np.int64)

    @property
    def members(self) -> Array:
        """Which member of a mixture plays each game. Nothing is shuffled, so the field is free."""
        return self.states["episode"]

    def for_each_member(self, weights: Array) -> Nodes:
        members, rows = np.divmod(np.arange(len(weights) * len(self.reach)), len(self.reach))
        nodes = self.take(rows)
        nodes.members[:] = members
        nodes.reach[:] *= weights[members]
        return nodes

    @property
    def drawn(self) -> Array:
        return self.rules.deck_size - self.states["public"]["pond_size"].astype(np.int64)

    @property
    def growth(self) -> Array:
        """About how many times more outcomes an ask may have than if it drew one card."""
        rules = self.rules
        may_run_out = (np.count_nonzero(self.states["hands"][:, :2], axis=2) <= 1).any(axis=1)
        refill = np.clip(rules.deck_size - self.drawn, 1, min(rules.refill or 1, rules.deck_size))
        return np.where(may_run_out, rules.ranks ** (refill - 1), 1)

    def _store(self) -> Store:
        store = Store(self.rules, 0, keep_log=True)
        store.states, store.logs = self.states, self.logs
        return store

    def views(self, rows: Array, seat: int) -> Views:
        return Views(self.rules, *self._store().views(rows, np.full(len(rows), seat)))

    def win_shares(self, rows: Array) -> Array:
        return self._store().win_shares(rows)

    def group_by_view(self, rows: Array, seat: int) -> tuple[Array, Array]:
        """One of `rows` for each view of `seat`, and the number of each row's view."""
        logs = view_logs(self.views(rows, seat)).view(np.uint8)
        keys = logs.view(f"V{logs.shape[1]}").ravel()
        _, examples, groups = np.unique(keys, return_index=True, return_inverse=True)
        return rows[examples], groups


def _settle_next_card(rules: Rules, decks: Array, settled: Array) -> tuple[Array, Array, Array]:
    """For each rank that could come next: the row it came from, its deck and its chance."""
    unsettled = np.arange(decks.shape[1]) >= settled[:, np.newaxis]
    of_rank = decks[:, np.newaxis] == np.arange(rules.ranks)[:, np.newaxis]
    copies = of_rank & unsettled[:, np.newaxis]
    rows, ranks = np.nonzero(copies.any(axis=2))
    copies, decks, top = copies[rows, ranks], decks[rows], settled[rows]
    each = np.arange(len(rows))
    decks[each, copies.argmax(axis=1)] = decks[each, top]
    decks[each, top] = ranks
    return rows, decks, copies.sum(axis=1) / (rules.deck_size - top)


def _play_out_chance(
    nodes: Nodes, settled: Array, move: Callable[[Nodes, Array], None]
) -> tuple[Nodes, Array]:
    """Every way that `move(nodes, origins)` can turn out, and the row that each came from."""
    rules, origins = nodes.rules, np.arange(len(settled))
    outcomes = []
    while len(origins):
        after = nodes.take(np.arange(len(origins)))
        move(after, origins)
        done, unsure = np.flatnonzero(after.drawn <= settled), np.flatnonzero(after.drawn > settled)
        _, states, logs, reach = after.take(done)
        outcomes.append((states, logs.ravel(), reach, origins[done]))
        decks = nodes.states["deck"][unsure, : rules.deck_size]
        rows, decks, chances = _settle_next_card(rules, decks, settled[unsure])
        rows = unsure[rows]
        nodes, origins, settled = nodes.take(rows), origins[rows], settled[rows] + 1
        nodes.states["deck"][:, : rules.deck_size] = decks
        nodes.reach[:] *= chances
    states, logs, reach, origins = map(join_structs, zip(*outcomes, strict=True))
    return Nodes(rules, states, logs.reshape(len(states), -1), reach), origins


def most_events(rules: Rules) -> int:
    """A bound on the log of a two-player game. Kernels write to it unchecked."""
    # Each card is drawn once, and between two seats it causes at most one miss and one hit.
    events = 3 * rules.deck_size + rules.ranks
    # A seat that may bluff can also take every rank back after each miss. With go_again="never"
    # that has no end, and `check_solvable` keeps `max_asks` below this bound.
    return events if rules.must_hold else events + rules.ranks * rules.deck_size


def deals(rules: Rules, in_any_order: Iterable[int]) -> Nodes:
    """Every deal. Those that differ only in the order of the named seats' cards become one."""
    decks = np.arange(rules.ranks, dtype=np.int8).repeat(rules.suits)[np.newaxis]
    reach, dealt = np.ones(1), rules.players * rules.hand_size
    for settled in range(dealt):
        rows, decks, chances = _settle_next_card(rules, decks, np.full(len(decks), settled))
        reach = reach[rows] * chances
    decks[:, dealt:].sort(axis=1)
    for seat in in_any_order:
        decks[:, seat : dealt : rules.players].sort(axis=1)
    decks, merged = np.unique(decks, axis=0, return_inverse=True)
    states = Store(rules, len(decks), keep_log=False).states
    states["deck"][:, : rules.deck_size] = decks
    logs = np.zeros((len(decks), most_events(rules)), EVENT)

    def deal(nodes: Nodes, origins: Array) -> None:
        decks = nodes.states["deck"][:, : rules.deck_size].astype(np.int64)
        loops.deal_decks(nodes.states, nodes.logs, np.arange(len(origins)), decks)

    undealt = Nodes(rules, states, logs, np.bincount(merged.ravel(), reach))
    return _play_out_chance(undealt, np.full(len(decks), dealt), deal)[0]


def after_asks(nodes: Nodes, actions: Array) -> tuple[Nodes, Array]:
    """Every way that each node's legal action can turn out, and the row that each came from."""

    def ask(nodes: Nodes, origins: Array) -> None:
        count = len(origins)
        shared = (nodes.states, nodes.logs, np.uint64(0), False, WIN)
        paid, statuses = np.empty((count, 2), np.float32), np.empty(count, np.int8)
        loops.step_games(*shared, np.arange(count), actions[origins], paid, statuses)

    return _play_out_chance(nodes, nodes.drawn, ask)
