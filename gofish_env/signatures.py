"""Knowing a user's policy, observation, reward or network by what it gives on fixed positions.

Signatures are stored in files and runs, so the positions and the sums must never change.
Both draw from `RandomState`, the only stream that NumPy keeps the same in every release.
"""

import dataclasses
import functools
import hashlib
import operator
import random
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

import numpy as np

from gofish_env.batch import GameBatch
from gofish_env.observations import Encoding
from gofish_env.policy import Policy, RecurrentPolicy, SeatStates, actions_in_space
from gofish_env.rewards import Reward, RewardLike, Step
from gofish_env.rules import Rules
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import IllegalAction
from gofish_env.utils.user_code import call_for_rows
from gofish_env.views import Views

_GAMES, _ASKS, _ASKS_BETWEEN_VIEWS = 8, 192, 3
_SUMS = 8
_CALLS_IF_NOISY = 24
_ROUNDING = 2e-5
_STANDARD_ERRORS = 7
_STEPS_REPEATED = 2, 16
_DIGITS, _FLIPPED_DIGITS = 16, 2

#: How the signature of a policy's asks starts, and what stands in for one that cannot be taken.
BY_PLAY, UNKNOWN = "play-", "unknown"


def observation_signature(encoding: Encoding) -> list[float]:
    """What an own observation gives on `played_positions`. Empty for a built-in, which is fixed."""
    if encoding.function is None:
        return []
    views = played_positions(encoding.rules)
    return _signature(lambda: encoding.encode(views))


def reward_signature(rules: Rules, reward: RewardLike) -> list[float]:
    """What an own reward pays in fixed games, to their ends. Empty for a built-in."""
    if (function := Reward(reward).function) is None:
        return []
    steps = _play(rules)[1]

    def pay() -> Array:
        names = (field.name for field in dataclasses.fields(Step))
        joined = Step(*(np.concatenate([getattr(step, name) for step in steps]) for name in names))
        return call_for_rows("reward", function, joined, _GAMES * _ASKS, rules.players)

    return _signature(pay)


def fixed_asks(policy: Policy, rules: Rules) -> list[int] | None:
    """Its asks in the fixed games, with fixed random numbers. None if it does not repeat them."""
    steps = _play(rules, 0)[0] if policy.needs_every_ask else _play(rules)[0]
    try:
        # A few first, since a policy that does not repeat itself may be a costly model.
        for count in _STEPS_REPEATED:
            first, again = (_asks(policy, steps[:count]) for _ in range(2))
            if np.count_nonzero(np.not_equal(first, again)) > 1:  # rounding may flip one
                return None
        return _asks(policy, steps)
    except IllegalAction:  # which play refuses in its own words
        return None
    except Exception as error:
        error.add_note(
            f'"{policy.name}" was playing the fixed positions by which it is known. A policy with '
            'a model attribute, such as model = "mine, version 3", is known by that instead.'
        )
        raise


def play_signature(tables: Sequence[Rules], asks: Sequence[list[int] | None], salt: str) -> str:
    """A mark of the positions, and then digits that each hash a sixteenth of the `fixed_asks`.

    So an ask that rounding flips changes one digit, and another player changes most.
    """
    hands = [played_positions(rules).hand.tolist() for rules in tables]
    joined = [ask for each in asks for ask in each or ()]
    digits = (_digest([salt, joined[start::_DIGITS]])[0] for start in range(_DIGITS))
    return f"{BY_PLAY}{_digest(hands)[:4]}-{''.join(digits)}"


def are_comparable(a: str, b: str) -> bool:
    """Asks on the positions of different tables tell nothing of each other."""
    return not (a.startswith(BY_PLAY) and b.startswith(BY_PLAY)) or a[:-_DIGITS] == b[:-_DIGITS]


def same_signature(a: Sequence[float] | str, b: Sequence[float] | str) -> bool:
    """Whether they agree but for rounding and, if the function is noisy, for its noise."""
    if isinstance(a, str) or isinstance(b, str):
        if str(a).startswith(BY_PLAY) and a[:-_DIGITS] == b[:-_DIGITS]:
            return sum(map(operator.ne, a, b)) <= _FLIPPED_DIGITS
        return a == b != UNKNOWN
    if len(a) != len(b) or not a:
        return len(a) == len(b)
    sums, errors = np.array([a, b]).reshape(2, 2, -1).transpose(1, 0, 2)
    # The smaller error, so that adding noise to a function counts as a change.
    allowed = _ROUNDING + _STANDARD_ERRORS * np.sqrt(2) * errors.min(axis=0)
    return bool((np.abs(sums[0] - sums[1]) <= allowed).all())


