"""Many games at once, arrays in and out."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gofish_env.engine import encode, loops
from gofish_env.engine.state import PLAYING, TRUNCATED
from gofish_env.engine.store import Store
from gofish_env.engine.threads import MAX_THREADS, run_split
from gofish_env.game import Game, check_positions
from gofish_env.observations import (
    DEFAULT_HISTORY_LENGTH,
    Encoding,
    Field,
    ObservationLike,
    full_states,
    state_layout,
)
from gofish_env.rewards import Reward, RewardLike
from gofish_env.rules import Rules, check_decks
from gofish_env.utils.arrays import Array, OwnsArrays
from gofish_env.utils.checks import Fixed, IllegalAction, Refusal, integer_array, whole_number
from gofish_env.utils.seeding import check_seed
from gofish_env.views import Views, explain_illegal

MAX_GAMES = 2**24
_ASKS_A_DEAL_COSTS = 5


class GameBatch(OwnsArrays):
    """Many games under the same rules, with arrays in and out.

    Each game has a slot, numbered from 0. Where a method takes `games`, its other arguments and its
    results have one row for each of those slots. A deal depends only on the seed, the slot, and how
    many deals the slot has had. Do not step one batch from two threads at once.

    Args:
        rules: The rules.
        size: The number of games, from 1 to 16,777,216.
        seed: Decides every deal, from 0 to 2**64 - 1. The default is a fresh one.
        observation: What `observe` returns: anything that `Encoding` takes as a name.
        reward: `"win"`, `"books"`, a function from a `Step` to `[game, seat]`, or its
            `"module:function"`.
        history_length: The asks in a `history` or `since_last` observation, from 1 to 10,000.
        threads: The most threads to use, from 1 to 256. No result depends on it.
        autoreset: Whether a game that ends is dealt anew in the same step.
        keep_log: Whether views carry their logs. An observation that reads asks turns it on.

    Raises:
        Refusal: An argument is unknown or out of range.

    Examples:
        >>> import numpy as np
        >>> from gofish_env import GameBatch, Rules, sample_actions
        >>> batch, rng = GameBatch(Rules(players=4), 64, seed=0), np.random.default_rng(0)
        >>> observations, masks = batch.observe()
        >>> rewards, terminated, truncated = batch.step(sample_actions(masks, rng))
        >>> observations.shape, rewards.shape
        ((64, 226), (64, 4))
    """

    observation, history_length = Fixed("_encoding.observation"), Fixed("_encoding.history_length")
    reward, threads, autoreset = Fixed("_reward.given"), Fixed("_threads"), Fixed("_autoreset")

    def __init__(
        self,
        rules: Rules,
        size: int,
        seed: int | None = None,
        *,
        observation: ObservationLike = "memory",
        reward: RewardLike = "win",
        history_length: int = DEFAULT_HISTORY_LENGTH,
        threads: int = 1,
        autoreset: bool = True,
        keep_log: bool = False,
    ) -> None:
        size = whole_number("the number of games", size, 1, MAX_GAMES)
        self._encoding, self._reward = Encoding(rules, observation, history_length), Reward(reward)
        self._threads = whole_number("threads", threads, 1, MAX_THREADS)
        self._autoreset = bool(autoreset)
        self._store = Store(self._encoding.rules, size, bool(keep_log) or self._encoding.needs_log)
        self._all = np.arange(size, dtype=np.int64)
        self._seed = np.uint64(check_seed(seed))
        self.reset()

    @classmethod
    def from_games(cls, games: Iterable[Game], **settings: Any) -> GameBatch:
        """Make a batch that goes on from copies of some positions, with their table memory.

        Args:
            games: One `Game` for each slot, all under the same rules.
            **settings: The keywords of `GameBatch`. Unless you say otherwise, it keeps the logs
                and does not autoreset.

        Returns:
            The batch.

        Raises:
            Refusal: There is no game, one is over, or their rules differ.

        Examples:
            >>> from gofish_env import Game, GameBatch
            >>> game = Game(seed=0)
            >>> batch = GameBatch.from_games([game] * len(game.legal_actions()))
            >>> rewards, terminated, truncated = batch.step(game.legal_actions())
            >>> batch.game(0).actions == game.legal_actions()[:1]
            True
        """
        if not (positions := check_positions(games if isinstance(games, Iterable) else [])):
            raise Refusal("from_games takes a list of at least one Game.")
        settings = {"keep_log": True, "autoreset": False} | settings
        batch = cls(positions[0].rules, len(positions), **settings)
        batch._store.put(batch._all, [game._store for game in positions])
        return batch

    def __len__(self) -> int:
        return len(self._all)

    def __repr__(self) -> str:
        return f"<GameBatch of {len(self):,} games: {self.rules}>"

    @property
    def rules(self) -> Rules:
        """The rules of every game."""
        return self._store.rules

    @property
    def encoding(self) -> Encoding:
        """How `observe` turns a view into an observation."""
        return self._encoding

    @property
    def keep_log(self) -> bool:
        """Whether the games keep their logs."""
        return self._store.keep_log

    def _public(self, field: str) -> Array:
        return self._store.states["public"][field]

    @property
    def movers(self) -> Array:
        """`[game]`: the seat that is to ask."""
        return self._public("mover").astype(np.int64)

    @property
    def over(self) -> Array:
        """`[game]`: whether the game is terminated or truncated. With `autoreset` none is."""
        return np.not_equal(self._public("status"), PLAYING)

    @property
    def truncated(self) -> Array:
        """`[game]`: whether `max_asks` stopped the game."""
        return np.equal(self._public("status"), TRUNCATED)

    @property
    def asks(self) -> Array:
        """`[game]`: how many asks have been played since the deal."""
        return self._public("asks").astype(np.int64)

    @property
    def pond_sizes(self) -> Array:
        """`[game]`: how many cards are left to draw."""
        return self._public("pond_size").astype(np.int64)

    @property
    def books(self) -> Array:
        """`[game, seat]`: how many books each seat has laid down."""
        return self._public("books")[:, : self.rules.players].astype(np.int64)

    @property
    def hands(self) -> Array:
        """`[game, seat, rank]`: how many cards of each rank each seat holds."""
        return self._store.hands(self._all)

    def hands_of(self, games: ArrayLike) -> Array:
        """Give `hands[games]`, without the cost of reading the other games.

        Args:
            games: An array of slots.

        Returns:
            `[game, seat, rank]`.
        """
        return self._store.hands(self._slots(games))

    @property
    def decks(self) -> Array:
        """`[game, card]`: each deck as it was before the deal, top card first."""
        return self._store.states["deck"][:, : self.rules.deck_size].astype(np.int64)

    @property
    def last_asks(self) -> Array:
        """`[game]`: what each slot's latest step did, also if it ended the game.

        It is a structured array with the fields that `Views.recent_asks` lists.
        """
        return self._store.states["last_ask"].copy()

    def win_shares(self, games: ArrayLike | None = None) -> Array:
        """Share each game's win by the books as they stand.

        Args:
            games: An array of slots. The default is all.

        Returns:
            `[game, seat]`: 1/k for each of the k seats with the most books, and 0 for the rest.
        """
        return self._store.win_shares(self._slots(games))

    def game(self, slot: int) -> Game:
        """Copy one game out of the batch.

        Args:
            slot: The game's slot.

        Returns:
            A `Game` that is independent of the batch.

        Raises:
            Refusal: The batch keeps no logs.
        """
        if not self.keep_log:
            raise Refusal("a Game needs its log: make the GameBatch with keep_log=True.")
        return Game._from_store(self._store.copy(self._slots([slot])))

    def take(self, slots: ArrayLike) -> GameBatch:
        """Copy some games into a new batch with the same settings.

        Args:
            slots: An array of slots. One may be named many times, to try many asks from it.

        Returns:
            A batch that is independent of this one, with a game for each of `slots`.

        Raises:
            Refusal: There is no slot, or one is out of range.
        """
        taken, twin = self._slots(slots), copy.copy(self)
        size = whole_number("the number of games", len(taken), 1, MAX_GAMES)
        twin._store, twin._all = self._store.copy(taken), np.arange(size, dtype=np.int64)
        return twin

    def state(self) -> Array:
        """Encode every hand and the public state of each game, for a centralised critic.

        Returns:
            `[game, value]`, float32. A row is the `state()` of the PettingZoo environment.
        """
        return full_states(self._store)

    @property
    def state_layout(self) -> dict[str, Field]:
        """Where each field lies in a row of `state()`."""
        return state_layout(self.rules)

    def reset(
        self,
        games: ArrayLike | None = None,
        *,
        seed: int | None = None,
        decks: ArrayLike | None = None,
    ) -> None:
        """Deal games anew.

        Args:
            games: An array of distinct slots. The default is all.
            seed: Starts the shuffles of every slot over. Without it, each slot takes its next
                shuffle.
            decks: In place of shuffles, one deck for all or one for each: ranks, top card first.

        Raises:
            Refusal: A deck is not a whole one, or with `autoreset` ends its game at the deal.
        """
        slots = self._distinct_slots(games)
        checked_decks = None if decks is None else self._check_decks(decks, len(slots))
        store = self._store
        if seed is not None:
            self._seed = np.uint64(check_seed(seed))
            store.states["episode"] = 0
        if checked_decks is None:
            self._deal(slots)
        else:
            loops.deal_decks(store.states, store.logs, slots, checked_decks)

    def _deal(self, slots: Array) -> None:
        shared = (self._store.states, self._store.logs, self._seed, self._autoreset)
        run_split(loops.deal_shuffled, self._threads, shared, slots, row_cost=_ASKS_A_DEAL_COSTS)

    def _check_decks(self, decks: ArrayLike, count: int) -> Array:
        checked = check_decks(self.rules, decks, count)
        if self._autoreset:
            trial = Store(self.rules, count, keep_log=False)
            loops.deal_decks(trial.states, trial.logs, self._all[:count], checked)
            if (trial.states["public"]["status"] != PLAYING).any():
                raise Refusal("a deck ends its game at the deal, which needs autoreset=False.")
        return checked

    def observe(
        self,
        games: ArrayLike | None = None,
        seats: ArrayLike | None = None,
        *,
        out: tuple[Array, Array] | None = None,
    ) -> tuple[Array, Array]:
        """Encode what one seat of each game knows.

        Args:
            games: An array of slots. The default is all.
            seats: One seat for all games, or one for each. The default is each game's mover.
            out: A pair from an earlier call, to write over. Without it the arrays are new.

        Returns:
            The float32 observations `[game, size]` and the int8 action masks `[game, action]`.

        Raises:
            Refusal: A slot or a seat is out of range, or `out` does not fit.
        """
        slots = self._slots(games)
        return self._observe(slots, self._seats(seats, len(slots)), out)

    def _observe(
        self, slots: Array, seats: Array, out: tuple[Array, Array] | None = None
    ) -> tuple[Array, Array]:
        encoding, store = self._encoding, self._store
        wanted = [
            ((len(slots), encoding.size), np.dtype(np.float32)),
            ((len(slots), self.rules.num_actions), np.dtype(np.int8)),
        ]
        if out is None:
            observations, masks = (np.empty(shape, dtype) for shape, dtype in wanted)
        else:
            usable = [a for a in out if isinstance(a, np.ndarray) and a.flags.carray]
            if [(array.shape, array.dtype) for array in usable] != wanted:
                raise Refusal(
                    f"out must be writable, contiguous arrays: float32 of shape {wanted[0][0]} "
                    f"and int8 of shape {wanted[1][0]}."
                )
            observations, masks = usable
        if encoding.function is None:
            shared = (store.states, store.logs, encoding._places)
            run_split(
                encode.observe_games, self._threads, shared, slots, seats, observations, masks
            )
        else:
            views = self._views(slots, seats, encoding.asks_read)
            observations[:], masks[:] = encoding.encode(views), views.action_mask
        return observations, masks

    def views(self, games: ArrayLike | None = None, seats: ArrayLike | None = None) -> Views:
        """Give what one seat of each game knows, for a policy's `act_batch`.

        Args:
            games: An array of slots. The default is all.
            seats: One seat for all games, or one for each. The default is each game's mover.

        Returns:
            A view for each game.
        """
        slots = self._slots(games)
        return self._views(slots, self._seats(seats, len(slots)))

    def _views(self, slots: Array, seats: Array, asks: int | None = None) -> Views:
        """With the latest `asks` of each log that is kept, or for None all of it."""
        asks = asks if self.keep_log else 0
        return Views(self.rules, *self._store.views(slots, seats, asks), whole_log=asks is None)

    def step(
        self, actions: ArrayLike, games: ArrayLike | None = None
    ) -> tuple[Array, Array, Array]:
        """Play one ask in each game.

        Args:
            actions: An integer for each game, the action of its mover.
            games: An array of distinct slots. The default is all.

        Returns:
            The rewards `[game, seat]`, and the flags `terminated` and `truncated`, each `[game]`.

        Raises:
            IllegalAction: Some action is not legal. No game is changed.
        """
        slots = self._distinct_slots(games)
        checked = self._check_in_space(actions, len(slots))
        self._require_legal(slots, checked)
        paid, movers = self._step(slots, checked)
        return paid, movers == loops.PLAYED_OUT, movers == loops.CUT_SHORT

    def _step(self, slots: Array, actions: Array) -> tuple[Array, Array]:
        """Play legal asks. Returns the rewards, and each `next_mover` before any new deal."""
        if self._reward.function is None:
            return self._ask(slots, actions, self._autoreset)
        store = self._store
        before = store.hands(slots)
        movers = self._ask(slots, actions, autoreset=False)[1]
        try:
            return self._reward.pay(store, slots, before), movers
        finally:
            if self._autoreset:
                self._deal(slots[movers < 0])

    def _ask(self, slots: Array, actions: Array, autoreset: bool) -> tuple[Array, Array]:
        """`_step` as far as the kernel takes it: a user's reward is still to be paid."""
        store = self._store
        store.make_room_for_step()
        paid = np.empty((len(slots), self.rules.players), np.float32)
        movers = np.empty(len(slots), np.int8)
        shared = (store.states, store.logs, self._seed, autoreset, self._reward.code)
        run_split(loops.step_games, self._threads, shared, slots, actions, paid, movers)
        return paid, movers

    def _forfeit(self, slots: Array) -> Array:
        store = self._store
        paid = np.empty((len(slots), self.rules.players), np.float32)
        loops.forfeit_games(store.states, slots, self._reward.code, paid)
        if self._reward.function is None:
            return paid
        return self._reward.pay(store, slots, store.hands(slots))

    def _check_in_space(self, actions: ArrayLike, count: int) -> Array:
        return integer_array("actions", actions, (count,), self.rules.num_actions, IllegalAction)

    def _legal(self, slots: Array, actions: Array) -> Array:
        legal = np.empty(len(slots), np.bool_)
        run_split(loops.find_legal, self._threads, (self._store.states,), slots, actions, legal)
        return legal

    def _require_legal(self, slots: Array, actions: Array) -> None:
        legal = self._legal(slots, actions)
        if not legal.all():
            row = legal.argmin()
            reason = explain_illegal(self.views([slots[row]])[0], actions[row])
            raise IllegalAction(reason if len(self) == 1 else f"in game {slots[row]}, {reason}")

    def _slots(self, games: ArrayLike | None) -> Array:
        return self._all if games is None else integer_array("games", games, None, len(self))

    def _distinct_slots(self, games: ArrayLike | None) -> Array:
        slots = self._slots(games)
        if games is not None and len(np.unique(slots)) < len(slots):
            raise Refusal("games names the same game twice.")
        return slots

    def _seats(self, seats: ArrayLike | None, count: int) -> Array:
        if seats is None:
            return np.full(count, loops.MOVER, np.int64)
        each = np.full(count, seats) if np.ndim(seats) == 0 else seats
        return integer_array("seats", each, (count,), self.rules.players)


