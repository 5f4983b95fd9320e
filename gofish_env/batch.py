"""Many games at once, arrays in and out."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from gofish_env.engine import encode, loops
from gofish_env.engine.state import EVENT, PLAYING, TRUNCATED
from gofish_env.engine.store import Store
from gofish_env.engine.threads import MAX_THREADS, run_split
from gofish_env.game import Game
from gofish_env.observations import DEFAULT_HISTORY_LENGTH, Encoding, ObservationLike
from gofish_env.rewards import Reward, RewardLike
from gofish_env.rules import Rules, check_decks, check_rules
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import IllegalAction, Refusal, integer_array, whole_number
from gofish_env.utils.fixed import Fixed
from gofish_env.utils.pickling import OwnsArrays
from gofish_env.utils.seeding import check_seed
from gofish_env.views import Views, explain_illegal

MAX_GAMES = 2**24
_ASKS_A_DEAL_COSTS = 5


class GameBatch(OwnsArrays):
    """`size` games under the same rules.

    Where a method takes `games`, that is an array of slots, and all of them if None; its other
    arguments and its results have one row for each. With `autoreset` a game that ends is dealt
    anew in the same step. `keep_log` lets views carry their log, as any observation of asks does.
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
        encoding = Encoding(check_rules(rules), observation, history_length)
        self._set_up(encoding, Reward(reward), size, threads, keep_log, seed, autoreset)

    def _set_up(
        self,
        encoding: Encoding,
        reward: Reward,
        size: int,
        threads: int,
        keep_log: bool,
        seed: int | None = None,
        autoreset: bool = False,
    ) -> None:
        size = whole_number("the number of games", size, 1, MAX_GAMES)
        self._encoding, self._reward = encoding, reward
        self._threads = whole_number("threads", threads, 1, MAX_THREADS)
        self._autoreset = bool(autoreset)
        self._store = Store(encoding.rules, size, bool(keep_log) or encoding.needs_log)
        self._all = np.arange(size, dtype=np.int64)
        self._seed = np.uint64(check_seed(seed))
        self.reset()

    @classmethod
    def _from_parts(
        cls, encoding: Encoding, reward: Reward, size: int, threads: int, keep_log: bool
    ) -> GameBatch:
        """A batch without autoreset, for an environment that has resolved these already."""
        batch = object.__new__(cls)
        batch._set_up(encoding, reward, size, threads, keep_log)
        return batch

    @classmethod
    def _from_decks(cls, rules: Rules, decks: Array, keep_log: bool) -> GameBatch:
        """A batch without autoreset from decks known to be whole, with no shuffle wasted."""
        batch = cls(rules, 1, seed=0, autoreset=False)
        batch._store = store = Store(rules, len(decks), keep_log)
        batch._all = np.arange(len(decks), dtype=np.int64)
        loops.deal_decks(store.states, store.logs, batch._all, decks.astype(np.int64))
        return batch

    @classmethod
    def _from_states(cls, rules: Rules, states: Array, observation: str) -> GameBatch:
        """A batch without autoreset or logs, on games that a kernel has written."""
        batch = cls(rules, 1, seed=0, observation=observation, autoreset=False)
        batch._store.states, batch._store.logs = states, np.zeros((len(states), 0), EVENT)
        batch._all = np.arange(len(states), dtype=np.int64)
        return batch

    def __len__(self) -> int:
        return len(self._all)

    def __repr__(self) -> str:
        return f"<GameBatch of {len(self):,} games: {self.rules}>"

    @property
    def rules(self) -> Rules:
        return self._store.rules

    @property
    def encoding(self) -> Encoding:
        return self._encoding

    @property
    def keep_log(self) -> bool:
        return self._store.keep_log

    def _public(self, field: str) -> Array:
        values: Array = self._store.states["public"][field]
        return values

    @property
    def movers(self) -> Array:
        return self._public("mover").astype(np.int64)

    @property
    def over(self) -> Array:
        return np.not_equal(self._public("status"), PLAYING)

    @property
    def truncated(self) -> Array:
        return np.equal(self._public("status"), TRUNCATED)

    @property
    def asks(self) -> Array:
        return self._public("asks").astype(np.int64)

    @property
    def pond_sizes(self) -> Array:
        return self._public("pond_size").astype(np.int64)

    @property
    def books(self) -> Array:
        """[game, seat]"""
        return self._public("books")[:, : self.rules.players].astype(np.int64)

    @property
    def hands(self) -> Array:
        """[game, seat, rank]"""
        return self._store.hands(self._all)

    def hands_of(self, games: ArrayLike) -> Array:
        """[game, seat, rank]: `hands[games]`, without reading the other games."""
        return self._store.hands(self._slots(games))

    @property
    def decks(self) -> Array:
        """[game, card]: each deck as it was before the deal."""
        return self._store.states["deck"][:, : self.rules.deck_size].astype(np.int64)

    @property
    def last_asks(self) -> Array:
        """What each slot's latest step did, also if it ended the game, as a structured array.

        Fields: `seat`, `rank`, `target` (-1 for nobody), `passed`, `draw` (0 none, 1 hidden,
        2 shown) and `book` (1 if the mover completed one).
        """
        return self._store.states["last_ask"].copy()

    def win_shares(self, games: ArrayLike | None = None) -> Array:
        """[game, seat]: 1/k for each of the k seats with the most books as they stand."""
        return self._store.win_shares(self._slots(games))

    def game(self, slot: int) -> Game:
        """A copy of one game, as a `Game`."""
        if not self.keep_log:
            raise Refusal("a Game needs its log: make the GameBatch with keep_log=True.")
        return Game._from_store(self._store.copy(self._slots([slot])))

    def reset(
        self,
        games: ArrayLike | None = None,
        *,
        seed: int | None = None,
        decks: ArrayLike | None = None,
    ) -> None:
        """Deal anew, from `decks` (one for all, or one each) or from each slot's next shuffle.

        A `seed` starts the shuffles of every slot over.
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
        """Observations and int8 action masks of each game's mover, or of `seats`.

        The arrays are new, unless `out` gives a pair from an earlier call to write over.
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
        """The view of each game's mover, or of `seats`."""
        slots = self._slots(games)
        return self._views(slots, self._seats(seats, len(slots)))

    def _views(self, slots: Array, seats: Array, asks: int | None = None) -> Views:
        """With the latest `asks` of each log that is kept, or for None all of it."""
        asks = asks if self.keep_log else 0
        return Views(self.rules, *self._store.views(slots, seats, asks), whole_log=asks is None)

    def step(
        self, actions: ArrayLike, games: ArrayLike | None = None
    ) -> tuple[Array, Array, Array]:
        """Play one ask in each game. Returns rewards[game, seat], terminated and truncated.

        If any action is illegal this raises `IllegalAction`, and no game changes.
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
    """One legal action for each row of `masks`, chosen evenly; 0 for a row with none."""
    given = np.asarray(masks)
    is_bytes = given.dtype.kind in "biu" and given.itemsize == 1 and given.flags.writeable
    legal = np.ascontiguousarray(given if is_bytes else given != 0).view(np.int8)
    if legal.ndim != 2:
        raise Refusal(f"masks must have shape (games, actions), not {legal.shape}.")
    actions = np.empty(len(legal), np.int64)
    threads = whole_number("threads", threads, 1, MAX_THREADS)
    run_split(loops.pick_from_masks, threads, (), legal, rng.random(len(legal)), actions)
    return actions
