"""The base classes of the environments with one learner and its opponents."""

import dataclasses
import enum
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from gofish_env.envs.settings import ShowsSettings
from gofish_env.envs.single_seat_batch import SingleSeatBatch
from gofish_env.utils.arrays import Array
from gofish_env.utils.seeding import check_seed
from gofish_env.views import Views


class HasOpponents(ShowsSettings):
    _seat_batch: SingleSeatBatch
    _masks: Array  # of the latest observation

    def set_opponents(self, opponents: Any) -> None:
        """Change whom you meet, from each game's next deal on. Games in play keep their opponents.

        Args:
            opponents: Whatever the keyword `opponents` took when this environment was made.

        Raises:
            Refusal: An opponent is unknown, cannot play these rules, or reads a log that the
                environment does not keep. Nothing is changed.
        """
        self._seat_batch.set_opponents(opponents)

    def views(self) -> Views:
        """Return your view of each game. That of a single environment is a batch of one."""
        return self._seat_batch.views()

    def action_masks(self) -> Array:
        """Return your legal asks, as int8 `[action]`, or `[game, action]` for many games.

        An ended game has all ones. With `every_ask`, a game that ignores its action allows only 0.
        """
        self._seat_batch.require_started()
        return self._masks.copy()


class GymnasiumBase(HasOpponents):
    """The streams start from `np_random_seed`, or from a generator that the user has set.

    It goes before Gymnasium's class, whose own fresh seeds are longer than ours may be.
    """

    _np_random: np.random.Generator | None
    _np_random_seed: int | None
    _followed: np.random.Generator | None = None
    _spec: EnvSpec | None = None

    @property
    def np_random_seed(self) -> int:
        """The seed that repeats this environment's games, or -1 if `np_random` was set."""
        if self._np_random_seed is None:
            self._np_random_seed = check_seed(None)
        return self._np_random_seed

    @property
    def np_random(self) -> np.random.Generator:
        """Gymnasium's generator. One that you assign seeds the games from the next reset on."""
        if self._np_random is None:
            self._np_random = np.random.default_rng(self.np_random_seed)
        return self._np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        self._np_random, self._np_random_seed, self._followed = generator, -1, None

    def _seed_to_start_from(self, seed: int | None) -> int | None:
        """What a reset with `seed` starts the streams from. None lets them go on."""
        if seed is not None:
            return check_seed(seed)
        if self.np_random is self._followed:
            return None
        if self.np_random_seed >= 0:
            return self.np_random_seed
        return int(self.np_random.integers(2**64, dtype=np.uint64))

    def _note_reset(self, seed: int | None) -> None:
        if seed is not None:
            self._np_random, self._np_random_seed = None, int(seed)
        self._followed = self.np_random

    @property
    def spec(self) -> EnvSpec | None:
        """How `gymnasium.make` made this environment, in a form that `to_json` can write."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        if spec is not None:
            kwargs = {name: _plain(value) for name, value in spec.kwargs.items()}
            spec = dataclasses.replace(spec, kwargs=kwargs)
        self._spec = spec


def _plain(value: Any) -> Any:
    """The same keyword value in JSON's types, where one exists. A `Rules` needs no help."""
    if type(value) in (list, tuple):
        return type(value)(map(_plain, value))
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, Path):
        return str(value.absolute())
    return value