def sample_actions(masks: ArrayLike, rng: np.random.Generator, *, threads: int = 1) -> Array:
    """Choose a legal action at random for each row of a batch of masks.

    Args:
        masks: `[game, action]`, nonzero where an action is legal.
        rng: A NumPy generator.
        threads: The most threads to use, from 1 to 256. The result does not depend on it.

    Returns:
        `[game]`: each legal action is equally likely. A row with none gets 0.

    Raises:
        Refusal: `masks` does not have two axes.

    Examples:
        >>> import numpy as np
        >>> from gofish_env import sample_actions
        >>> sample_actions([[0, 1, 0], [0, 0, 1]], np.random.default_rng(0)).tolist()
        [1, 2]
    """
    given = np.asarray(masks)
    is_bytes = given.dtype.kind in "biu" and given.itemsize == 1 and given.flags.writeable
    legal = np.ascontiguousarray(given if is_bytes else given != 0).view(np.int8)
    if legal.ndim != 2:
        raise Refusal(f"masks must have shape (games, actions), not {legal.shape}.")
    actions = np.empty(len(legal), np.int64)
    threads = whole_number("threads", threads, 1, MAX_THREADS)
    run_split(loops.pick_from_masks, threads, (), legal, rng.random(len(legal)), actions)
    return actions
