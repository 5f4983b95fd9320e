"""The learner's asks at one table, and their advantages. Each seat has its own returns."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch

from gofish_env import Encoding, Refusal, seat_advantages
from gofish_env.utils.arrays import Array
from gofish_env.utils.seeding import derive_rng
from gofish_train.config import TrainConfig
from gofish_train.networks.trainer_policy import Inputs, TrainerPolicy
from gofish_train.training_env import TrainingEnv, Turn


class Diverged(Refusal):
    def __str__(self) -> str:
        return (
            "training diverged: the network's numbers have grown out of range, and were not "
            "saved. Start a new run with a lower learning_rate."
        )


@dataclass
class Asks:
    """[step, game] of each, or [game] at one step: a `Turn`, what the network made of it, and the
    `Outcome`."""

    observations: Array
    hands: Array
    action_masks: Array
    movers: Array
    #: A number for each seat of each episode. Its asks are in order.
    sequences: Array
    states: Array
    #: A column for each seat that the critic values, from the mover round the table.
    values: Array
    actions: Array
    log_probs: Array
    rewards: Array
    ends: Array
    truncated: Array

    def __iter__(self) -> Iterator[Array]:
        return iter(vars(self).values())


@dataclass
class Rollout(Asks):
    """What PPO learns from at one table: [ask] of each array. With `every_ask`, `states` has a row
    for each game's first sequence instead, and a last one for all the later sequences."""

    encoding: Encoding
    advantages: Array
    returns: Array

    @property
    def moves(self) -> Array | slice:
        """An index of the learner's own asks."""
        return self.movers == 0 if self.encoding.every_ask else slice(None)

    def own(self, rows: Array) -> Array:
        return rows[self.movers[rows] == 0] if self.encoding.every_ask else rows

    def inputs(self, rows: Array, batch_sizes: list[int]) -> Inputs:
        seen, hands = self.observations.take(rows, axis=0), self.hands.take(rows, axis=0)
        first, moves = rows[: batch_sizes[0]], None
        if self.encoding.every_ask:
            first = np.minimum(self.sequences[first], len(self.states) - 1)
            moves = np.flatnonzero(self.movers[rows] == 0)
        return Inputs(self.encoding, seen, hands, self.states[first], batch_sizes, moves)


