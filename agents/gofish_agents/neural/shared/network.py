"""The shared network's layers as a program for the kernel. `layers.py` is their definition."""

import threading

import numpy as np

from gofish_agents.neural.shared import feature_kernel as f
from gofish_agents.neural.shared import weights as w
from gofish_agents.neural.shared.features import (
    GAME_COLUMNS,
    HAND_FEATURES,
    PAIR_FEATURES,
    present_features,
    rule_inputs,
    varying_game_columns,
)
from gofish_agents.neural.shared.interpreter import DOT, GIVE, run
from gofish_agents.neural.shared.layers import SCORE_SCALE
from gofish_agents.neural.shared.program import COPIES, ZEROS, Matrix, Operation, Program
from gofish_env import Encoding
from gofish_env.utils.arrays import Array

# An empty row for each game of any batch.
_NO_HANDS = np.empty((2**31, 0), np.float32)


class Layers(Program):
    """The forward pass at one table. It has an actor and a critic if the weights have.

    Its outputs are the logits and then the values: one, or every seat's from the mover's on.
    """

    def __init__(self, weights: w.Weights, encoding: Encoding) -> None:
        super().__init__({name: each.shape for name, each in weights.items()}, encoding.rules)
        self.table = f.table_of(encoding)
        self.outputs, (self._width, depth) = 0, w.size_of(weights)
        columns = 2 + max(present_features(encoding))  # with the 1 for the bias
        features = Matrix(f.PAIRS_AT, ~f.PAIRS, columns, f.PAIR_STEP)
        reading = _bias_first(columns, len(PAIR_FEATURES))
        pairs = self.relu(self.product(None, features, embed=reading))
        for level in range(depth - 1):
            pairs = self._exchange(f"exchanges.{level}.", pairs)
        pooled = self.pool(pairs, f.GAMES, f.PAIR_GAME, 2 / self.rules.num_actions, COPIES)
        summary = self.relu(self._of_game("summarise", pooled))
        if "weigh.weight" in weights:
            scores = self._dot(pairs, self._of_game("weigh", summary, SCORE_SCALE), f.PAIR_GAME)
            self._give(scores, f.ACTION_PAIR, 0, self.rules.num_actions)
        if "value.weight" in weights:
            self._critic(pairs, summary)

    def _exchange(self, prefix: str, pairs: Matrix) -> Matrix:
        own, table, same_rank, same_opponent = (
            prefix + name for name in ("own", "table", "same_rank", "same_opponent")
        )
        opponents, same = self.rules.players - 1, np.eye(self._width)
        by_opponent = self.pool(pairs, f.OPPONENTS, f.PAIR_OPPONENT, 1 / self.rules.ranks, COPIES)
        if opponents == 1:
            # A rank has one pair and a game one opponent, so their layers add up.
            mixed = self.product(None, pairs, **{own: same, same_rank: same})
            added = self._of_game(table, by_opponent, 1, **{same_opponent: same})
        else:
            mixed = self.product(None, pairs, **{own: same})
            by_rank = self.pool(pairs, f.RANKS, f.PAIR_RANK, 1 / opponents)
            self.spread(mixed, self.product(None, by_rank, **{same_rank: same}), f.PAIR_RANK)
            by_game = self.pool(by_opponent, f.GAMES, f.OPPONENT_GAME, 1 / opponents)
            added = self.product(None, by_opponent, **{same_opponent: same})
            self.spread(added, self._of_game(table, by_game), f.OPPONENT_GAME)
        return self.relu(self.spread(mixed, added, f.PAIR_OPPONENT), added_to=pairs)

    def _critic(self, pairs: Matrix, summary: Matrix) -> None:
        players, first = self.rules.players, self.outputs
        if "with_hands.weight" in self.places:
            hands = Matrix(f.PAIRS_AT + f.HANDS, ~f.PAIRS, 1 + HAND_FEATURES, f.PAIR_STEP)
            informed = self.product(None, pairs, with_hands=np.eye(self._width))
            bias, given = np.zeros((1, self._width + 1)), np.eye(hands.width, HAND_FEATURES, -1)
            bias[0, -1] = 1
            self.relu(self.product(informed, hands, with_hands=bias, embed_hands=given))
            seats = self.pool(informed, f.OPPONENTS, f.PAIR_OPPONENT, 1 / self.rules.ranks, COPIES)
            pooled = self.pool(seats, f.GAMES, f.OPPONENT_GAME, 2 / (players - 1))
            added = self._of_game("summarise_hands", pooled)
            summary = self.relu(self.spread(added, summary, f.SAME))
        every_seat = "weigh_seats.weight" in self.places
        self._give(self._of_game("value", summary), f.SAME, first, players if every_seat else 1)
        if every_seat:
            weights = self._of_game("weigh_seats", summary, SCORE_SCALE)
            self._give(self._dot(seats, weights, f.OPPONENT_GAME), f.SAME, first + 1, players - 1)

    def _of_game(self, layer: str, inputs: Matrix, scale: float = 1, **more: Array) -> Matrix:
        """A layer on a row for each game, and on the features of the game if it reads them."""
        columns = self.places[f"{layer}.weight"].shape[1]
        units = columns - GAME_COLUMNS if w.READS_GAME.fullmatch(layer) else columns
        out = self.product(None, inputs, **{layer: scale * np.eye(units)}, **more)
        present = 0 if units == columns else varying_game_columns(self.rules)
        reading = np.pad(_bias_first(1 + present, columns - units), ((0, 0), (units, 0)))
        if present:
            # The rules are the same in every game, so they are part of the bias.
            rules = rule_inputs(self.rules)
            reading[0, -1 - len(rules) : -1] = rules
        game = Matrix(f.GAME_AT, ~f.GAMES, 1 + present, f.GAME_STEP)
        return self.product(out, game, **{layer: scale * reading})

    def _dot(self, rows: Matrix, weights: Matrix, link: int) -> Matrix:
        return self.add(Operation(DOT, self.new(rows.rows, 1), rows, weights, link=link))

    def _give(self, given: Matrix, link: int, first: int, count: int) -> None:
        self.outputs = first + count
        self.add(
            Operation(GIVE, ZEROS, given, ZEROS, link=link, columns=range(first, first + count))
        )


