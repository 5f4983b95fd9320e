"""The Gymnasium environment: one seat against opponents."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import gymnasium
from gymnasium import spaces

from gofish_env import rendering
from gofish_env.arrays import Array
from gofish_env.checks import IllegalAction, whole_number
from gofish_env.envs.learner_batch import LearnerBatch
from gofish_env.envs.np_random import FollowsNpRandom
from gofish_env.envs.settings import ShowsSettings
from gofish_env.policy import Policy
from gofish_env.views import Views


class GoFishEnv(FollowsNpRandom, ShowsSettings, gymnasium.Env[Array, Any]):
    """One step is the learner's ask and every reply up to its next move.

    `opponents` is a policy, or a pool drawn from for each seat and game. The learner's `seat` is
    drawn for each game unless fixed. The other keywords are those of the AEC environment.
    """

    metadata = {"render_modes": rendering.RENDER_MODES, "render_fps": rendering.RENDER_FPS}  # noqa: RUF012

    def __init__(
        self, opponents: Policy | Sequence[Policy], *, seat: int | None = None, **settings: Any
    ) -> None:
        self._learner = LearnerBatch(1, opponents, seat, **settings)
        self._settings = self._learner.settings
        self.render_mode = self._settings.render_mode
        self.observation_space = self.encoding.space()
        self.action_space = spaces.Discrete(self.rules.num_actions)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        self._learner.reset(self._seed_to_start_from(seed), (options or {}).get("deck"))
        self._note_reset(seed)
        return self._observe()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        self._learner.require_started()
        if self._learner.over[0]:
            raise RuntimeError("the game is over: call reset().")
        action = whole_number("an action", action, 0, self.rules.num_actions - 1, IllegalAction)
        rewards, terminated, truncated = self._learner.step([action])
        observation, info = self._observe()
        if self._learner.over[0]:
            info["win_share"] = float(self._learner.win_shares(self._learner.all)[0])
        return observation, float(rewards[0]), bool(terminated[0]), bool(truncated[0]), info

    def _observe(self) -> tuple[Array, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        observations, masks = self._learner.observe()
        self._mask = masks[0].copy()
        return observations[0], {"action_mask": masks[0], "seat": int(self._learner.seats[0])}

    def action_masks(self) -> Array:
        """[action], int8: the learner's legal asks. All ones once the game is over."""
        self._learner.require_started()
        mask: Array = self._mask.copy()
        return mask

    def views(self) -> Views:
        """The learner's view, as a batch of one."""
        return self._learner.views()

    def render(self) -> Any:
        frames = self._learner.render()
        return frames[0] if frames else None
