"""The Gymnasium environment: one seat against opponents."""

from typing import Any

import gymnasium
from gymnasium import spaces

from gofish_env import rendering
from gofish_env.envs.settings import reset_options
from gofish_env.envs.single_seat_base import GymnasiumBase
from gofish_env.envs.single_seat_game import SingleSeatGame
from gofish_env.utils.arrays import Array
from gofish_env.utils.checks import IllegalAction, whole_number


class GoFishEnv(GymnasiumBase, gymnasium.Env[Array, Any]):
    """Go Fish as a Gymnasium environment: you play one seat against opponents.

    One step is your ask and every reply up to your next move. A game that ends before your first
    move takes one step too, which ignores its action; your view of it is `over`.
    `gymnasium.make("gofish_env:GoFish-v0")` makes one, and also takes opponents by name, with
    `"hard"` as the default. `GoFishUnmasked-v0` is the same with `on_illegal="random"`. Each
    keyword reads back as an attribute. Only `render_mode` and the opponents can be changed.

    Args:
        opponents: A `Policy`, or a list from which one is drawn for each seat and game.
        seat: Your seat. By default one is drawn for each game.
        **settings: The keywords below, and any field of `Rules`, such as `players=3`.

    Keyword Args:
        preset (str): `"classic"` (the default), `"five_card"` or `"draw_five"`.
        rules (Rules): In place of a preset, a `Rules` or a dict of its fields.
        observation (str | Callable): `"memory"` by default. See `Encoding` for the choices.
        history_length (int): The asks in a `history` or `since_last` observation, 32 by default.
        reward (str | Callable): `"win"` (the default), `"books"`, or a function of a `Step`.
        on_illegal (str): `"lose"` (the default), `"raise"` or `"random"`, as in `gofish_v0.env`.
        render_mode (str | None): `"ansi"`, `"human"` or `"rgb_array"`. All show every hand.
        keep_log (bool): Whether `views()` carries the asks so far. `False` saves about 1.4 KB a
            game and some time.
        max_episode_steps (int): Truncates a game after this many steps of yours.
        series (int): The games in an episode, 1 by default and up to 1,000. In a longer one, a
            single opponent is drawn for all the other seats and games. Each game pays its reward,
            and `win_share` is their mean.
        every_ask (bool): Whether a step is one ask by anyone, which the observation then shows.
            `info["to_move"]` says whether the next action is played. If not, the mask allows only
            action 0. A series shows the end of each game before the next deal.
        privileged (bool): Whether each info also has what only training may see: `hands`, as
            `[seat, rank]` from you round the table, and the names of the `opponents` in that order.
        load (Callable): Turns `opponents`, here and in `set_opponents`, into a list of policies.
            The registered ids pass one that knows names.

    Attributes:
        metadata: Gymnasium's description of the environment.
        observation_space: A float32 `Box` of shape `(encoding.size,)`.
        action_space: `Discrete((players - 1) * ranks)`.

    Raises:
        Refusal: A keyword is unknown or out of range, or an opponent cannot play these rules.

    Examples:
        >>> import gymnasium
        >>> env = gymnasium.make("gofish_env:GoFish-v0", players=3, opponents="easy")
        >>> observation, info = env.reset(seed=0)
        >>> action = env.action_space.sample(info["action_mask"])
        >>> observation, reward, terminated, truncated, info = env.step(action)
        >>> observation.shape, sorted(info)
        ((173,), ['action_mask', 'seat'])
    """

    metadata = {"render_modes": rendering.RENDER_MODES, "render_fps": rendering.RENDER_FPS}  # noqa: RUF012
    _seat_batch: SingleSeatGame

    def __init__(self, opponents: Any, *, seat: int | None = None, **settings: Any) -> None:
        self._seat_batch = SingleSeatGame(opponents, seat, **settings)
        self._settings = self._seat_batch.settings
        self.observation_space = self.encoding.space()
        self.action_space = spaces.Discrete(self.rules.num_actions)
        self._last_action = self.rules.num_actions - 1

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        """Deal a new game, and play it up to your first move.

        Args:
            seed: Decides the deals, your seats and the opponents' choices from here on.
            options: `{"deck": [...]}` deals that deck: ranks, top card first. `{"game": game}`
                goes on from a copy of a `Game`, with you as its mover unless `seat` is fixed.

        Returns:
            Your observation, and an info with `action_mask` and `seat`.

        Raises:
            Refusal: An option is unknown, or a `Game` is over or has other rules.
        """
        options = reset_options(options)
        deck, position = options.get("deck"), options.get("game")
        start = self._seed_to_start_from(seed)
        if start is None and deck is None and position is None:
            self._seat_batch.deal_next()
        else:
            self._seat_batch.reset(start, deck, positions=position)
        self._note_reset(seed)
        return self._observe()

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        """Play your ask, and the opponents' asks up to your next move.

        Args:
            action: An `int`, a NumPy integer or a 0-d array in the action space.

        Returns:
            The observation, the reward, `terminated`, `truncated` and the info. The reward includes
                what you earned on the opponents' moves. The last info of a game also has
                `win_share`. If a random ask replaced an illegal one, `replaced_by` is that action.

        Raises:
            IllegalAction: The action is outside the space, or is illegal under
                `on_illegal="raise"`.
            RuntimeError: The game is over or an opponent has raised an error, so it needs a reset.
        """
        self._require_live()
        action = whole_number("an action", action, 0, self._last_action, IllegalAction)
        return self._report(*self._seat_batch.step_one(action))

    def _require_live(self) -> None:
        self._seat_batch.require_started()
        if self._seat_batch.over.item():
            raise RuntimeError("the game is over: call reset().")

    def _report(
        self, reward: float, terminated: bool, truncated: bool
    ) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        observation, info = self._observe()
        if self._seat_batch.replaced:
            info["replaced_by"] = self._seat_batch.replaced[0]
        if terminated or truncated:
            info["win_share"] = float(self._seat_batch.win_shares(self._seat_batch.all)[0])
        return observation, reward, terminated, truncated, info

    def _observe(self) -> tuple[Array, dict[str, Any]]:
        if self._settings.render_mode == "human":
            self.render()
        seat_batch = self._seat_batch
        observation, mask = seat_batch.observe_one()
        self._masks = mask.copy()
        info = {"action_mask": mask, "seat": seat_batch.seats.item()}
        if seat_batch.every_ask:
            info["to_move"] = seat_batch.to_move.item()
        if seat_batch.privileged:
            info |= {name: rows[0] for name, rows in seat_batch.secrets(seat_batch.all).items()}
        return observation, info

    def render(self) -> Any:
        """Show the table with all hands open, as `render_mode` says."""
        frames = self._seat_batch.render()
        return frames[0] if frames else None
