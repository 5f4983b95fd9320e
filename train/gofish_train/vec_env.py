"""A Stable-Baselines3 `VecEnv` on one compiled batch."""

from typing import Any

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

from gofish_agents.envs import load_pool
from gofish_agents.loading import Opponents
from gofish_env import GoFishEnv, Refusal
from gofish_env.envs.settings import reset_options
from gofish_env.envs.single_seat_base import HasOpponents
from gofish_env.envs.single_seat_batch import SingleSeatBatch
from gofish_env.utils.arrays import Array, OwnsArrays


class GoFishVecEnv(HasOpponents, OwnsArrays, VecEnv):
    """Many games of `GoFish-v0` as one Stable-Baselines3 `VecEnv`.

    A game that ends is dealt anew in the same step. Its info has `win_share`, and `episode` as
    SB3's `Monitor` would write it. `MaskablePPO` finds the masks by itself. An info's `to_move`,
    `hands` and `opponents` describe the observation that is returned with it, and an ended game's
    are in `terminal_hands` and so on. After `reset` they are in `reset_infos`.

    Args:
        num_envs: The number of games, from 1 to 16,777,216.
        opponents: A policy or its name, or a list from which one is drawn for each seat and game.
        seat: The learner's seat. By default one is drawn for each game.
        threads: The most threads for the engine, from 1 to 256. No result depends on it.
        **settings: The other keywords of `GoFishEnv`, such as `players`, `observation`, `reward`
            and `on_illegal`. Only the opponents can be changed afterwards.

    Attributes:
        metadata: The render modes and the frame rate.

    Raises:
        Refusal: A keyword is unknown or out of range, or an opponent cannot play these rules.

    Examples:
        >>> from gofish_train import GoFishVecEnv
        >>> env = GoFishVecEnv(8, opponents="easy", players=3)
        >>> observations = env.reset()
        >>> observations, rewards, dones, infos = env.step(env.action_masks().argmax(axis=1))
        >>> observations.shape
        (8, 173)
    """

    def __init__(
        self,
        num_envs: int,
        opponents: Opponents = "hard",
        *,
        seat: int | None = None,
        threads: int = 1,
        **settings: Any,
    ) -> None:
        self._seat_batch = seat_batch = SingleSeatBatch(
            num_envs, opponents, seat, threads, load=load_pool, **settings
        )
        self._settings = seat_batch.settings
        actions: spaces.Space[Any] = spaces.Discrete(self.rules.num_actions)
        super().__init__(len(seat_batch.batch), self.encoding.space(), actions)
        self.metadata = dict(GoFishEnv.metadata)
        self._returns = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, np.int64)

    def reset(self) -> Array:
        """Deal every game, with any seed and options that were set, and return the observations."""
        decks, positions = (
            [each[name] for each in self._options if name in each] or None
            for name in ("deck", "game")
        )
        self._reset_options()  # first, lest a refused one block every later reset
        self._seat_batch.reset(self._seeds[0], decks, positions=positions)
        self._reset_seeds()
        self.reset_infos = self._extras(self._seat_batch.all) or self.reset_infos
        self._returns[:] = self._lengths[:] = 0
        return self._observe_all()

    def set_options(self, options: list[dict[str, Any]] | dict[str, Any] | None = None) -> None:
        """Give the next `reset` its decks, or the positions to go on from.

        Args:
            options: `{"deck": [...]}` or `{"game": game}` for all games, or a list with such a dict
                for each.

        Raises:
            Refusal: An option is unknown, or only some of the games have one.
        """
        each = options if isinstance(options, list) else [options] * self.num_envs
        each = [reset_options(one) for one in each]
        if len(each) != self.num_envs or len({("deck" in one, "game" in one) for one in each}) > 1:
            raise Refusal(
                f"give options for all {self.num_envs} games, and a deck or game for all or none."
            )
        super().set_options(each)

    def step_async(self, actions: Array) -> None:
        """Take the actions that `step_wait` will play.

        Args:
            actions: An integer for each game.
        """
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        """Play the actions, and return the observations, rewards, dones and infos."""
        rewards, terminated, truncated = self._seat_batch.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        done = terminated | truncated
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        ended = np.flatnonzero(done)
        if len(ended):
            shares, (last, _) = self._seat_batch.win_shares(ended), self._seat_batch.observe(ended)
            endings = zip(ended.tolist(), shares.tolist(), last, strict=True)
            for game, share, observation in endings:
                infos[game] = {
                    "terminal_observation": observation,
                    "TimeLimit.truncated": bool(truncated[game]),
                    "win_share": share,
                    "episode": {"r": float(self._returns[game]), "l": int(self._lengths[game])},
                }
            for game, extras in zip(ended.tolist(), self._extras(ended, "terminal_"), strict=False):
                infos[game] |= extras
            self._returns[ended] = self._lengths[ended] = 0
            self._seat_batch.deal(ended)
        for info, extras in zip(infos, self._extras(self._seat_batch.all), strict=False):
            info |= extras
        for game, action in self._seat_batch.replaced.items():
            infos[game]["replaced_by"] = action
        return self._observe_all(), rewards, done, infos

    def _extras(self, games: Array, prefix: str = "") -> list[dict[str, Any]]:
        """An info for each of `games`. There are none without `privileged` or `every_ask`."""
        extras: dict[str, Any] = self._seat_batch.secrets(games)
        if self._seat_batch.every_ask:
            extras["to_move"] = self._seat_batch.to_move[games].tolist()
        names = [prefix + name for name in extras]
        return [dict(zip(names, row, strict=True)) for row in zip(*extras.values(), strict=True)]

    def _observe_all(self) -> Array:
        if self.render_mode == "human":
            self.render()
        observations, self._masks = self._seat_batch.observe(self._seat_batch.all)
        return observations

    def get_images(self) -> list[Any]:
        """Return a frame for each game, in the form that `render_mode` says."""
        return self._seat_batch.render()

    def render(self, mode: str | None = None) -> Any:
        """Show the tables with all hands open.

        Args:
            mode: `None`, or the same as `render_mode`.

        Returns:
            One tiled picture under `"rgb_array"`, and a text for each game under `"ansi"`.
        """
        if self.render_mode == "rgb_array":
            return super().render(mode)
        frames = self._seat_batch.render()
        return frames if self.render_mode == "ansi" else None

    def close(self) -> None:
        """There is nothing to release."""

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """Read an attribute, which all games share.

        Args:
            attr_name: The attribute's name.
            indices: The games to report on. The default is all.

        Returns:
            The value, once for each game.
        """
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set an attribute for all games, such as `render_mode` or one of your subclass.

        Args:
            attr_name: The name of an attribute that exists.
            value: Its new value.
            indices: Must be `None`, since the games share their attributes.

        Raises:
            Refusal: The attribute is unknown, or is a setting such as `players`, which is fixed.
        """
        if indices is not None:
            raise Refusal("the games share their attributes: set one for all, without indices.")
        if not (attr_name.startswith("_") or attr_name in dir(self)):
            raise Refusal(f'"{attr_name}" is no attribute of these games, so it would do nothing.')
        setattr(self, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        """Call `action_masks` as `MaskablePPO` does, or `set_opponents` for all games.

        Args:
            method_name: `"action_masks"` or `"set_opponents"`.
            *args: The method's arguments.
            indices: The games to report on. The default is all.
            **kwargs: Likewise.

        Returns:
            A mask for each game, or else `None` for each.

        Raises:
            AttributeError: The method is another one.
        """
        if method_name == "set_opponents":
            if indices is not None:
                raise Refusal("the games share their opponents: set them without indices.")
            self.set_opponents(*args, **kwargs)
            return [None] * self.num_envs
        if method_name != "action_masks":
            raise AttributeError(
                f'the games of a batch have no method "{method_name}", only "action_masks" and '
                '"set_opponents".'
            )
        masks = self.action_masks()
        return list(masks if indices is None else masks[list(self._get_indices(indices))])

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """Return `False` for each game: no game of a batch has a Gymnasium wrapper.

        Args:
            wrapper_class: Any wrapper class.
            indices: The games to report on. The default is all.
        """
        return [False for _ in self._get_indices(indices)]
