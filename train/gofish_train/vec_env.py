"""A Stable-Baselines3 `VecEnv` on one compiled batch."""

from __future__ import annotations

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from gofish_agents.envs import Opponents, load_pool
from gofish_env import GoFishEnv, Views
from gofish_env.envs.settings import ShowsSettings, reset_options
from gofish_env.envs.single_seat_batch import SingleSeatBatch
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import Refusal
from gofish_env.utils.pickling import OwnsArrays


class GoFishVecEnv(ShowsSettings, OwnsArrays, VecEnv):
    """`num_envs` games of `GoFish-v0`, with the same keywords. A game that ends is dealt anew.

    The info of an ended game has `win_share`, and `episode` as SB3's `Monitor` would write it.
    """

    _batch_class = SingleSeatBatch

    def __init__(
        self,
        num_envs: int,
        opponents: Opponents = "hard",
        *,
        seat: int | None = None,
        threads: int = 1,
        **settings: Any,
    ) -> None:
        self._seat_batch = seat_batch = self._batch_class(
            num_envs, load_pool(opponents), seat, threads, **settings
        )
        self._settings = seat_batch.settings
        actions: spaces.Space[Any] = spaces.Discrete(self.rules.num_actions)
        super().__init__(len(seat_batch.batch), self.encoding.space(), actions)
        self.metadata = dict(GoFishEnv.metadata)
        self._returns = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, np.int64)

    def reset(self) -> Array:
        """Deal every game. `set_options` may give a "deck" for all, or one each."""
        decks = [options["deck"] for options in self._options if "deck" in options]
        self._seat_batch.reset(self._seeds[0], decks or None)
        self._reset_seeds()
        self._reset_options()
        self._returns[:] = self._lengths[:] = 0
        return self._observe_all()

    def set_options(self, options: list[dict[str, Any]] | dict[str, Any] | None = None) -> None:
        """Give the next `reset` its decks.

        Args:
            options: `{"deck": [...]}` for all games, or a list with such a dict for each.

        Raises:
            Refusal: An option is unknown, or only some of the games have a deck.
        """
        each = options if isinstance(options, list) else [options] * self.num_envs
        each = [reset_options(one, "deck") for one in each]
        if len(each) != self.num_envs or len({"deck" in one for one in each}) > 1:
            raise Refusal(
                f"give options for all {self.num_envs} games, and a deck for all or none."
            )
        super().set_options(each)

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        rewards, terminated, truncated = self._seat_batch.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        done = terminated | truncated
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        ended = np.flatnonzero(done)
        if len(ended):
            shares = self._seat_batch.win_shares(ended)
            endings = zip(ended.tolist(), shares.tolist(), self._observe(ended)[0], strict=True)
            for game, share, observation in endings:
                infos[game] = {
                    "terminal_observation": observation,
                    "TimeLimit.truncated": bool(truncated[game]),
                    "win_share": share,
                    "episode": {"r": float(self._returns[game]), "l": int(self._lengths[game])},
                }
            self._returns[ended] = self._lengths[ended] = 0
            self._seat_batch.deal(ended)
        return self._observe_all(), rewards, done, infos

    def _observe(self, games: Array) -> tuple[Array, Array]:
        return self._seat_batch.observe(games)

    def _observe_all(self) -> Array:
        if self.render_mode == "human":
            self.render()
        observations, self._masks = self._observe(self._seat_batch.all)
        return observations

    def action_masks(self) -> Array:
        """[game, action]"""
        self._seat_batch.require_started()
        return self._masks.copy()

    def views(self) -> Views:
        """What the learner sees of each game."""
        return self._seat_batch.views()

    def get_images(self) -> list[Any]:
        return self._seat_batch.render()

    def render(self, mode: str | None = None) -> Any:
        """One tiled picture under "rgb_array", and a text for each game under "ansi"."""
        if self.render_mode == "rgb_array":
            return super().render(mode)
        frames = self._seat_batch.render()
        return frames if self.render_mode == "ansi" else None

    def close(self) -> None:
        """There is nothing to release."""

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if indices is not None:
            raise Refusal("the games share their attributes: set one for all, without indices.")
        if not (attr_name.startswith("_") or attr_name in dir(self)):
            raise Refusal(f'"{attr_name}" is no attribute of these games, so it would do nothing.')
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name != "action_masks":
            raise AttributeError(
                f'the games of a batch have no method "{method_name}", only "action_masks".'
            )
        masks = self.action_masks()
        return list(masks if indices is None else masks[list(self._get_indices(indices))])

    def env_is_wrapped(
        self, wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]], indices: Any = None
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
