"""A learner in one seat of each of many games: the core of every single-agent environment."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gofish_env import rendering
from gofish_env.arrays import Array
from gofish_env.batch import GameBatch, sample_actions
from gofish_env.checks import Refusal, whole_number
from gofish_env.envs.settings import Settings, ended_deck_error
from gofish_env.pickling import OwnsArrays
from gofish_env.policy import Policy, require_rules
from gofish_env.rules import check_decks
from gofish_env.seeding import check_seed, derive_rng
from gofish_env.turns import LEARNER, play_turns
from gofish_env.views import explain_illegal

MAX_DEALS_WITHOUT_A_MOVE = 1000
_WHERE_THE_MASK_IS = 'info["action_mask"] or env.unwrapped.action_masks()'
_STATE_OF_PLAY = (
    *("batch", "seats", "lineups", "over"),
    *("_owed", "_seating_rng", "_policy_rng", "_started"),
)


class LearnerBatch(OwnsArrays):
    """Between calls every game waits on its learner, or is over and waits to be dealt."""

    def __init__(
        self,
        size: int,
        opponents: Policy | Sequence[Policy],
        seat: int | None = None,
        threads: int = 1,
        **settings: Any,
    ) -> None:
        self.settings = Settings(**settings)
        self.rules, self.encoding = self.settings.rules, self.settings.encoding
        pool: Any = opponents if isinstance(opponents, list | tuple) else [opponents]
        self.opponents: list[Policy] = list(pool)
        if not self.opponents or not all(isinstance(each, Policy) for each in self.opponents):
            raise Refusal(
                f"opponents must be a Policy or a list of them, not {opponents!r}. "
                "gofish_agents.load turns a name into one."
            )
        for opponent in self.opponents:
            require_rules(opponent, self.rules)
        #: The chance of drawing each opponent for a seat; None is even.
        self.opponent_odds: Array | None = None
        last_seat = self.rules.players - 1
        self._fixed_seat = None if seat is None else whole_number("seat", seat, 0, last_seat)
        self.batch = GameBatch(
            self.rules,
            size,
            observation=self.encoding.name,
            history_length=self.encoding.history_length,
            reward=self.settings.reward,
            threads=threads,
            autoreset=False,
            keep_log=self.settings.render_mode is not None
            or any(opponent.needs_log for opponent in self.opponents),
        )
        self.all = np.arange(size, dtype=np.int64)
        self.seats = np.zeros(size, np.int64)
        self.lineups = np.zeros((size, self.rules.players), np.int64)
        self.over = np.ones(size, np.bool_)
        self._owed = np.zeros(size, np.float32)
        self._started = False

    def reset(self, seed: int | None = None, decks: ArrayLike | None = None) -> None:
        """Deal every game. Without a seed the streams go on."""
        before = None
        if decks is not None:
            decks = check_decks(self.rules, decks, len(self.all))
            # Only playing a deck shows whether the learner gets to move.
            before = copy.deepcopy({name: vars(self).get(name) for name in _STATE_OF_PLAY})
        if seed is not None or not self._started:
            seed = check_seed(seed)
            self._seating_rng = derive_rng(seed, "seats")
            self._policy_rng = derive_rng(seed, "policies")
        self._started = False
        self.batch.reset(seed=seed, decks=decks)
        unplayable = self._take_seats(self.all)
        if len(unplayable) and before is not None:
            vars(self).update(before)
            raise ended_deck_error()
        self.deal(unplayable)
        self._started = True

    def deal(self, games: Array) -> None:
        """Deal `games` anew, again for any that ends before its learner has moved."""
        for _ in range(MAX_DEALS_WITHOUT_A_MOVE):
            if len(games) == 0:
                return
            self.batch.reset(games)
            games = self._take_seats(games)
        self._started = False
        raise Refusal(
            f"{MAX_DEALS_WITHOUT_A_MOVE} games in a row ended before the learner could move "
            f"({self.rules}): use another seat, a larger deck or a higher max_asks."
        )

    def _take_seats(self, games: Array) -> Array:
        """Seat everyone and play up to the learner's move. Returns the games that ended first."""
        rng, players = self._seating_rng, self.rules.players
        fixed = self._fixed_seat
        self.seats[games] = rng.integers(players, size=len(games)) if fixed is None else fixed
        shape = (len(games), players)
        self.lineups[games] = rng.choice(len(self.opponents), shape, p=self.opponent_odds)
        self.lineups[games, self.seats[games]] = LEARNER
        self._owed[games] = self._play_opponents(games)
        ended: Array = games[self.over[games]]
        return ended

    def _play_opponents(self, games: Array) -> Array:
        # If an opponent raises, its move must not fall to the learner.
        started, self._started = self._started, False
        earned = play_turns(self.batch, games, self.lineups, self.opponents, self._policy_rng)
        self._started = started
        self.over = self.batch.over
        learners: Array = earned[games, self.seats[games]]
        return learners

    def require_started(self) -> None:
        if not self._started:
            raise RuntimeError("call reset() before using the environment.")

    def step(self, actions: ArrayLike) -> tuple[Array, Array, Array]:
        """Play the learner's ask and the opponents' replies in every game that is not over.

        Returns the learner's rewards, terminated and truncated.
        """
        self.require_started()
        batch = self.batch
        games = np.flatnonzero(~self.over)
        asks = batch._check_in_space(actions, len(batch))[games]
        paid = np.zeros((len(batch), self.rules.players), np.float32)
        legal = self._settle_illegal(games, asks, paid)
        paid[games[legal]] = batch._step(games[legal], asks[legal])[0]
        rewards = paid[self.all, self.seats] + self._owed
        self._owed[:] = 0
        was_live = ~self.over
        rewards[games] += self._play_opponents(games)
        ended, truncated = self.over & was_live, batch.truncated
        return rewards, ended & ~truncated, ended & truncated

    def _settle_illegal(self, games: Array, asks: Array, paid: Array) -> Array:
        """Apply `on_illegal`, and return which of `asks` are now to be played."""
        batch, choice = self.batch, self.settings.on_illegal
        legal = batch._legal(games, asks)
        if legal.all():
            return legal
        if choice == "raise":
            batch._require_legal(games, asks)
        offenders = games[~legal]
        views = batch.views(offenders)
        if choice == "random":
            asks[~legal] = sample_actions(views.action_mask, self._seating_rng)
            return np.ones_like(legal)
        reason = explain_illegal(views[0], asks[~legal][0])
        self.settings.warn_of_forfeit(reason, _WHERE_THE_MASK_IS, stacklevel=5)
        paid[offenders] = batch._forfeit(offenders)
        return legal

    def observe(self, games: Array | None = None) -> tuple[Array, Array]:
        """The learner's observations and masks.

        An ended game's mask is all ones, which a masked softmax can take.
        """
        self.require_started()
        games = self.all if games is None else games
        observations, masks = self.batch.observe(games, self.seats[games])
        masks[self.over[games]] = 1
        return observations, masks

    def win_shares(self, games: Array) -> Array:
        shares: Array = self.batch.win_shares(games)[np.arange(len(games)), self.seats[games]]
        return shares

    def render(self) -> list[Any]:
        """A frame for each game; none without a render mode."""
        self.require_started()
        mode = self.settings.render_mode
        if mode is None:
            rendering.warn_of_no_mode()
            return []
        return [rendering.render(self.batch.game(slot), mode) for slot in range(len(self.batch))]