def played_positions(rules: Rules) -> Views:
    """The movers' views in fixed games, from the deal to the last asks."""
    return Views.stack(_play(rules)[0][::_ASKS_BETWEEN_VIEWS])


@contextmanager
def seeded_global_streams() -> Iterator[None]:
    """Seed the global random streams of Python, NumPy and torch, and put them back afterwards."""
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        random.seed(0)
        np.random.seed(0)  # noqa: NPY002
        if (torch := sys.modules.get("torch")) is not None:
            stack.enter_context(torch.random.fork_rng(devices=[]))
            torch.default_generator.manual_seed(0)
        yield


@functools.lru_cache(maxsize=4)
def _play(rules: Rules, seat: int | None = None) -> tuple[list[Views], list[Step]]:
    """The seat's views, or the movers', before each step of the fixed games, and what it did."""
    positions: list[Views] = []
    steps: list[Step] = []

    def note(step: Step) -> Array:
        steps.append(step)
        return step.win_reward

    batch = GameBatch(rules, _GAMES, seed=0, reward=note, keep_log=True)
    rng, games = np.random.RandomState(0), np.arange(_GAMES)[:, np.newaxis]
    for _ in range(_ASKS):
        views = batch.views()
        positions.append(views if seat is None else batch.views(seats=seat))
        # Half of the asks peek at the hands, since random asks may never end a game with bluffing.
        targets = (views.seat[:, np.newaxis] + np.arange(1, rules.players)) % rules.players
        gains = (batch.hands[games, targets] * views.hand[:, np.newaxis]).reshape(_GAMES, -1)
        scores = 1 + rng.random_sample(gains.shape) + gains * (rng.random_sample((_GAMES, 1)) < 0.5)
        batch.step((scores * views.action_mask).argmax(axis=1))
    return positions, steps


def _asks(policy: Policy, steps: list[Views]) -> list[int]:
    rng = np.random.default_rng(1)  # not the seed of the deals
    with seeded_global_streams():
        if not isinstance(policy, RecurrentPolicy):
            views = Views.stack(steps)
            return list(actions_in_space(policy, policy.act_batch(views, rng), views).tolist())
        states, games = SeatStates(policy, _GAMES, steps[0].rules.players), np.arange(_GAMES)
        chosen = (actions_in_space(policy, states.act(games, each, rng), each) for each in steps)
        return [ask for each in chosen for ask in each.tolist()]


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()


def _signature(call: Callable[[], Array]) -> list[float]:
    """The mean of each of `_sums` over the calls, and then the standard error of each."""
    with seeded_global_streams():
        sums = [_sums(call()), _sums(call())]
        if not np.array_equal(sums[0], sums[1]):
            sums += [_sums(call()) for _ in range(_CALLS_IF_NOISY - len(sums))]
    errors = np.std(sums, axis=0, ddof=1) / np.sqrt(len(sums))
    return [round(float(number), 7) for number in (*np.mean(sums, axis=0), *errors)]


def _sums(values: Array) -> Array:
    """The width and scale of [row, column] values, and their sums under fixed random weights."""
    rows, columns = values.shape
    scale = float(np.sqrt(np.square(values, dtype=np.float64).mean())) or 1.0
    # Squashed, so that a column of large numbers does not drown the others.
    squashed = np.arcsinh(values.astype(np.float64) / min(scale, 1.0))
    rng = np.random.RandomState(0)
    by_row = rng.uniform(-1, 1, (_SUMS, rows)) / np.sqrt(rows)
    by_row[:2] = 1 / rows  # plain means, which noise moves far less
    by_column = rng.uniform(-1, 1, (_SUMS, columns)) / np.sqrt(columns)
    return np.array([columns, np.log(scale), *((by_row @ squashed) * by_column).sum(axis=1)])
