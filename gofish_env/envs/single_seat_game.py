"""A `SingleSeatBatch` of one game, whose usual step and deal skip the work on arrays."""

import functools
from typing import Any

import numpy as np

from gofish_env.batch import sample_actions
from gofish_env.engine import encode, loops
from gofish_env.engine.store import Store
from gofish_env.envs.single_seat_batch import SingleSeatBatch
from gofish_env.kernel_api import CompiledPolicy, SingleGameAsker
from gofish_env.policy import Policy, asks_shown
from gofish_env.turns import LEARNER, act_on, add_states, check_asks
from gofish_env.utils.arrays import Array

_MOVER = np.array([loops.MOVER])


class SingleSeatGame(SingleSeatBatch):
    """It plays the very games that the batch would, from the same random numbers.

    Whatever is rare, such as an illegal ask or an unplayed game, it leaves to the batch.
    """

    _askers: dict[int, SingleGameAsker]

    def __init__(self, opponents: Any, seat: int | None, **settings: Any) -> None:
        super().__init__(1, opponents, seat, **settings)
        is_one_whole_game = self._max_steps is None and self.series == 1
        has_usual_steps = self.settings.reward.function is None and not self.every_ask
        self._is_usual = has_usual_steps and is_one_whole_game
        # For the learner's ask and for the replies. Summed apart, they round as in the batch.
        self._own_tally = np.zeros((2, self.rules.players), np.float32)
        self._reply_tally = np.zeros((2, self.rules.players), np.float32)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_askers": {}}

    def draw_from(self, members: list[Policy], odds: Array | None) -> None:
        self._askers = {}
        super().draw_from(members, odds)

    def _take_seats(self, *args: Any, **options: Any) -> None:
        self._askers = {}
        super()._take_seats(*args, **options)

    def deal_next(self) -> None:
        """`reset()`, with the streams going on."""
        if not (self._is_usual and self._started):
            self.reset()
            return
        self._started, self._askers, self.replaced = False, {}, {}
        batch, store, rng = self.batch, self.batch._store, self._seating_rng
        batch._deal(self.all)
        players, fixed = self.rules.players, self._fixed_seat
        self.seats[0] = seat = int(rng.integers(players)) if fixed is None else fixed
        self.lineups[0] = self._draw_opponents(1) if self._choices > 1 else 0
        self.lineups[0, seat] = LEARNER
        loops.write_next_movers(store.states, self.all, self._movers)
        mover, self._owed[0] = self._reply(self._movers.item(), seat)
        self.over[0], self.unplayed[0], self._movers[0] = False, False, mover
        if mover < 0:
            self._hold_unplayed(self.all)
        self._started = True

    def step_one(self, action: int) -> tuple[float, bool, bool]:
        """`step([action])`, for an action in the space and a game that is not over."""
        store, seat, mover = self.batch._store, self.seats.item(), loops.ILLEGAL
        if self._is_usual:
            store.make_room_for_step()
            code = self.settings.reward.code
            mover = loops.step_first(store.states, store.logs, action, code, self._own_tally)
        if mover == loops.ILLEGAL:
            rewards, terminated, truncated = self.step([action], stacklevel=6)
            return float(rewards[0]), bool(terminated[0]), bool(truncated[0])
        reward = self._own_tally[0, seat] + self._owed[0]
        self._owed[0], self.replaced = 0, {}
        if mover == seat:
            return float(reward), False, False
        self._started = False  # if an opponent raises, only a reset may follow
        mover, earned = self._reply(mover, seat)
        self._started, self._movers[0] = True, mover
        if mover < 0:
            self.over[0] = True
        return float(reward + earned), mover == loops.PLAYED_OUT, mover == loops.CUT_SHORT

    def stand_in(self) -> int:
        """A random legal ask."""
        return int(sample_actions(self.observe_one()[1][np.newaxis], self._seating_rng)[0])

    def forfeit(self) -> float:
        """End the game as an illegal ask would. Returns the reward."""
        with self._users_code():
            self._forfeit(self.all)
        self.over[0] = True
        return float(self._owed[0])

    def _reply(self, mover: int, seat: int) -> tuple[int, Any]:
        """Play up to the learner's move. Returns the `next_mover`, and what the learner earned."""
        store, code, tally = self.batch._store, self.settings.reward.code, self._reply_tally
        tally[1, seat] = 0
        while mover != seat and mover >= 0:
            number = self.lineups.item(mover)
            ask = self._askers.get(number) or self._seat_opponent(number)
            store.make_room_for_step()
            mover = ask(store, code, tally, self._policy_rng)
        return mover, tally[1, seat]

    def _seat_opponent(self, number: int) -> SingleGameAsker:
        policy = self.policies[number]
        if isinstance(policy, CompiledPolicy) and policy.plays_in_place:
            self._askers[number] = policy.single_game_asker(self.rules)
        else:
            add_states(self._opponent_states, self.policies, self.batch)
            self._askers[number] = functools.partial(self._ask_from_view, number)
        return self._askers[number]

    def _ask_from_view(
        self, number: int, store: Store, reward: int, tally: Array, rng: np.random.Generator
    ) -> int:
        policy, states = self.policies[number], self._opponent_states.get(number)
        views = self.batch._views(self.all, _MOVER, asks_shown(policy))
        chosen = act_on(policy, states, self.all, views, rng)
        is_plain = (
            isinstance(chosen, np.ndarray) and chosen.shape == (1,) and chosen.dtype == np.int64
        )
        if is_plain and 0 <= (action := chosen.item()) < self.rules.num_actions:
            mover = loops.step_first(store.states, store.logs, action, reward, tally)
            if mover != loops.ILLEGAL:
                return mover
        action = check_asks(policy, chosen, self.batch, self.all).item()
        return loops.step_first(store.states, store.logs, action, reward, tally)

    def observe_one(self) -> tuple[Array, Array]:
        """`observe()`, without the axis of games."""
        encoding, store = self.encoding, self.batch._store
        if encoding.function is not None or self.every_ask:
            observations, masks = self.observe()
            return observations[0], masks[0]
        observation = np.empty(encoding.size, np.float32)
        mask = np.empty(self.rules.num_actions, np.int8)
        seat = self.seats.item()
        encode.observe_game(store.states, store.logs, encoding._places, 0, seat, observation, mask)
        if self.over.item() or self.unplayed.item():
            mask[:] = 1
        return observation, mask
