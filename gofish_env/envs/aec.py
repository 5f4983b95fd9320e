"""The PettingZoo AEC environment."""

import dataclasses
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from gofish_env import rendering
from gofish_env.engine.loops import PLAYED_OUT
from gofish_env.envs.settings import Settings, ShowsSettings, reset_options, with_max_cycles
from gofish_env.events import seat_name
from gofish_env.game import ONLY, Game, check_positions, new_tally
from gofish_env.observations import Encoding, full_states, state_layout
from gofish_env.utils.arrays import Array, OwnsArrays
from gofish_env.utils.checks import IllegalAction, Refusal, one_of
from gofish_env.utils.seeding import check_seed, derive_rng

# The observation with its mask, or under mask="info" the observation alone.
Observation = Any


class PettingZooBase(ShowsSettings):
    """What the AEC and the Parallel environment offer alike."""

    observation_spaces: dict[str, spaces.Space[Any]]
    action_spaces: dict[str, spaces.Space[Any]]
    _seats: dict[str, int]

    def _live_game(self) -> Game:
        raise NotImplementedError

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """Return an agent's observation space.

        Args:
            agent: A name such as `"player_0"`.
        """
        self._seat_of(agent)
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """Return an agent's action space, `Discrete((players - 1) * ranks)`.

        Args:
            agent: A name such as `"player_0"`.
        """
        self._seat_of(agent)
        return self.action_spaces[agent]

    def _seat_of(self, agent: str) -> int:
        if agent not in self._seats:
            raise Refusal(f"no agent named {agent!r}. Agents: {', '.join(self._seats)}.")
        return self._seats[agent]

    @property
    def game(self) -> Game:
        """A copy of the game in play, with all its cards."""
        return self._live_game().copy()

    def state(self) -> Array:
        """Encode every hand and the public state, for a centralised critic.

        Returns:
            A float32 vector of `hands`, every field of `memory` but `hand`, and a one-hot `mover`.
                Its seats are numbered as at the table, and `state_layout` says where each field
                lies.
        """
        return full_states(self._live_game()._store)[0]

    def render(self) -> Any:
        """Show the table with all hands open, as `render_mode` says."""
        return rendering.render(self._live_game(), self.render_mode)


