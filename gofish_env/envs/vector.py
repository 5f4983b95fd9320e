"""The native Gymnasium vector environment."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from gofish_env.envs.np_random import FollowsNpRandom
from gofish_env.envs.settings import ShowsSettings, reset_options
from gofish_env.envs.single_agent import GoFishEnv
from gofish_env.envs.single_seat_batch import SingleSeatBatch
from gofish_env.envs.specs import HasJsonSpec
from gofish_env.policy import Policy
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import Refusal
from gofish_env.utils.seeding import check_seed, derive_seed
from gofish_env.views import Views

Info = dict[str, Any]


class GoFishVectorEnv(FollowsNpRandom, HasJsonSpec, ShowsSettings, VectorEnv[Array, Array, Array]):
    """`num_envs` of `GoFishEnv` on one compiled batch.

    It takes every autoreset mode. `max_episode_steps` truncates a game after that many steps.
    """

    metadata = GoFishEnv.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int,
        opponents: Policy | Sequence[Policy],
        *,
        seat: int | None = None,
        threads: int = 1,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        **settings: Any,
    ) -> None:
        if getattr(autoreset_mode, "value", autoreset_mode) not in [m.value for m in AutoresetMode]:
            raise Refusal(
                "autoreset_mode must be NEXT_STEP, SAME_STEP or DISABLED of "
                f"gymnasium.vector.AutoresetMode, not {autoreset_mode!r}."
            )
        self._autoreset_mode = mode = AutoresetMode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": mode}
        self._same_step = mode == AutoresetMode.SAME_STEP
        self._autoresets = mode != AutoresetMode.DISABLED
        self._seat_batch = SingleSeatBatch(num_envs, opponents, seat, threads, **settings)
        self.num_envs = len(self._seat_batch.batch)
        self._settings = self._seat_batch.settings
        self.single_observation_space = self.encoding.space()
        self.single_action_space = spaces.Discrete(self.rules.num_actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: Info | None = None
    ) -> tuple[Array, Info]:
        """Deal every game, or those that `options["reset_mask"]` marks.

        `options["deck"]` is one deck for all, or one each.
        """
        options = reset_options(options, "deck", "reset_mask")
        games = self._marked(options["reset_mask"]) if "reset_mask" in options else None
        one_seed = self._one_seed(seed)
        self._seat_batch.reset(self._seed_to_start_from(one_seed), options.get("deck"), games)
        self._note_reset(one_seed)
        return self._observe()

    def _marked(self, reset_mask: Any) -> Array:
        mask = np.asarray(reset_mask)
        if mask.shape != (self.num_envs,) or mask.dtype != np.bool_:
            raise Refusal(
                f"reset_mask must be {self.num_envs} bools, such as terminated | truncated, "
                f"not {mask.dtype} of shape {mask.shape}."
            )
        return np.flatnonzero(mask)

    def _one_seed(self, seed: Any) -> int | None:
        """The games share their random streams, so a list of seeds is hashed into one."""
        if np.ndim(seed) == 0:
            return None if seed is None else check_seed(seed)
        if len(seed) != self.num_envs:
            raise Refusal(
                f"give one seed, or one for each of the {self.num_envs} games, not {len(seed)}."
            )
        return derive_seed(*map(check_seed, seed))

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Info]:
        seat_batch = self._seat_batch
        seat_batch.require_started()
        ended_before = np.flatnonzero(seat_batch.over)
        if len(ended_before) and not self._autoresets:
            raise RuntimeError(
                f"game {ended_before[0]} is over, and autoreset is disabled: "
                'call reset(options={"reset_mask": terminated | truncated}) first.'
            )
        rewards, terminated, truncated = seat_batch.step(actions)
        endings = self._describe_endings(terminated | truncated)
        seat_batch.deal(np.flatnonzero(seat_batch.over) if self._same_step else ended_before)
        observations, info = self._observe()
        return observations, rewards, terminated, truncated, info | endings

    def _describe_endings(self, ended: Array) -> Info:
        games = np.flatnonzero(ended)
        if len(games) == 0:
            return {}
        seat_batch = self._seat_batch
        info = {"win_share": self._spread(seat_batch.win_shares(games), games)}
        if not self._same_step:
            return _with_presence(info, ended)
        observations, masks = seat_batch.observe(games)
        info["action_mask"] = self._spread(masks, games)
        info["seat"] = self._spread(seat_batch.seats[games], games)
        final = np.full(self.num_envs, None, object)
        for game, observation in zip(games, observations, strict=True):
            final[game] = observation
        final_info = _with_presence(info, ended)
        return _with_presence({"final_obs": final, "final_info": final_info}, ended)

    def _spread(self, rows: Array, games: Array) -> Array:
        """`rows` at the places of `games`, and zeros for the other games."""
        spread = np.zeros((self.num_envs, *rows.shape[1:]), rows.dtype)
        spread[games] = rows
        return spread

    def _observe(self) -> tuple[Array, Info]:
        if self._settings.render_mode == "human":
            self.render()
        observations, masks = self._seat_batch.observe()
        self._masks = masks.copy()
        info = {"action_mask": masks, "seat": self._seat_batch.seats.copy()}
        return observations, _with_presence(info, np.ones(self.num_envs, np.bool_))

    def action_masks(self) -> Array:
        """[game, action], int8: the learner's legal asks. All ones in a game that is over."""
        self._seat_batch.require_started()
        masks: Array = self._masks.copy()
        return masks

    def views(self) -> Views:
        """The learner's view of each game."""
        return self._seat_batch.views()

    def render(self) -> tuple[Any, ...] | None:
        return tuple(self._seat_batch.render()) or None


def _with_presence(info: Info, present: Array) -> Info:
    """Gymnasium pairs each key with a "_key" that says which games have it."""
    return info | {f"_{key}": present.copy() for key in info}
