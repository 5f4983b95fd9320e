"""What a position is worth to each seat, with all hands open."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from gofish_agents.bots import HardBot
from gofish_agents.neural.logit_policy import ROWS_PER_RUN
from gofish_agents.neural.policy_file import open_session
from gofish_agents.neural.shipped import COVERED, shipped_model
from gofish_agents.records.games import NO_LOG as NO_LOG
from gofish_agents.values import branches
from gofish_env import GameBatch, Rules
from gofish_env.engine.state import GAME, PLAYING
from gofish_env.kernel_api import batch_from_states, batch_states
from gofish_env.rules import MAX_RANKS
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import Refusal

#: From a batch of games in play to each seat's chance of winning, as [game, seat].
ValueFunction: TypeAlias = Callable[[GameBatch], ArrayLike]


def critic_inputs(batch: GameBatch) -> tuple[Array, Array]:
    """[game, place]: the seats from the mover's on. And [game, value]: the mover's observation,
    and then the other hands in that order."""
    rules, games = batch.rules, np.arange(len(batch))[:, np.newaxis]
    seats = (batch.movers[:, np.newaxis] + np.arange(rules.players)) % rules.players
    hands = batch.hands[games, seats[:, 1:]].reshape(len(batch), -1) / np.float32(rules.suits)
    return seats, np.hstack([batch.observe()[0], hands], dtype=np.float32)


class ValueNetwork:
    """The critic of a self-play run that saw "belief" and every hand, as an ONNX model. It gives
    what "win" is to pay each seat, from the mover's on."""

    def __init__(self, model: bytes) -> None:
        self._session = open_session(model, "the value network")

    def __call__(self, batch: GameBatch) -> Array:
        rules, games = batch.rules, np.arange(len(batch))[:, np.newaxis]
        seats, inputs = critic_inputs(batch)
        parts = np.split(inputs, range(ROWS_PER_RUN, len(inputs), ROWS_PER_RUN))
        paid = np.vstack([self._session.run(None, {"observations": part})[0] for part in parts])
        shares = np.empty(paid.shape)
        # Its output has no bounds, and it is never sure.
        shares[games, seats] = ((paid * (rules.players - 1) + 1) / rules.players).clip(0.001, 1)
        return shares / shares.sum(axis=1, keepdims=True)


class Playouts:
    """The mean result of `count` games played on by `hard`, under any rules."""

    def __init__(self, count: int, rng: np.random.Generator) -> None:
        self._count, self._rng = count, rng

    def __call__(self, batch: GameBatch) -> Array:
        rules, shares = batch.rules, np.zeros((len(batch), batch.rules.players))
        keys = self._rng.integers(2**64, size=len(batch), dtype=np.uint64)
        scratch = HardBot().weights(rules), np.empty(rules.num_actions), np.zeros(1, GAME)
        branches.play_to_the_end(batch_states(batch), NO_LOG, keys, self._count, *scratch, shares)
        return shares


@functools.lru_cache(maxsize=32)
def shipped_critic(rules: Rules) -> ValueNetwork | None:
    """`master`'s own, which expects the best of every seat. It judges asks."""
    model = shipped_model("critics", rules)
    return None if model is None else ValueNetwork(model)


@functools.lru_cache(maxsize=32)
def shipped_values(rules: Rules) -> ValueNetwork | None:
    """The critic, fitted on to players of every strength. It measures luck."""
    model = shipped_model("values", rules)
    return None if model is None else ValueNetwork(model)


def values_to_adjust(adjust: bool | ValueFunction, rules: Rules) -> ValueFunction | None:
    """What an `adjust` argument asks for."""
    if callable(adjust):
        return adjust
    if not isinstance(adjust, bool | np.bool_):
        raise Refusal(f"adjust must be True, False or a value function, not {adjust!r}.")
    if adjust and shipped_values(rules) is None:
        raise Refusal(
            f"luck can be taken out for {COVERED}, and no value network is shipped for ({rules}): "
            "score it without adjusting, or from Python give a value function as adjust."
        )
    return shipped_values(rules) if adjust else None


def win_chances(values: ValueFunction, rules: Rules, states: Array) -> Array:
    """[game, seat]: by `values`, or for a game that is over its result."""
    chances = batch_from_states(rules, states).win_shares() if len(states) else np.zeros(0)
    if len(live := np.flatnonzero(states["public"]["status"] == PLAYING)):
        positions = states.take(live)
        branches.sort_ponds(positions, np.empty(MAX_RANKS, np.int64))
        given = np.asarray(values(batch_from_states(rules, positions)))
        if given.shape != (wanted := (len(live), rules.players)):
            raise Refusal(f"a value function must give shape {wanted}, not {given.shape}.")
        if given.dtype.kind not in "biuf" or not np.isfinite(given).all():
            raise Refusal("a value function must give finite numbers.")
        chances[live] = given
    return chances.reshape(len(states), rules.players)
