"""Many games as arrays, which replay on one batch with no Python for each ask."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from gofish_env import GameBatch, IllegalAction, Rules
from gofish_env.engine import play
from gofish_env.engine.jit import kernel
from gofish_env.engine.state import EVENT, GAME
from gofish_env.kernel_api import batch_from_decks, batch_from_states, batch_states
from gofish_env.utils.arrays import Array

NO_ASK = -1
NO_LOG = np.zeros(0, EVENT)
_ASKS_AT_ONCE = 4096


class Games(NamedTuple):
    """`decks` is [game, card], and `actions` is [game, ask], with NO_ASK after a game's last."""

    rules: Rules
    decks: Array
    actions: Array

    def deal(self, keep_log: bool = False) -> GameBatch:
        return batch_from_decks(self.rules, self.decks, keep_log)

    def steps(self, batch: GameBatch) -> Iterator[tuple[Array, Array]]:
        """Play the games on `batch`, from `deal`. Before each step, yield its games and actions."""
        for column in self.actions.T:
            if len(games := np.flatnonzero(column != NO_ASK)):
                actions = column[games].astype(np.int64)
                yield games, actions
                batch.step(actions, games)

    def positions(self, batch: GameBatch) -> Iterator[tuple[Array, GameBatch, Array]]:
        """Play the games on `batch`, game after game, so that a long one costs only its asks.

        Yields some asks at a time: their games, the position before each, and their actions.
        """
        games, asks = np.nonzero(self.actions != NO_ASK)
        actions = self.actions[games, asks].astype(np.int64)
        for start in range(0, len(games), _ASKS_AT_ONCE):
            some = slice(start, start + _ASKS_AT_ONCE)
            before = np.empty(len(games[some]), GAME)
            if not _play_asks(batch_states(batch), NO_LOG, games[some], actions[some], before):
                raise IllegalAction("a recorded ask breaks the rules.")
            yield games[some], batch_from_states(self.rules, before), actions[some]

    def replay(self) -> GameBatch:
        """The games after their last asks."""
        batch = self.deal()
        for _ in self.positions(batch):
            pass
        return batch


@kernel
def _play_asks(states: Array, no_log: Array, games: Array, actions: Array, before: Array) -> bool:
    for row in range(len(games)):
        before[row] = game = states[games[row]]
        in_space = 0 <= actions[row] < (game.public.players - 1) * game.public.ranks
        if not (in_space and play.is_legal(game, actions[row])):
            return False
        play.ask(game, no_log, actions[row])
    return True


def pad_actions(games: Sequence[bytes]) -> Array:
    """[game, ask], from each game's actions as bytes."""
    width = max(map(len, games), default=0)
    padded = b"".join(game.ljust(width, b"\xff") for game in games)
    return np.frombuffer(padded, np.int8).reshape(len(games), width)


def unpad_actions(actions: Array) -> list[bytes]:
    return [row[row != NO_ASK].tobytes() for row in actions]
