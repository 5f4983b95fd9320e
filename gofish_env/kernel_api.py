"""What policies and solvers that are written as kernels may use of the engine.

They reach the arrays behind views, games and batches through this module alone. Like the engine,
it is internal and checks nothing.
"""

from abc import abstractmethod
from collections.abc import Callable
from types import MethodType
from typing import NamedTuple, TypeAlias

import numpy as np

from gofish_env.batch import GameBatch
from gofish_env.engine import loops
from gofish_env.engine.rewards import WIN
from gofish_env.engine.shuffle import shuffle_decks
from gofish_env.engine.state import EVENT
from gofish_env.engine.store import Store
from gofish_env.game import Game
from gofish_env.observations import Encoding
from gofish_env.policy import Policy
from gofish_env.rules import Rules
from gofish_env.utils.arrays import Array
from gofish_env.views import View, Views


class Turns(NamedTuple):
    """The `games` of a store that wait on one policy, whose logs have room for an ask."""

    store: Store
    games: Array
    reward: int
    earned: Array  # [slot, seat], to which the rewards are added
    movers: Array  # [slot], which gets each game's `next_mover`
    threads: int


#: Plays one ask in a batch of one, as `loops.play_and_earn` does: (store, reward, tally, rng).
SingleGameAsker: TypeAlias = Callable[[Store, int, Array, np.random.Generator], int]


class CompiledPolicy(Policy):
    """Can play its asks straight on a batch's arrays, which saves copying a view for each."""

    @property
    def plays_in_place(self) -> bool:
        """Whether `play_in_place` makes the very asks that `act_batch` would."""
        return True

    def _keeps(self, owner: type, method: str) -> bool:
        """Whether nothing has replaced the `owner`'s method, not even that of another policy."""
        return bool(getattr(self, method) == MethodType(getattr(owner, method), self))

    @abstractmethod
    def play_in_place(self, turns: Turns, rng: np.random.Generator) -> None:
        """Play one ask in each game, chosen from its public state and its mover's hand alone."""

    @abstractmethod
    def single_game_asker(self, rules: Rules) -> SingleGameAsker:
        """`play_in_place` for a single game, where the time goes to Python."""


def view_states(views: View | Views, remembers: bool = True) -> Array:
    """[view] of the struct `VIEW`. If the caller `remembers`, they must have the table memory."""
    if remembers:
        views._require_memory()
    return views._states


def view_logs(views: View | Views) -> Array:
    """[view, line] of the struct `EVENT`, padded with zeros. Refuses views without their log."""
    return views._require_log()


def places_of(encoding: Encoding) -> Array:
    """One of the struct `PLACES`, for a built-in observation."""
    return encoding._places


def first_decks(rules: Rules, seed: int, slots: range) -> Array:
    """[slot, card]: the deck that each slot of a batch with this seed is dealt first."""
    decks = np.zeros((len(slots), rules.deck_size), np.int8)
    shuffle_decks(decks, rules.ranks, rules.suits, np.uint64(seed), slots.start)
    return decks


def batch_from_decks(rules: Rules, decks: Array, keep_log: bool) -> GameBatch:
    """A batch without autoreset, from decks that are known to be whole."""
    batch = GameBatch(rules, 1, seed=0, autoreset=False)  # so that no shuffle is wasted
    batch._store = store = Store(rules, len(decks), keep_log)
    batch._all = np.arange(len(decks), dtype=np.int64)
    loops.deal_decks(store.states, store.logs, batch._all, decks.astype(np.int64))
    return batch


def batch_from_states(rules: Rules, states: Array) -> GameBatch:
    """A batch on these structs `GAME`, without autoreset or logs, that observes by "belief"."""
    batch = GameBatch(rules, 1, seed=0, observation="belief", autoreset=False)
    batch._store.states, batch._store.logs = states, np.zeros((len(states), 0), EVENT)
    batch._all = np.arange(len(states), dtype=np.int64)
    return batch


def batch_states(batch: GameBatch | Game) -> Array:
    """[game] of the struct `GAME`: the batch's own, not a copy."""
    return batch._store.states


def forfeit(game: Game) -> None:
    """End the game as an illegal ask by its mover would."""
    game._forfeit(WIN, np.empty(game.rules.players))
