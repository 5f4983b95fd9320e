"""What the environments with one learner and its opponents offer alike."""

from __future__ import annotations

from typing import Any

from gofish_env.envs.settings import ShowsSettings
from gofish_env.envs.single_seat_batch import SingleSeatBatch
from gofish_env.utils.arrays import Array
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

        An ended game has all ones.
        """
        self._seat_batch.require_started()
        return self._masks.copy()