def _bias_first(inputs: int, columns: int) -> Array:
    """The reading of a 1 and then the first features, for a layer of `columns` and a bias."""
    return np.roll(np.eye(inputs, columns + 1), -1, axis=1)


def flat_rows(hands: Array) -> Array:
    return hands.reshape(len(hands), hands.shape[1] * hands.shape[2])


class Network:
    """Fixed weights at one table. Any number of threads may call `forward`."""

    def __init__(self, weights: w.Weights, encoding: Encoding) -> None:
        self.encoding, layers = encoding, Layers(weights, encoding)
        layers.table["sees_booked_asks"] = weights[w.SEES_BOOKED_ASKS]
        targets, sources, factors = map(np.concatenate, zip(*layers.terms, strict=True))
        joined = np.concatenate([each.ravel() for each in weights.values()])
        self._packed = np.bincount(targets, factors * joined[sources], layers.size).astype(
            np.float32
        )
        self._layers, self._code, self._local = layers, layers.encoded(), threading.local()
        layers.terms.clear()

    def forward(self, observations: Array, hands: Array | None = None) -> Array:
        """[observation, output]. A critic takes `hands`, as [observation, seat, rank] from the
        observer on. Nothing is checked: both must be this table's, in float32."""
        held = _NO_HANDS if hands is None else flat_rows(hands)
        try:
            memory, links = self._local.workspace
        except AttributeError:
            memory, links = self._local.workspace = self._layers.workspace()
            memory += self._packed
        outputs = np.zeros((len(observations), self._layers.outputs), np.float32)
        run(self._layers.table, self._code, memory, links, observations, held, outputs)
        return outputs