class GoFishAEC(PettingZooBase, AECEnv[str, Observation, int | None], OwnsArrays):
    """Go Fish as a PettingZoo AEC environment, with an agent in every seat.

    The agents are `player_0`, `player_1` and so on, and one step is one ask. It checks its own
    input, so it needs no wrappers. Each keyword reads back as an attribute, and only `render_mode`
    can be changed afterwards.

    Args:
        max_cycles: Sets `max_asks` to this many asks for each seat.
        mask: Where the action mask is. With `"observation"`, an observation is a dict of
            `observation` and `action_mask`. With `"info"` it is a plain vector, and the mask is
            `info["action_mask"]`.
        **settings: The keywords below, and any field of `Rules`, such as `players=3`.

    Keyword Args:
        preset (str): `"classic"` (the default), `"five_card"` or `"draw_five"`.
        rules (Rules): In place of a preset, a `Rules` or a dict of its fields.
        observation (str | Callable): `"hand"`, `"memory"` (the default), `"belief"`, `"history"`,
            `"since_last"`, a function from `Views` to `[view, size]`, or its `"module:function"`.
        history_length (int): The asks in a `history` or `since_last` observation, from 1 to 10,000.
            The default is 32.
        reward (str | Callable): `"win"` (the default), `"books"`, a function from a `Step` to
            `[game, seat]`, or its `"module:function"`.
        on_illegal (str): What an ask that the mask rules out does. It can `"lose"` the game (the
            default), `"raise"` `IllegalAction`, or be replaced by a `"random"` legal ask.
        render_mode (str | None): `"ansi"` returns text, `"human"` prints it at each step, and
            `"rgb_array"` returns a picture. All show every hand.

    Attributes:
        metadata: PettingZoo's description of the environment.
        possible_agents: The name of every seat.
        agents: The seats that have not yet taken their final step.
        action_spaces: Each agent's action space, by name.
        observation_spaces: Each agent's observation space, by name.
        state_space: The space of `state()`.
        state_layout: The `Field` of each part of `state()`, by name.

    Raises:
        Refusal: A keyword is unknown, or its value is out of range.

    Examples:
        >>> from gofish_env import gofish_v0
        >>> env = gofish_v0.env(players=3)
        >>> env.reset(seed=0)
        >>> for agent in env.agent_iter():
        ...     observation, reward, terminated, truncated, info = env.last()
        ...     over, mask = terminated or truncated, observation["action_mask"]
        ...     env.step(None if over else env.action_space(agent).sample(mask))
        >>> env.game.over
        True
    """

    metadata = {  # noqa: RUF012
        "name": "gofish_v0",
        "render_modes": rendering.RENDER_MODES,
        "render_fps": rendering.RENDER_FPS,
        "is_parallelizable": False,
    }

    def __init__(
        self, *, max_cycles: int | None = None, mask: str = "observation", **settings: Any
    ) -> None:
        super().__init__()
        if max_cycles is not None:
            settings = with_max_cycles(settings, max_cycles, per_seat=True)
        self._settings = Settings(**settings)
        self._settings.mask = one_of("place for the mask", mask, ("observation", "info"))
        self._settings.max_cycles = max_cycles
        self._mask_in_info = mask == "info"
        rules = self.rules
        self.possible_agents = [seat_name(seat) for seat in range(rules.players)]
        self.action_spaces = {
            agent: spaces.Discrete(rules.num_actions) for agent in self.possible_agents
        }
        self.observation_spaces = {agent: self._space() for agent in self.possible_agents}
        self.state_layout = state_layout(rules)
        self.state_space = spaces.Box(
            0.0, 1.0, (self.state_layout["mover"].slice.stop,), np.float32
        )
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self._reward = self._settings.reward.code
        self._tally = new_tally(rules)
        self._game: Game | None = None
        self._restart_streams(check_seed(None))
        self.agents: list[str] = []

    def _space(self) -> spaces.Space[Any]:
        if self._mask_in_info:
            return self.encoding.space()
        mask = spaces.Box(0, 1, (self.rules.num_actions,), np.int8)
        return spaces.Dict(observation=self.encoding.space(), action_mask=mask)

    def _live_game(self) -> Game:
        if self._game is None:
            raise RuntimeError("call reset() before using the environment.")
        return self._game

    def _set_max_asks(self, asks: int) -> None:
        """It changes no space. The game in play is dropped, so a reset must follow."""
        settings, old = self._settings, self.encoding
        settings.rules = dataclasses.replace(self.rules, max_asks=asks)
        settings.encoding = Encoding(settings.rules, old.observation, old.history_length)
        self._game = None

    def _restart_streams(self, seed: int) -> None:
        self._seed, self._episode = seed, 0
        self._stand_in_rng = derive_rng(seed, "illegal asks")

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Deal a new game.

        Args:
            seed: Decides this deal and all later ones. Without it, the sequence of deals goes on.
            options: `{"deck": [...]}` deals that deck: ranks, top card first. `{"game": game}`
                goes on from a copy of a `Game`.

        Raises:
            Refusal: An option is unknown, the deck is not whole or ends the game at the deal, or
                the game is over or has other rules.
        """
        options, game = reset_options(options), None
        if (deck := options.get("deck")) is not None and (game := Game(self.rules, deck=deck)).over:
            raise Refusal("with this deck the game is over before an agent can move.")
        if (position := options.get("game")) is not None:
            check_positions([position], self.rules)
            game = Game(self.rules)
            game._store.put(ONLY, [position._store])
        if seed is not None:
            self._restart_streams(check_seed(seed))
        if game is None:
            game = self._game or Game(self.rules)
            self._episode = game._deal_next(self._seed, until_live=True, episode=self._episode)
        self._game = game
        self._over = False
        self.agents = self.possible_agents.copy()
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        self.agent_selection = self.agents[game.mover]
        if self._mask_in_info:
            self._put_masks_in_infos(game)
        if self._settings.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> Observation:
        """Encode what one agent knows now.

        Args:
            agent: Any agent, whether or not it is to move.

        Returns:
            Its observation, in the form that `mask` chose. A waiting seat's mask is all zeros.
        """
        seat = self._seat_of(agent)
        observation, mask = self._live_game()._observe(self._settings.encoding, seat)
        if self._mask_in_info:
            return observation
        return {"observation": observation, "action_mask": mask}

    def _put_masks_in_infos(self, game: Game) -> None:
        masks = zip(self.agents, game._masks(), strict=True)
        self.infos = {agent: {"action_mask": mask} for agent, mask in masks}

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        """Yield the agent that is to step, until every agent has left.

        Args:
            max_iter: The most steps to yield.
        """
        self._live_game()
        return super().agent_iter(max_iter)

    def _require_agents(self) -> None:
        if not self.agents:
            self._live_game()
            raise RuntimeError("the game is over and every agent has left: call reset().")

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Report to the agent that is to step.

        Args:
            observe: With `False`, the observation is `None`.

        Returns:
            Its observation, its reward since it last acted, `terminated`, `truncated` and its info.
        """
        self._require_agents()
        return super().last(observe)

    def step(self, action: int | None) -> None:
        """Play the ask of the agent that is to move.

        Args:
            action: An integer in the action space, or `None` once the game is over.

        Raises:
            IllegalAction: The action is outside the space, or is illegal under
                `on_illegal="raise"`.
        """
        self._require_agents()
        if self._over:
            self._was_dead_step(action)
            return
        game = self._live_game()
        hands_before = None if self._settings.reward.function is None else game._store.hands(ONLY)
        mover = self._play(game, action)
        if hands_before is not None:
            self._pay_own_reward(game, hands_before)
        if self._mask_in_info:
            self._put_masks_in_infos(game)
        self._cumulative_rewards[self.agent_selection] = 0.0
        self.rewards = dict(zip(self.agents, self._tally[0].tolist(), strict=True))
        self._accumulate_rewards()
        self.agent_selection = self.agents[game.mover if mover < 0 else mover]
        if mover < 0:
            self._over = True
            self.terminations = dict.fromkeys(self.agents, game.terminated)
            self.truncations = dict.fromkeys(self.agents, game.truncated)
        if self._settings.render_mode == "human":
            self.render()

    def _pay_own_reward(self, game: Game, hands_before: Array) -> None:
        # If the function raises, the ask stands and is unpaid: only a reset can follow.
        agents, self.agents, self._game = self.agents, [], None
        self._tally[0] = self._settings.reward.pay(game._store, ONLY, hands_before)[0]
        self.agents, self._game = agents, game

    def _play(self, game: Game, action: Any) -> int:
        try:
            return game._step(action, self._reward, self._tally)
        except IllegalAction as error:
            if self._settings.on_illegal == "raise":
                raise
            reason = str(error)
        game._check_in_space(action)
        if self._settings.on_illegal == "random":
            stand_in = self._stand_in_rng.choice(game.legal_actions())
            return game._step(stand_in, self._reward, self._tally)
        holder = "info" if self._mask_in_info else "observation"
        remedy = f'Choose among the actions in {holder}["action_mask"], or set on_illegal="random".'
        self._settings.warn_of_forfeit(reason, remedy)
        game._forfeit(self._reward, self._tally[0])
        return PLAYED_OUT

    def close(self) -> None:
        """There is nothing to release."""