class Collector:
    """Plays a policy in `env` from fresh deals, a rollout at a time.

    A critic that values all the learner's seats judges an ask at the next step, whoever moves then.
    Any other must wait for the seat's next ask, so each seat's latest is carried into the next
    rollout.
    """

    def __init__(
        self, env: TrainingEnv, policy: TrainerPolicy, config: TrainConfig, seed: int
    ) -> None:
        self._env, self._policy, self._config = env, policy, config
        env.reset(seed)
        self._turn, self._rng = env.turns(), derive_rng(seed, "the learner's asks")
        self._start(env, policy.state_shape or (0,))

    def _start(self, env: TrainingEnv, state_shape: tuple[int, ...]) -> None:
        self._games = np.arange(env.games)
        self._states = np.zeros((env.games, env.seats, *state_shape), np.float32)
        self._sequences = np.arange(env.games * env.seats).reshape(env.games, env.seats)
        #: [seat, game]: which of the first rows of `_asks` hold a carried ask.
        carries = env.seats > 1 and not self._config.values_every_seat
        self._carried = np.zeros((env.seats * carries, env.games), np.bool_)
        self._asks: Asks | None = None

    @torch.no_grad()
    def collect(self, win_weight: float = 0.0) -> Rollout:
        """The next rollout may write over its arrays. `win_weight` is as in `TrainingEnv.step`."""
        self._policy.set_training_mode(False)
        asks = self._play(win_weight)
        if not np.isfinite(asks.values).all():
            raise Diverged
        asks, gains = self._judge(asks)
        judged = {"advantages": gains[:, 0], "returns": asks.values + gains}
        return Rollout(**vars(asks), **judged, encoding=self._env.encoding)

    def _play(self, win_weight: float) -> Asks:
        for step in range(self._config.rollout_steps):
            played = self._play_step(win_weight)
            asks = self._asks = self._asks or self._room_for(played)
            for column, row in zip(asks, played, strict=True):
                column[len(self._carried) + step] = row
        return asks

    def _play_step(self, win_weight: float) -> Asks:
        turn, movers = self._turn, (self._games, self._turn.movers)
        states, sequences = self._states[movers], self._sequences[movers]
        logits, values, next_states = self._run(turn, states)
        actions, log_probs = draw(logits, turn.action_masks, self._rng)
        rewards, ends, truncated, cut_off_turns = self._env.step(actions, win_weight)
        if not self._config.is_self_play:
            # The critic knows only views of a seat that is to move, and would pay for a stall. So
            # the last ask before a cut-off earns just what was expected of it.
            rewards[truncated] = values[truncated]
        elif cut_off_turns and self._config.values_every_seat:
            later = self._values_by_seat(cut_off_turns, self._games[truncated])
            rewards[truncated] += self._config.gamma * later
        if self._states.size:
            self._states[movers] = next_states
            self._states[ends] = 0
            self._sequences[ends] += self._sequences.size
        self._turn = self._env.turns()
        return Asks(*turn, sequences, states, values, actions, log_probs, rewards, ends, truncated)

    def _run(self, turn: Turn, states: Array) -> list[Array]:
        """The network's `Outputs`, as arrays."""
        inputs = Inputs(self._env.encoding, turn.observations, turn.hands, states, [len(states)])
        outputs = self._policy.run(inputs)
        return [states if each is None else each.cpu().numpy() for each in outputs]

    def _room_for(self, played: Asks) -> Asks:
        carried = len(self._carried)
        steps = carried + self._config.rollout_steps
        room = Asks(*(np.zeros((steps, *row.shape), row.dtype) for row in played))
        room.movers[:carried] = np.arange(carried)[:, np.newaxis]
        return room

    def _values_by_seat(self, turn: Turn, games: Array) -> Array:
        """[game, seat], from the view of the seat that is to move."""
        states = self._states[games, turn.movers]
        return _turned(self._run(turn, states)[1], -turn.movers)

    def _judge(self, asks: Asks) -> tuple[Asks, Array]:
        """The asks to learn from in one list, and [ask, seat]: their advantages to the seats
        valued."""
        if len(self._carried):
            return self._judge_at_next_ask(asks)
        last = self._values_by_seat(self._turn, self._games)
        by_seat = np.concatenate([_turned(asks.values, -asks.movers), last[np.newaxis]])
        discounts = np.float32(self._config.gamma) * ~asks.ends[..., np.newaxis]
        gains = asks.rewards + discounts * by_seat[1:] - by_seat[:-1]
        for step in reversed(range(len(gains) - 1)):
            gains[step] += self._config.gae_lambda * discounts[step] * gains[step + 1]
        return Asks(*map(_listed, asks)), _listed(_turned(gains, asks.movers))

    def _seat_advantages(self, asks: Asks, rewards: Array) -> Array:
        """[step, game, 1]"""
        return seat_advantages(
            *(asks.movers, rewards, asks.values[..., 0], asks.ends),
            truncated=asks.truncated,
            gamma=self._config.gamma,
            gae_lambda=self._config.gae_lambda,
        )[..., np.newaxis]

    def _judge_at_next_ask(self, asks: Asks) -> tuple[Asks, Array]:
        advantages = self._seat_advantages(asks, asks.rewards)
        made = np.ones_like(asks.ends)
        made[: len(self._carried)] = self._carried
        waiting = latest_of_each_seat(asks.movers, asks.ends, self._env.seats)
        rows = np.nonzero(made & ~waiting)
        judged = Asks(*(column[rows] for column in asks))
        self._carry(asks, *np.nonzero(made & waiting))
        return judged, advantages[rows]

    def _carry(self, asks: Asks, steps: Array, games: Array) -> None:
        """Move these asks to the row of their seat, with all that it has been paid since."""
        seats = asks.movers[steps, games]
        paid = asks.rewards[::-1].cumsum(axis=0)[::-1][steps, games, seats]
        for column in asks:
            column[seats, games] = column[steps, games]
        self._carried[:] = asks.rewards[: len(self._carried)] = 0
        self._carried[seats, games], asks.rewards[seats, games, seats] = True, paid


def draw(logits: Array, masks: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """A legal ask from each softmax, and its log-probability."""
    # [action, game], since sums along a short row are slow.
    scores = np.where(masks.view(np.bool_), logits, -np.inf).T.copy()
    if not np.isfinite(best := scores.max(axis=0)).all():
        raise Diverged
    scores -= best
    sums = np.exp(scores)
    for action in range(1, len(sums)):  # faster than `cumsum`
        sums[action] += sums[action - 1]
    actions = (sums <= sums[-1] * rng.random(len(best))).sum(axis=0)
    return actions, scores[actions, np.arange(len(best))] - np.log(sums[-1])


def _listed(by_step: Array) -> Array:
    """[step, game] to [ask]"""
    steps, games, *others = by_step.shape
    return by_step.reshape(steps * games, *others)


def _turned(by_seat: Array, first: Array) -> Array:
    """[..., seat], from the seat `first` round the table."""
    if (seats := by_seat.shape[-1]) == 1:
        return by_seat
    return np.take_along_axis(by_seat, (np.arange(seats) + first[..., np.newaxis]) % seats, -1)


def latest_of_each_seat(movers: Array, ends: Array, seats: int) -> Array:
    """[step, game]: neither the end of its game nor another ask of its seat has followed it."""
    latest, games = np.empty_like(ends), np.arange(ends.shape[1])
    followed = np.zeros((len(games), seats), np.bool_)
    for step in reversed(range(len(latest))):
        followed[ends[step]] = True
        latest[step] = ~followed[games, movers[step]]
        followed[games, movers[step]] = True
    return latest
