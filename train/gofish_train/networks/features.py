"""Regroups a flat observation by (rank, opponent) pair.

Nearly every feature is a weighted sum of the observation's values, cut off at two ends. So the
formulas here are worked once, on rows of an identity matrix, and a batch then costs one product.
"""

from __future__ import annotations

import math
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from gofish_agents.neural.shared.features import LATELY, POND_STEPS, SIZE_SCALE
from gofish_agents.neural.shared.weights import PAIR_FEATURES, rule_inputs
from gofish_env import Encoding, Rules
from gofish_env.observations import lay_out
from gofish_env.rules import MAX_PLAYERS
from gofish_env.utils.arrays import Array
from gofish_train.networks.attention import HistoryAttention

_BY_RANK = ("hand", "books", "known", "could", "recency", "chance")


class Ramp(NamedTuple):
    """A feature: a weight for each input, and where the sum is cut off."""

    weights: Array
    low: float = -np.inf
    high: float = np.inf


class Ramps(nn.Module):
    """[batch, *shape, input] to [batch, *shape, feature]"""

    weights: Tensor
    low: Tensor
    high: Tensor

    def __init__(self, features: list[Any], shape: tuple[int, ...] = ()) -> None:
        super().__init__()
        ramps = [each if isinstance(each, Ramp) else Ramp(each) for each in features]
        weights, low, high = map(np.array, zip(*ramps, strict=True))
        # Tiled, since torch is slow to broadcast a short row.
        low, high = np.tile(low, (*shape, 1)), np.tile(high, (*shape, 1))
        for name, values in (("weights", weights.T), ("low", low), ("high", high)):
            self.register_buffer(name, torch.tensor(values).float().contiguous(), persistent=False)

    def forward(self, inputs: Tensor) -> Tensor:
        return (inputs @ self.weights).clamp_(self.low, self.high)


def _symbols(counts: dict[str, int]) -> SimpleNamespace:
    """For each named input, and for `one` after them, [count, input]: the weights that pick it."""
    layout = lay_out({name: (count,) for name, count in (counts | {"one": 1}).items()})
    identity = np.eye(sum(counts.values()) + 1)
    return SimpleNamespace(**{name: identity[field.slice] for name, field in layout.items()})


def _steps(cards: Array, one: Array, count: int = 3) -> list[Ramp]:
    """Whether a share of a rank is at least one, two and three cards of four."""
    return [Ramp(4 * cards - step * one, 0, 1) for step in range(count)]


def _pair_features(given: SimpleNamespace, seat: int, rules: Rules) -> list[Any]:
    """Of one rank and the opponent in `seat`. What a table or an observation lacks is zero."""
    (hand,), (one,), players, suits = given.hand, given.one, rules.players, rules.suits
    own_cards, cards = rules.deck_size * given.hand_sizes[[0, seat]]
    is_only_rank = Ramp(one + suits * hand - own_cards, 0, 1)
    memory, chance, others, of_seat = [0 * one] * 16, 0 * one, [0 * one] * 2, [0 * one] * 5
    if hasattr(given, "known"):
        known, could, recency = given.known, given.could, given.recency
        memory = [*_steps(given.unannounced[0], one), 4 * (hand - known[0]), could[0], recency[0]]
        memory += [*_steps(known[seat], one), *_steps(could[seat], one, 2)]
        memory += [could[seat], recency[seat]]
        # Recency falls fast, so older asks need a scale of their own.
        memory += [Ramp(LATELY * recency[each], high=1) for each in (0, seat)]
        memory += [Ramp(one + suits * known[seat] - cards, 0, 1)]  # it is their only rank
        others = [field[1:].sum(axis=0) - field[seat] for field in (4 * known, could)]
    if hasattr(given, "chance"):
        chance = given.chance[seat - 1]
    if players > 2:
        order = 2 * (seat - 1) / (players - 2) - 1
        lead = (given.book_counts[0] - given.book_counts[seat]) * 4 / rules.ranks
        of_seat = [order * one, SIZE_SCALE * given.hand_sizes[seat] - one, lead]
        of_seat += [given.timing[seat - 1], Ramp(1.5 * one - cards / 2, low=0)]
    of_rank = *_steps(hand, one), given.books.sum(axis=0), is_only_rank
    return [*of_rank, *memory, chance, *of_seat[:3], *others, *of_seat[3:]]


