"""The Gymnasium environment: one seat against opponents."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import gymnasium
from gymnasium import spaces

from gofish_env import rendering
from gofish_env.arrays import Array
from gofish_env.checks import IllegalAction, whole_number
from gofish_env.envs.lone_learner import LoneLearner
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
        self._learner = LoneLearner(opponents, seat, **settings)
        self._settings = self._learner.settings
        self.render_mode = self._settings.render_mode
        self.observation_space = self.encoding.space()
        self.action_space = spaces.Discrete(self.rules.num_actions)
        self._last_action = self.rules.num_actions - 1

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        start, deck = self._seed_to_start_from(seed), (options or {}).get("deck")
        if start is None and deck is None:
            self._learner.deal_next()
        else:
            self._learner.reset(start, deck)
        self._note_reset(seed)
        return self._observe()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        learner = self._learner
        learner.require_started()
        if learner.over.item():
            raise RuntimeError("the game is over: call reset().")
        action = whole_number("an action", action, 0, self._last_action, IllegalAction)
        reward, terminated, truncated = learner.step_one(action)
        observation, info = self._observe()
        if terminated or truncated:
            info["win_share"] = float(learner.win_shares(learner.all)[0])
        return observation, reward, terminated, truncated, info

    def _observe(self) -> tuple[Array, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        observation, mask = self._learner.observe_one()
        self._mask = mask.copy()
        return observation, {"action_mask": mask, "seat": self._learner.seats.item()}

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
