"""The native Gymnasium vector environment."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from gofish_env.engine.state import Array
from gofish_env.policy import Policy
from gofish_env.seat import GoFishEnv
from gofish_env.seat_batch import SeatBatch
from gofish_env.seeding import check_seed, derive_seed

Info = dict[str, Any]


class GoFishVectorEnv(VectorEnv[Array, Array, Array]):
    """`num_envs` of `GoFishEnv` on one compiled batch, with next-step or same-step autoreset."""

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
        mode = AutoresetMode(autoreset_mode)
        if mode == AutoresetMode.DISABLED:
            raise ValueError("autoreset_mode must be NEXT_STEP or SAME_STEP.")
        self.metadata = self.metadata | {"autoreset_mode": mode}
        self._same_step = mode == AutoresetMode.SAME_STEP
        self._table = SeatBatch(num_envs, opponents, seat, threads, **settings)
        self.num_envs = len(self._table.batch)
        self.rules = self._table.rules
        self.encoding = self._table.encoding
        self.layout = self.encoding.layout
        self.render_mode = self._table.settings.render_mode
        self.single_observation_space = self.encoding.space()
        self.single_action_space = spaces.Discrete(self.rules.num_actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def reset(
        self, *, seed: int | Sequence[int] | None = None, options: Info | None = None
    ) -> tuple[Array, Info]:
        """Deal every game. `options["deck"]` is one deck for all, or one each."""
        options = options or {}
        if "reset_mask" in options:
            raise ValueError("reset_mask is not supported: ended games reset themselves.")
        if isinstance(seed, Sequence):
            seed = derive_seed(*map(check_seed, seed))
        self._table.reset(seed, options.get("deck"))
        super().reset(seed=None if seed is None else int(seed))
        return self._observe()

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Info]:
        table = self._table
        ended_before = np.flatnonzero(table.over)
        rewards, terminated, truncated = table.step(actions)
        endings = self._describe_endings(terminated | truncated)
        table.deal(np.flatnonzero(table.over) if self._same_step else ended_before)
        observations, info = self._observe()
        return observations, rewards, terminated, truncated, info | endings

    def _describe_endings(self, ended: Array) -> Info:
        games = np.flatnonzero(ended)
        if len(games) == 0:
            return {}
        shares = np.zeros(self.num_envs)
        shares[games] = self._table.win_shares(games)
        info = _with_presence({"win_share": shares}, ended)
        if not self._same_step:
            return info
        final = np.full(self.num_envs, None, object)
        for game, observation in zip(games, self._table.observe(games)[0], strict=True):
            final[game] = observation
        return _with_presence({"final_obs": final, "final_info": info}, ended)

    def _observe(self) -> tuple[Array, Info]:
        if self.render_mode == "human":
            self.render()
        observations, masks = self._table.observe()
        info = {"action_mask": masks, "seat": self._table.seats.copy()}
        return observations, _with_presence(info, np.ones(self.num_envs, np.bool_))

    def action_masks(self) -> Array:
        return self._table.observe()[1]

    def render(self) -> tuple[Any, ...] | None:
        return tuple(self._table.render()) or None


def _with_presence(info: Info, present: Array) -> Info:
    """Gymnasium pairs each key with a "_key" that says which games have it."""
    return info | {f"_{key}": present.copy() for key in info}
