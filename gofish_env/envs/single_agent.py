"""The Gymnasium environment: one seat against opponents."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import gymnasium
from gymnasium import spaces

from gofish_env import rendering
from gofish_env.envs.np_random import FollowsNpRandom
from gofish_env.envs.settings import ShowsSettings, reset_options
from gofish_env.envs.single_seat_game import SingleSeatGame
from gofish_env.envs.specs import HasJsonSpec
from gofish_env.policy import Policy
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import IllegalAction, whole_number
from gofish_env.views import Views


class GoFishEnv(FollowsNpRandom, HasJsonSpec, ShowsSettings, gymnasium.Env[Array, Any]):
    """One step is the learner's ask and every reply up to its next move.

    `opponents` is a policy, or a pool drawn from for each seat and game. The learner's `seat` is
    drawn for each game unless fixed. The other keywords are those of the AEC environment.
    """

    metadata = {"render_modes": rendering.RENDER_MODES, "render_fps": rendering.RENDER_FPS}  # noqa: RUF012

    def __init__(
        self, opponents: Policy | Sequence[Policy], *, seat: int | None = None, **settings: Any
    ) -> None:
        self._seat_batch = SingleSeatGame(opponents, seat, **settings)
        self._settings = self._seat_batch.settings
        self.observation_space = self.encoding.space()
        self.action_space = spaces.Discrete(self.rules.num_actions)
        self._last_action = self.rules.num_actions - 1

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        deck = reset_options(options, "deck").get("deck")
        start = self._seed_to_start_from(seed)
        if start is None and deck is None:
            self._seat_batch.deal_next()
        else:
            self._seat_batch.reset(start, deck)
        self._note_reset(seed)
        return self._observe()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        seat_batch = self._seat_batch
        seat_batch.require_started()
        if seat_batch.over.item():
            raise RuntimeError("the game is over: call reset().")
        action = whole_number("an action", action, 0, self._last_action, IllegalAction)
        reward, terminated, truncated = seat_batch.step_one(action)
        observation, info = self._observe()
        if terminated or truncated:
            info["win_share"] = float(seat_batch.win_shares(seat_batch.all)[0])
        return observation, reward, terminated, truncated, info

    def _observe(self) -> tuple[Array, dict[str, Any]]:
        if self._settings.render_mode == "human":
            self.render()
        observation, mask = self._seat_batch.observe_one()
        self._mask = mask.copy()
        return observation, {"action_mask": mask, "seat": self._seat_batch.seats.item()}

    def action_masks(self) -> Array:
        """[action], int8: the learner's legal asks. All ones once the game is over."""
        self._seat_batch.require_started()
        mask: Array = self._mask.copy()
        return mask

    def views(self) -> Views:
        """The learner's view, as a batch of one."""
        return self._seat_batch.views()

    def render(self) -> Any:
        frames = self._seat_batch.render()
        return frames[0] if frames else None
