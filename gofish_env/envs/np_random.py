"""Ties an environment's random streams to Gymnasium's `np_random`."""

from __future__ import annotations

import numpy as np

from gofish_env.utils.seeding import check_seed


class FollowsNpRandom:
    """The streams start from `np_random_seed`, or from a generator that the user has set.

    It goes before Gymnasium's class, whose own fresh seeds are longer than ours may be.
    """

    _np_random: np.random.Generator | None
    _np_random_seed: int | None
    _followed: np.random.Generator | None = None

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
