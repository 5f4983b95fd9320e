"""A learner in one seat of each of many games: the core of every single-agent environment."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gofish_env import rendering
from gofish_env.batch import GameBatch, sample_actions
from gofish_env.engine import loops, seating
from gofish_env.envs.settings import Settings
from gofish_env.game import Game, check_positions
from gofish_env.mixture import members_of
from gofish_env.policy import Policy, SeatStates, require_rules
from gofish_env.rules import check_decks
from gofish_env.turns import LEARNER, add_states, play_turns
from gofish_env.utils.arrays import Array, OwnsArrays
from gofish_env.utils.checks import Refusal, switch, whole_number
from gofish_env.utils.seeding import check_seed, derive_rng
from gofish_env.views import Views, explain_illegal

MAX_SERIES = 1000
_HOW_TO_MASK = (
    'Choose among the actions in info["action_mask"] or env.unwrapped.action_masks(). If your '
    'learner cannot mask, use the id "gofish_env:GoFishUnmasked-v0" or set on_illegal="random".'
)


class SingleSeatBatch(OwnsArrays):
    """Between calls every game waits on its learner, or is over and waits to be dealt.

    `opponents` are as the user gave them. `lineups[game, seat]` is LEARNER or an index into
    `policies`, which has their members first, and then any earlier ones that are still seated.
    In a series a slot is over only after the last game. A game that has ended before the learner's
    first move is `unplayed`: it waits for one step, which ignores the action and pays for it.

    With `every_ask` a game also waits on each opponent's ask, and before the next deal of a series.
    """

    def __init__(
        self,
        size: int,
        opponents: Any,
        seat: int | None = None,
        threads: int = 1,
        *,
        keep_log: bool = True,
        max_episode_steps: int | None = None,
        privileged: bool = False,
        series: int = 1,
        every_ask: bool = False,
        load: Callable[[Any], list[Policy]] | None = None,
        **settings: Any,
    ) -> None:
        self.settings = Settings(every_ask, **settings)
        self.rules, self.encoding = self.settings.rules, self.settings.encoding
        self.every_ask = self.encoding.every_ask
        self.privileged = switch("privileged", privileged)
        self.series = whole_number("series", series, 1, MAX_SERIES)
        self._load = load
        pool = self._check_opponents(opponents)
        last_seat = self.rules.players - 1
        self._fixed_seat = None if seat is None else whole_number("seat", seat, 0, last_seat)
        if max_episode_steps is not None:
            max_episode_steps = whole_number("max_episode_steps", max_episode_steps, 1)
        self._max_steps = max_episode_steps
        keep_log = keep_log or self.settings.render_mode is not None
        keep_log = keep_log or self.encoding.needs_log or any(each.needs_log for each in pool)
        self.batch = GameBatch(
            self.rules,
            size,
            reward=self.settings.reward.given,
            threads=threads,
            autoreset=False,
            keep_log=keep_log,
        )
        self.batch._encoding = self.encoding
        self.all = np.arange(size, dtype=np.int64)
        self.seats = np.zeros(size, np.int64)
        self.lineups = np.full((size, self.rules.players), LEARNER, np.int64)
        self.over, self.unplayed = np.ones(size, np.bool_), np.zeros(size, np.bool_)
        self._movers = np.zeros(size, np.int8)  # each `next_mover`, without a pass over the games
        self._owed = np.zeros(size, np.float32)
        #: By slot, the random ask that the last step played in place of an illegal one.
        self.replaced: dict[int, int] = {}
        self._steps = np.zeros(size, np.int64)
        #: The earlier games of each slot's series, and their `totals`.
        self._played, self._earlier = np.zeros(size, np.int64), np.zeros((size, 3))
        self._opponent_states: dict[int, SeatStates] = {}
        self._started = False
        self.policies: list[Policy] = []
        self._use_opponents(pool)

    def _check_opponents(self, opponents: Any) -> list[Policy]:
        given = self._load(opponents) if self._load else opponents
        pool = list(given) if isinstance(given, list | tuple) else [given]
        if not pool or not all(isinstance(each, Policy) for each in pool):
            raise Refusal(
                f"opponents must be a Policy or a list of them, not {opponents!r}. "
                "gofish_agents.load turns a name into one."
            )
        for opponent in pool:
            require_rules(opponent, self.rules)
        return pool

    def set_opponents(self, opponents: Any) -> None:
        pool = self._check_opponents(opponents)
        readers = [each.name for each in pool if each.needs_log]
        if readers and not self.batch.keep_log:
            raise Refusal(f"{readers[0]} reads the log: make the environment with keep_log=True.")
        self._use_opponents(pool)

    def _use_opponents(self, pool: list[Policy]) -> None:
        members, weights = members_of(pool)
        self.opponents = pool
        self.draw_from(members, None if (weights == 1).all() else weights / weights.sum())

    def draw_from(self, members: list[Policy], odds: Array | None) -> None:
        """Seat these at later deals. Those that are seated now stay, under new numbers."""
        taken = self.lineups != LEARNER
        staying, places = np.unique(self.lineups[taken], return_inverse=True)
        self.lineups[taken] = len(members) + places
        numbers = {old: new for new, old in enumerate(staying.tolist(), len(members))}
        self.policies = [*members, *(self.policies[number] for number in staying)]
        states = self._opponent_states.items()
        self._opponent_states = {numbers[old]: each for old, each in states if old in numbers}
        self._choices, self._odds = len(members), odds

    def reset(
        self,
        seed: int | None = None,
        decks: ArrayLike | None = None,
        games: Array | None = None,
        positions: Any = None,
    ) -> None:
        """Deal `games`, or all. Without a seed the streams go on. `decks`, or in their place
        `positions`, has one for all games, or one for each game of the batch."""
        if games is None or len(games) == len(self.all):
            games = self.all
        else:
            self.require_started()
        if positions is not None:
            positions = self._check_positions(positions, games)
            decks = np.array([each.deck for each in positions], int).reshape(
                -1, self.rules.deck_size
            )
        elif decks is not None:
            decks = check_decks(self.rules, decks, len(self.all))[games]
        if seed is not None or not self._started:
            seed = check_seed(seed)
            self._seating_rng = derive_rng(seed, "seats")
            self._policy_rng = derive_rng(seed, "policies")
        if games is self.all:
            self._opponent_states = {}  # a trainer may have changed the opponents
        self._started, self.replaced = False, {}
        self.batch.reset(None if games is self.all else games, seed=seed, decks=decks)
        self._take_seats(games, positions or ())
        self._started = True

    def _check_positions(self, positions: Any, games: Array) -> list[Game]:
        each = positions if isinstance(positions, list | tuple) else [positions] * len(self.all)
        if len(each) != len(self.all):
            raise Refusal(f"give one Game, or one for each of {len(self.all)}, not {len(each)}.")
        return check_positions((each[game] for game in games), self.rules)

    def deal(self, games: Array, goes_on: bool = False) -> None:
        if len(games):
            self.batch._deal(games)
            self._take_seats(games, goes_on=goes_on)

    def _take_seats(
        self, games: Array, positions: Sequence[Game] = (), goes_on: bool = False
    ) -> None:
        """Seat everyone and play up to the learner's move.

        If their series `goes_on`, they keep their opponent, and the learner moves a seat on.
        """
        rng, players = self._seating_rng, self.rules.players
        fixed = self._fixed_seat
        if goes_on and fixed is None:
            self.seats[games] = (self.seats[games] + 1) % players
        else:
            self.seats[games] = rng.integers(players, size=len(games)) if fixed is None else fixed
        if positions and fixed is None:
            self.seats[games] = [each.mover for each in positions]
        if goes_on:
            self.lineups[games] = self.lineups[games].max(axis=1, keepdims=True)
        else:
            self.lineups[games] = self._draw_opponents(len(games))
            self._steps[games] = self._played[games] = self._earlier[games] = 0
        self.lineups[games, self.seats[games]] = LEARNER
        self._owed[games] = 0
        with self._users_code():
            if positions:
                self._take_up(games, positions)
            loops.write_next_movers(self.batch._store.states, games, self._movers)
            if not self.every_ask:
                self._play_opponents(games)
            self._hold_unplayed(games)

    def _hold_unplayed(self, dealt: Array) -> None:
        """Keep those that have ended already for one more step."""
        self.unplayed[dealt] = has_ended = self._movers[dealt] < 0
        self.over[dealt] = False
        ended = dealt[has_ended]
        if len(ended) and len(unpaid := ended[self.batch.asks[ended] == 0]):
            paid = self.batch._reward.pay(self.batch._store, unpaid, self.batch.hands_of(unpaid))
            seating.add_own(self._owed, unpaid, self.seats, paid)

    def _take_up(self, games: Array, positions: Sequence[Game]) -> None:
        """An opponent that remembers sits through its seat's earlier asks, to get its state."""
        self.batch._store.put(games, [each._store for each in positions])
        add_states(self._opponent_states, self.policies, self.batch)
        for game, position in zip(games, positions, strict=True) if self._opponent_states else ():
            replay = Game(self.rules, deck=position.deck)
            for action in position.actions:
                if states := self._opponent_states.get(self.lineups[game, replay.mover]):
                    views = replay.view(replay.mover)._as_batch()
                    states.act(np.array([game]), views, self._policy_rng)
                replay.step(action)

    def _draw_opponents(self, games: int) -> Array:
        shape = (games, self.rules.players if self.series == 1 else 1)
        if self._choices == 1 and self._odds is None:  # `choice` would take no random number
            return np.zeros(shape, np.int64)
        return self._seating_rng.choice(self._choices, shape, p=self._odds)

    @contextmanager
    def _users_code(self) -> Iterator[None]:
        """If an opponent or a reward raises, the games are half played: only a reset may follow."""
        started, self._started = self._started, False
        yield
        self._started = started

    def _play_opponents(self, games: Array) -> None:
        """What the learner earns meanwhile is owed to it."""
        earned = play_turns(
            *(self.batch, games, self.lineups, self.policies, self._policy_rng),
            states=self._opponent_states,
            movers=self._movers,
            once=self.every_ask,
        )
        seating.add_own(self._owed, self.all, self.seats, earned)
        self.over = (self._movers < 0) & ~self.unplayed
        if self.every_ask and self.series > 1:
            self.over &= self._played == self.series - 1
        if self._max_steps is not None:
            self.over |= self._steps >= self._max_steps

    @property
    def to_move(self) -> Array:
        """[game]: whether the next step plays its action."""
        return np.equal(self._movers, self.seats) & ~self.over

    def require_started(self) -> None:
        if not self._started:
            raise RuntimeError("call reset() before using the environment.")

    def step(self, actions: ArrayLike, stacklevel: int = 5) -> tuple[Array, Array, Array]:
        """Play the learner's ask and the opponents' replies in every game that is not over.

        Returns the learner's rewards, terminated and truncated. `stacklevel` is a warning's.
        """
        self.require_started()
        batch, was_live, to_move = self.batch, ~self.over, self.to_move
        games = played = to_move.nonzero()[0]
        # With `every_ask` a game's end is shown for a step before its series goes on.
        was_shown = self.every_ask and self.series > 1 and (self._movers < 0) & ~self.unplayed
        asks = batch._check_in_space(actions, len(batch)).take(games)
        legal = self._settle_illegal(games, asks, stacklevel)
        self._steps += was_live
        self.unplayed[:] = False
        with self._users_code():
            if not legal.all():
                offenders, played, asks = games[~legal], games[legal], asks[legal]
                self._forfeit(offenders)
            paid, self._movers[played] = batch._step(played, asks)
            seating.add_own(self._owed, played, self.seats, paid)
            self._play_opponents((was_live ^ to_move).nonzero()[0] if self.every_ask else games)
        rewards, self._owed = self._owed, np.zeros_like(self._owed)
        if self.series > 1:
            self._go_on(np.flatnonzero(was_live & (was_shown if self.every_ask else self.over)))
        ended, terminated = self.over & was_live, self._movers == loops.PLAYED_OUT
        terminated &= self._played == self.series - 1
        return rewards, ended & terminated, ended & ~terminated

    def _go_on(self, ended: Array) -> None:
        """Deal the next game of each series that has one."""
        has_steps = self._steps[ended] < (self._max_steps or np.inf)
        games = ended[has_steps & (self._played[ended] < self.series - 1)]
        self._earlier[games] = self.totals(games)
        self._played[games] += 1
        self.deal(games, goes_on=True)

    def _forfeit(self, games: Array) -> None:
        seating.add_own(self._owed, games, self.seats, self.batch._forfeit(games))
        self._movers[games] = loops.PLAYED_OUT

    def _settle_illegal(self, games: Array, asks: Array, stacklevel: int) -> Array:
        """Apply `on_illegal` to `asks`, and return which are to be played. The others forfeit."""
        batch, choice, self.replaced = self.batch, self.settings.on_illegal, {}
        legal = batch._legal(games, asks)
        if legal.all():
            return legal
        if choice == "raise":
            batch._require_legal(games, asks)
        offenders = games[~legal]
        views = batch._views(offenders, self.seats[offenders], asks=0)
        if choice == "random":
            asks[~legal] = sample_actions(views.action_mask, self._seating_rng)
            self.replaced = dict(zip(offenders.tolist(), asks[~legal].tolist(), strict=True))
            return np.ones_like(legal)
        reason = explain_illegal(views[0], asks[~legal][0])
        self.settings.warn_of_forfeit(reason, _HOW_TO_MASK, stacklevel)
        return legal

    def views(self) -> Views:
        self.require_started()
        return self.batch.views(seats=self.seats)

    def observe(self, games: Array | None = None) -> tuple[Array, Array]:
        """The learner's observations and masks.

        So that a masked softmax can take it, the mask of a game that ignores its action is all
        ones, or with `every_ask` allows action 0.
        """
        self.require_started()
        rows = slice(None) if games is None or games is self.all else games
        observations, masks = self.batch._observe(self.all[rows], self.seats[rows])
        if self.every_ask:
            masks[:, 0] |= ~self.to_move[rows]
            if self._max_steps:  # which may have cut off a move
                masks[self.over[rows], 1:] = 0
        else:
            masks[(~self.to_move[rows]).nonzero()[0]] = 1
        return observations, masks

    def seats_from_learner(self, games: Array) -> tuple[Array, Array]:
        """An index into any [row, seat] of `games`, which puts the learner's seat first."""
        seats = (self.seats[games, np.newaxis] + np.arange(self.rules.players)) % self.rules.players
        return np.arange(len(games))[:, np.newaxis], seats

    def secrets(self, games: Array) -> dict[str, Array]:
        """What `privileged` adds to an info."""
        if not self.privileged:
            return {}
        order = self.seats_from_learner(games)
        names = np.array([each.name for each in self.policies], object)
        opponents = names[self.lineups[games][order][:, 1:]]
        return {"hands": self.batch._store.hands(games)[order], "opponents": opponents}

    def win_shares(self, games: Array) -> Array:
        """The mean over a series."""
        if self.series == 1:
            return self._last_win_shares(games)
        return self.totals(games)[:, 0] / (self._played[games] + 1)

    def totals(self, games: Array) -> Array:
        """[game, 3]: the learner's win shares and books, and the stalls, summed over a series."""
        books, stalled = self.batch.books[games, self.seats[games]], self.batch.truncated[games]
        return self._earlier[games] + np.stack([self._last_win_shares(games), books, stalled], 1)

    def _last_win_shares(self, games: Array) -> Array:
        return self.batch._store.win_shares(games)[np.arange(len(games)), self.seats[games]]

    def render(self) -> list[Any]:
        """A frame for each game; none without a render mode."""
        self.require_started()
        mode = self.settings.render_mode
        if mode is None:
            rendering.warn_of_no_mode()
            return []
        return [rendering.render(self.batch.game(slot), mode) for slot in range(len(self.batch))]
