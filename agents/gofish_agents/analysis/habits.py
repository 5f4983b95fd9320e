"""Counts what each seat did in each game."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from gofish_agents.records.games import Games
from gofish_env import Encoding, GameBatch, Rules
from gofish_env.utils.arrays import Array

POND_STAGES = ("early", "middle", "late", "empty")


class Count(NamedTuple):
    """[game, seat]: how often a thing happened, and `out_of` how many chances."""

    times: Array
    out_of: Array


def count_habits(games: Games) -> defaultdict[str, Count]:
    """A habit that had no occasion is missing, and reads as zeros."""
    batch, belief = games.deal(), Encoding(games.rules, "belief")
    shape = 2, len(batch), games.rules.players
    counts = defaultdict[str, Count](lambda: Count(*np.zeros(shape, np.float32)))
    for played, positions, actions in games.positions(batch):
        _count_asks(positions, played, actions, belief, counts)
    counts["cards_lost_once_named"].out_of[:] = 1
    return counts


def _count_asks(
    batch: GameBatch, games: Array, actions: Array, belief: Encoding, counts: dict[str, Count]
) -> None:
    """What is "sure" follows from the mover's own hand and the table memory."""
    rules, views, rows = batch.rules, batch.views(), np.arange(len(games))
    movers, (offsets, ranks) = views.seat, np.divmod(actions, rules.ranks)
    targets = (movers + offsets + 1) % rules.players
    odds = belief.layout["chance"].read(belief.encode(views)).reshape(len(games), -1)
    chosen, best = odds[rows, actions], (odds * views.action_mask).max(axis=1)
    held, passed = batch.hands[rows, [movers, targets], ranks]
    known, has_named = views.known[rows, :, ranks] > 0, views.ask_age[rows, :, ranks] > 0
    # Where an ask proves no card, all that the table has to go by is that it was made.
    is_exposed = known if rules.must_hold else known | has_named
    asks_a_seat = views.hand_sizes[rows, targets] > 0
    askers = games * rules.players + movers

    def note(name: str, happened: Array, could_have: Array | bool = True) -> None:
        np.add.at(counts[name].times.ravel(), askers, np.float32(happened & could_have))
        np.add.at(counts[name].out_of.ravel(), askers, np.float32(could_have))

    stages = _pond_stages(rules, views.pond_size)
    note("hit_rate", passed > 0, asks_a_seat)
    for number, stage in enumerate(POND_STAGES):
        note(f"hit_rate_{stage}", passed > 0, asks_a_seat & (stages == number))
    note("sure_hits_passed_over", chosen < 1, best == 1)
    note("sure_misses", chosen == 0, asks_a_seat)
    note("needless_sure_misses", (chosen == 0) & (best > 0), asks_a_seat)
    note("ranks_given_away", (held > 0) & ~is_exposed[rows, movers])
    lost = passed * (is_exposed & has_named)[rows, targets]
    np.add.at(counts["cards_lost_once_named"].times, (games, targets), lost)
    if not rules.must_hold:
        note("bluffs", held == 0)


def _pond_stages(rules: Rules, pond_sizes: Array) -> Array:
    """The thirds of the pond as it was after the deal, and then the empty pond."""
    at_the_deal = max(rules.deck_size - rules.players * rules.hand_size, 1)
    return np.where(pond_sizes == 0, 3, 3 * (at_the_deal - pond_sizes) // at_the_deal)
