"""One game, with a friendly face."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gofish_env.display import TableDisplay
from gofish_env.engine import encode, loops
from gofish_env.engine.rewards import WIN
from gofish_env.engine.state import ASK, PLAYING, TERMINATED, TRUNCATED, Struct
from gofish_env.engine.store import Store
from gofish_env.events import Event, Outcome, actions_of, last_outcome, read_events
from gofish_env.observations import Encoding
from gofish_env.rules import Rules, check_decks, check_rules
from gofish_env.utils.arrays import Array, OwnsArrays
from gofish_env.utils.checks import Fixed, IllegalAction, Refusal, whole_number
from gofish_env.utils.seeding import check_seed
from gofish_env.views import TableFields, View, explain_illegal

#: The slots of a store that holds one game.
ONLY = np.zeros(1, np.int64)


def new_tally(rules: Rules) -> Array:
    return np.zeros((2, rules.players))


class Game(TableFields[int], OwnsArrays):
    """One game of Go Fish, played an ask at a time.

    It holds every card, so give a policy `game.view(seat)` and never the game. `print(game)` shows
    the table with all hands open, and a notebook draws it.

    Args:
        rules: The rules. The default is `Rules()`.
        seed: Decides the shuffle, from 0 to 2**64 - 1. Without a seed or a deck, the shuffle is
            fresh.
        deck: In place of a seed, the rank of every card, top card first.

    Raises:
        Refusal: Both a seed and a deck are given, or the deck is not a whole one.

    Examples:
        >>> from gofish_env import Game, Rules
        >>> game = Game(Rules(players=3), seed=0)
        >>> while not game.over:
        ...     outcome = game.step(game.legal_actions()[game.asks % len(game.legal_actions())])
        >>> int(game.books.sum())
        13
        >>> Game.replay(game.rules, game.deck, game.actions).winners == game.winners
        True
    """

    _rules, _states = Fixed("_store.rules"), Fixed("_store.states")

    def __init__(
        self, rules: Rules | None = None, seed: int | None = None, deck: ArrayLike | None = None
    ) -> None:
        if seed is not None and deck is not None:
            raise Refusal("give a seed or a deck, not both.")
        self._store = store = Store(check_rules(rules), 1, keep_log=True)
        if deck is None:
            self._deal_next(check_seed(seed), until_live=False)
        else:
            loops.deal_decks(store.states, store.logs, ONLY, check_decks(store.rules, deck, 1))

    @classmethod
    def replay(cls, rules: Rules, deck: ArrayLike, actions: Iterable[int]) -> Game:
        """Deal a deck and play a list of actions.

        Args:
            rules: The rules.
            deck: The rank of every card, top card first, as `Game.deck` gives it.
            actions: The actions in order, as `Game.actions` gives them.

        Returns:
            The game after the last action.

        Raises:
            IllegalAction: An action is not legal where it stands. The message says which.
        """
        game = cls(rules, deck=deck)
        tally = new_tally(game.rules)
        for number, action in enumerate(actions, 1):
            try:
                game._step(action, WIN, tally)
            except IllegalAction as error:
                raise IllegalAction(f"at ask {number}, {error}") from None
        return game

    @classmethod
    def _from_store(cls, store: Store) -> Game:
        game = object.__new__(cls)
        game._store = store
        return game

    def copy(self) -> Game:
        """Return an independent copy of the game."""
        return self._from_store(self._store.copy(ONLY))

    __copy__ = copy

    def _public(self, field: str) -> Struct:
        return self._store.states["public"][field][0]

    @property
    def _log(self) -> Array:
        return self._store.logs[0, : self._public("events")]

    @property
    def over(self) -> bool:
        """Whether the game is terminated or truncated. A small deck may end it at the deal."""
        return bool(self._public("status") != PLAYING)

    @property
    def terminated(self) -> bool:
        """Whether the game has reached the end that its rules give it."""
        return bool(self._public("status") == TERMINATED)

    @property
    def truncated(self) -> bool:
        """Whether `max_asks` stopped the game before its end."""
        return bool(self._public("status") == TRUNCATED)

    @property
    def hands(self) -> Array:
        """`[seat, rank]`: how many cards of each rank each seat holds."""
        return self._store.hands(ONLY)[0]

    @property
    def deck(self) -> list[int]:
        """The whole deck as it was before the deal. Its last `pond_size` cards are the pond."""
        return self._states["deck"][0, : self.rules.deck_size].tolist()

    @property
    def actions(self) -> list[int]:
        """Every action so far."""
        return actions_of(self._log[self._log["kind"] == ASK], self.rules).tolist()

    @property
    def log(self) -> tuple[Event, ...]:
        """Everything that has happened, hidden cards included."""
        return read_events(self._log)

    @property
    def last_outcome(self) -> Outcome | None:
        """What the latest ask did, or None before the first."""
        return last_outcome(self._log)

    @property
    def win_shares(self) -> Array:
        """`[seat]`: 1/k for each of the k seats with the most books so far, and 0 for the rest."""
        return self._store.win_shares(ONLY)[0]

    @property
    def winners(self) -> list[int]:
        """The seats that share the win; none until the game is over."""
        return [int(seat) for seat in np.flatnonzero(self.win_shares)] if self.over else []

    def view(self, seat: int) -> View:
        """Give what one seat knows now.

        Args:
            seat: Any seat, whether or not it is to move.

        Returns:
            A snapshot with its log. Later asks do not change it.

        Raises:
            Refusal: There is no such seat.
        """
        seats = np.array([whole_number("seat", seat, 0, self.rules.players - 1)], np.int64)
        return View(self.rules, *self._store.views(ONLY, seats))

    def legal_actions(self) -> list[int]:
        """List the actions that the mover may take. There are none once the game is over."""
        return self.view(self.mover).legal_actions()

    def step(self, action: int) -> Outcome:
        """Play one ask for the mover, with the draws and books that follow from it.

        Args:
            action: One of `legal_actions()`. `Rules.action` makes one from a seat and a rank.

        Returns:
            What the ask did, as everyone at the table saw it.

        Raises:
            IllegalAction: The rules forbid the action. The game is unchanged.
        """
        start = self._public("events")
        self._step(action, WIN, new_tally(self.rules))
        return Outcome._from_log(self._log[start:])

    def _check_in_space(self, action: int) -> int:
        return whole_number(
            "an action", action, 0, self._store.rules.num_actions - 1, IllegalAction
        )

    def _step(self, action: int, reward: int, tally: Array) -> int:
        """Play one ask, write its rewards into `tally[0]`, and return the `next_mover`."""
        action = self._check_in_space(action)
        store = self._store
        store.make_room_for_step()
        mover = loops.step_first(store.states, store.logs, action, reward, tally)
        if mover == loops.ILLEGAL:
            raise IllegalAction(explain_illegal(self.view(self.mover), action))
        return mover

    def _forfeit(self, reward: int, paid: Array) -> None:
        loops.forfeit_games(self._store.states, ONLY, reward, paid[np.newaxis])

    def _deal_next(self, seed: int, until_live: bool, episode: int = 0) -> int:
        """Deal `episode` of `seed`'s stream, and return the number of the episode to follow."""
        store = self._store
        store.states["episode"] = episode
        loops.deal_shuffled(store.states, store.logs, np.uint64(seed), until_live, ONLY)
        return int(store.states["episode"][0])

    def _observe(self, encoding: Encoding, seat: int) -> tuple[Array, Array]:
        if encoding.function is not None:
            view = self.view(seat)
            return encoding.encode(view), view.action_mask
        store = self._store
        observation = np.empty(encoding.size, np.float32)
        mask = np.empty(store.rules.num_actions, np.int8)
        encode.observe_game(store.states, store.logs, encoding._places, 0, seat, observation, mask)
        return observation, mask

    def _masks(self) -> Array:
        """[seat, action]"""
        rules = self._store.rules
        masks = np.empty((rules.players, rules.num_actions), np.int8)
        loops.write_seat_masks(self._store.states, masks)
        return masks

    def _display(self) -> TableDisplay:
        public = self._store.states["public"][0]
        return TableDisplay(self.rules, public, dict(enumerate(self.hands)), self.last_outcome)

    def __str__(self) -> str:
        return self._display().text()

    def _repr_html_(self) -> str:
        return self._display().html("Game")

    def __repr__(self) -> str:
        return f"<Game after {self.asks} asks: {self.rules}>"


def check_positions(games: Iterable[Any], rules: Rules | None = None) -> list[Game]:
    """`games`, if each can be played on under `rules`, or else under the first's."""
    positions = list(games)
    for game in positions:
        if not isinstance(game, Game):
            raise Refusal(f"a position must be a Game, not {type(game).__name__}.")
        if game.rules != (rules := rules or game.rules):
            raise Refusal(f"a game of ({game.rules}) cannot go on under the rules ({rules}).")
        if game.over:
            raise Refusal("a game that is over cannot go on: give a position before its end.")
    return positions