def _overall_features(given: SimpleNamespace, rules: Rules) -> list[Any]:
    (one,), (cards,), ranks = given.one, given.pond_cards, rules.ranks
    sizes = SIZE_SCALE * given.hand_sizes - one
    smallest = SIZE_SCALE * given.smallest_other_hand[0] - one
    books, most = given.book_counts * 4 / ranks, given.most_other_books[0] * 4 / ranks
    return [
        *(sizes[0], sizes[1:].mean(axis=0)),
        *(books[0], books[0] - books[1:].mean(axis=0), books[0] - most),
        *(Ramp(-2 * size, low=0) for size in (sizes[0], smallest)),
        4 * given.pond_size[0] - one,
        *(Ramp(cards - (step - 0.5) * one, -0.5, 0.5) for step in POND_STEPS),
        *given.timing,
        *[0 * one] * (MAX_PLAYERS - rules.players),
        *(value * one for value in rule_inputs(rules)),
    ]


class Features(nn.Module):
    """Turns observations of one table into what concerns one pair, as [batch, rank, opponent,
    feature], and what concerns the game overall, as [batch, feature].

    A pair's features end with a 1, by which a product adds its own bias.
    """

    remainders: Tensor

    def __init__(self, encoding: Encoding, attends: bool = True) -> None:
        super().__init__()
        rules = encoding.rules
        self.encoding, self.layout, self.deck_size = encoding, encoding.layout, rules.deck_size
        self.players, self.ranks = players, ranks = rules.players, rules.ranks
        #: How many values each of these fields has for a rank.
        self.by_rank = {
            name: math.prod(self.layout[name].shape[:-1])
            for name in _BY_RANK
            if name in self.layout
        }
        self.history = HistoryAttention(encoding) if attends and encoding.needs_log else None
        self.register_buffer("remainders", torch.arange(1.0, players), persistent=False)
        # Each names its inputs in the order in which `forward` joins them.
        by_seat = {"hand_sizes": players, "book_counts": players, "timing": players - 1}
        unannounced = {"unannounced": 1} if "known" in self.layout else {}
        given = _symbols(self.by_rank | unannounced | by_seat)
        rows = [[*_pair_features(given, seat, rules), *given.one] for seat in range(1, players)]
        self.pairs = Ramps([feature for row in rows for feature in row], (ranks,))
        others = {"smallest_other_hand": 1, "most_other_books": 1, "pond_size": 1, "pond_cards": 1}
        self.overall = Ramps(_overall_features(_symbols(others | by_seat), rules))

    def present(self) -> tuple[Tensor, Tensor]:
        """Which features of a pair, and of the game overall, vary at this table."""
        pairs = self.pairs.weights.reshape(-1, PAIR_FEATURES + 1).any(dim=0)[:-1]
        recalled = torch.ones(self.history.channels if self.history else 0)
        return torch.cat([pairs, recalled]), self.overall.weights[:-1].any(dim=0).float()

    def forward(self, observations: Tensor, sees_booked_asks: Tensor) -> tuple[Tensor, Tensor]:
        by_rank = {
            name: observations[:, self.layout[name].slice].reshape(-1, rows, self.ranks)
            for name, rows in self.by_rank.items()
        }
        if "known" in by_rank:
            booked = by_rank["books"].sum(dim=1, keepdim=True)
            by_rank["recency"] = by_rank["recency"] * (1 - booked * (1 - sees_booked_asks))
            by_rank["unannounced"] = by_rank["hand"] * (1 - by_rank["known"][:, :1].ceil())
        sizes = observations[:, self.layout["hand_sizes"].slice]
        pond = observations[:, self.layout["pond_size"].slice]
        books, (cards, timing) = by_rank["books"].sum(dim=2), self._cards_and_timing(pond)
        by_seat = torch.cat([sizes, books, timing, torch.ones_like(pond)], dim=1)
        inputs = torch.cat([*by_rank.values(), by_seat.unsqueeze(2).expand(-1, -1, self.ranks)], 1)
        pairs = self.pairs(inputs.transpose(1, 2))
        pairs = pairs.reshape(observations.shape[0], self.ranks, self.players - 1, -1)
        if self.history is not None:
            pairs = torch.cat([pairs[..., :-1], self.history(observations), pairs[..., -1:]], dim=3)
        others = sizes[:, 1:].amin(dim=1, keepdim=True), books[:, 1:].amax(dim=1, keepdim=True)
        return pairs, self.overall(torch.cat([*others, pond, cards, by_seat], dim=1))

    def _cards_and_timing(self, pond: Tensor) -> tuple[Tensor, Tensor]:
        """Each miss draws a card, so the pond's size modulo the seats says who is on course to
        move when it runs dry and sweep up. A network does not find a modulo by itself."""
        cards = (pond * self.deck_size).round()
        remainder = cards - self.players * ((cards + 0.5) / self.players).floor()
        turns = (remainder == self.remainders).to(pond.dtype) - 1 / self.players
        return cards, turns * (16 / (4 + cards))
