"""The native Gymnasium vector environment."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from gofish_env.envs.settings import reset_options
from gofish_env.envs.single_agent import GoFishEnv
from gofish_env.envs.single_seat_base import GymnasiumBase
from gofish_env.envs.single_seat_batch import SingleSeatBatch
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import Refusal
from gofish_env.utils.seeding import check_seed, derive_seed

Info = dict[str, Any]


class GoFishVectorEnv(GymnasiumBase, VectorEnv[Array, Array, Array]):
    """Many games of `GoFishEnv` as one Gymnasium vector environment.

    `gymnasium.make_vec("gofish_env:GoFish-v0", num_envs)` makes one, and also takes opponents by
    name. The games share their random streams, so a seed repeats a run only with the same
    `num_envs`.

    Args:
        num_envs: The number of games, from 1 to 16,777,216.
        opponents: A `Policy`, or a list from which one is drawn for each seat and game.
        seat: Your seat. By default one is drawn for each game.
        threads: The most threads for the engine, from 1 to 256. No result depends on it.
        autoreset_mode: A `gymnasium.vector.AutoresetMode`. With `NEXT_STEP`, an ended game ignores
            its next action and is dealt anew. With `SAME_STEP` it is dealt at once, and its end is
            in `info["final_obs"]` and `info["final_info"]`. With `DISABLED` you reset it yourself.
        **settings: The other keywords of `GoFishEnv`, such as `players`, `observation`, `reward`
            and `max_episode_steps`.

    Attributes:
        metadata: Gymnasium's description of the environment, with the autoreset mode.
        single_observation_space: The observation space of one game.
        single_action_space: The action space of one game.
        observation_space: That of all games together.
        action_space: That of all games together.

    Raises:
        Refusal: A keyword is unknown or out of range, or an opponent cannot play these rules.

    Examples:
        >>> import gymnasium
        >>> envs = gymnasium.make_vec("gofish_env:GoFish-v0", 64, opponents="medium")
        >>> observations, info = envs.reset(seed=0)
        >>> actions = info["action_mask"].argmax(axis=1)
        >>> observations, rewards, terminated, truncated, info = envs.step(actions)
        >>> observations.shape
        (64, 120)
    """

    metadata = GoFishEnv.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int,
        opponents: Any,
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
        """Deal games anew, and play each up to your first move.

        Args:
            seed: One seed, or a list with one for each game, which is hashed into one. It restarts
                the random streams of all games, also beside a `reset_mask`.
            options: `"reset_mask"` is a bool for each game, and deals only those that it marks.
                `"deck"` is one deck for all games, or one for each. So is `"game"`, with a `Game`
                to go on from in place of a deck.

        Returns:
            The observations, and an info with `action_mask` and `seat`, a row for each game.

        Raises:
            Refusal: An option is unknown or malformed, or a `Game` is over or has other rules.
        """
        options = reset_options(options, "reset_mask")
        games = self._marked(options["reset_mask"]) if "reset_mask" in options else None
        one_seed = self._one_seed(seed)
        start = self._seed_to_start_from(one_seed)
        self._seat_batch.reset(start, options.get("deck"), games, options.get("game"))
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
        """Play your ask in every game, and the opponents' asks up to your next move.

        Args:
            actions: An integer for each game.

        Returns:
            The observations, rewards, `terminated`, `truncated` and the info. When games end, the
                info has their `win_share`. `replaced_by` is as in `GoFishEnv.step`.

        Raises:
            IllegalAction: An action is outside the space, or is illegal under `on_illegal="raise"`.
            RuntimeError: A game is over and autoreset is disabled.
        """
        seat_batch = self._seat_batch
        seat_batch.require_started()
        ended_before = seat_batch.over.nonzero()[0]
        if len(ended_before) and self._autoreset_mode == AutoresetMode.DISABLED:
            raise RuntimeError(
                f"game {ended_before[0]} is over, and autoreset is disabled: "
                'call reset(options={"reset_mask": terminated | truncated}) first.'
            )
        rewards, terminated, truncated = seat_batch.step(actions)
        endings = self._describe_endings(terminated | truncated)
        if replaced := seat_batch.replaced:
            present = np.bincount(list(replaced), minlength=self.num_envs) > 0
            endings |= _spread({"replaced_by": np.array(list(replaced.values()))}, present)
        seat_batch.deal(seat_batch.over.nonzero()[0] if self._same_step else ended_before)
        observations, info = self._observe()
        return observations, rewards, terminated, truncated, info | endings

    def _describe_endings(self, ended: Array) -> Info:
        games = ended.nonzero()[0]
        if len(games) == 0:
            return {}
        rows = {"win_share": self._seat_batch.win_shares(games)}
        if not self._same_step:
            return _spread(rows, ended)
        observations, info = self._observe_games(games)
        final = np.full(self.num_envs, None, object)
        for game, observation in zip(games, observations, strict=True):
            final[game] = observation
        final_info = _spread(rows | info, ended)
        return _with_presence({"final_obs": final, "final_info": final_info}, ended)

    def _observe(self) -> tuple[Array, Info]:
        if self._settings.render_mode == "human":
            self.render()
        observations, info = self._observe_games(self._seat_batch.all)
        self._masks = info["action_mask"].copy()
        return observations, _with_presence(info, np.ones(self.num_envs, np.bool_))

    def _observe_games(self, games: Array) -> tuple[Array, Info]:
        observations, masks = self._seat_batch.observe(games)
        info = {"action_mask": masks, "seat": self._seat_batch.seats.take(games)}
        if self._seat_batch.every_ask:
            info["to_move"] = self._seat_batch.to_move.take(games)
        return observations, info | self._seat_batch.secrets(games)

    def render(self) -> tuple[Any, ...] | None:
        """Show each table with all hands open, as `render_mode` says."""
        return tuple(self._seat_batch.render()) or None


def _with_presence(info: Info, present: Array) -> Info:
    """Gymnasium pairs each key with a "_key" that says which games have it."""
    return info | {f"_{key}": present.copy() for key in info}


def _spread(info: Info, present: Array) -> Info:
    """An info with rows for the games that are `present`, filled with zeros for the others."""
    spread = {key: np.zeros((len(present), *x.shape[1:]), x.dtype) for key, x in info.items()}
    for key, rows in info.items():
        spread[key][present] = rows
    return _with_presence(spread, present)
