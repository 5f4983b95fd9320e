"""The PettingZoo Parallel environment, for tools that take nothing else."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pettingzoo import ParallelEnv

from gofish_env.envs.aec import GoFishAEC, Observation, PettingZooBase
from gofish_env.envs.settings import with_max_cycles
from gofish_env.game import Game
from gofish_env.rules import MAX_ASKS
from gofish_env.utils.checks import Refusal, whole_number

Value = TypeVar("Value")
ByAgent = dict[str, Value]
Info = dict[str, Any]

WAIT = 0


class GoFishParallel(PettingZooBase, ParallelEnv[str, Observation, int]):
    """Go Fish as a PettingZoo Parallel environment, for tools that take nothing else.

    One step is one ask, by the agent whose `info["to_move"]` is true. What the others send is
    ignored. Their masks allow action 0 alone, so a masked softmax is defined there and has no
    gradient.

    Args:
        max_cycles: Truncates a game after this many steps.
        **settings: The other keywords of `gofish_v0.env`, such as `players`, `observation`,
            `reward` and `mask`.

    Attributes:
        metadata: PettingZoo's description of the environment.
        possible_agents: The name of every seat.
        agents: Every seat while a game is in play, and none otherwise.
        action_spaces: Each agent's action space, by name.
        observation_spaces: Each agent's observation space, by name.

    Raises:
        Refusal: A keyword is unknown, or its value is out of range.

    Examples:
        >>> from gofish_env import gofish_v0
        >>> env = gofish_v0.parallel_env(players=3)
        >>> observations, infos = env.reset(seed=0)
        >>> while env.agents:
        ...     masks = {agent: seen["action_mask"] for agent, seen in observations.items()}
        ...     actions = {agent: env.action_space(agent).sample(masks[agent]) for agent in masks}
        ...     observations, rewards, terminations, truncations, infos = env.step(actions)
        >>> env.game.over
        True
    """

    metadata = {key: GoFishAEC.metadata[key] for key in ("name", "render_modes", "render_fps")}  # noqa: RUF012

    def __init__(self, *, max_cycles: int | None = None, **settings: Any) -> None:
        if max_cycles is not None:
            settings = with_max_cycles(settings, max_cycles, per_seat=False)
        self._turns = turns = GoFishAEC(**settings)
        self._settings, self._seats = turns._settings, turns._seats
        self._settings.max_cycles = max_cycles
        self.state_space, self.state_layout = turns.state_space, turns.state_layout
        self.observation_spaces = turns.observation_spaces
        self.action_spaces = turns.action_spaces
        self.possible_agents = turns.possible_agents.copy()
        self.agents: list[str] = []

    @property
    def max_cycles(self) -> int | None:
        """The steps after which a game is truncated. A new value holds from the next `reset`."""
        return self._settings.max_cycles

    @max_cycles.setter
    def max_cycles(self, steps: int) -> None:  # PettingZoo's own test assigns it
        self._settings.max_cycles = whole_number("max_cycles", steps, 1, MAX_ASKS)

    def _live_game(self) -> Game:
        return self._turns._live_game()

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent[Observation], ByAgent[Info]]:
        """Deal a new game.

        Args:
            seed: Decides this deal and all later ones. Without it, the sequence of deals goes on.
            options: `{"deck": [...]}` deals that deck: ranks, top card first. `{"game": game}`
                goes on from a copy of a `Game`.

        Returns:
            The observations and the infos, each a dict by agent.

        Raises:
            Refusal: An option is unknown, the deck is not whole or ends the game at the deal, or
                the game is over or has other rules.
        """
        if self.max_cycles is not None and self.max_cycles != self.rules.max_asks:
            self.agents = []
            self._turns._set_max_asks(self.max_cycles)
        self._turns.reset(seed, options)
        self.agents = self.possible_agents.copy()
        return self._observe()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[ByAgent[Observation], ByAgent[float], ByAgent[bool], ByAgent[bool], ByAgent[Info]]:
        """Play the ask of the agent that is to move.

        Args:
            actions: An action by agent. Only the mover's is read.

        Returns:
            The observations, rewards, terminations, truncations and infos, each a dict by agent.

        Raises:
            Refusal: The mover has no action.
            IllegalAction: Its action is outside the space, or is illegal under
                `on_illegal="raise"`.
        """
        turns = self._turns
        if not self.agents:
            raise RuntimeError("no game is in play: call reset().")
        mover = turns.agent_selection
        if not isinstance(actions, Mapping) or mover not in actions:
            raise Refusal(
                f'{mover} is to move, so actions must be a dict with the key "{mover}", '
                f"not {actions!r}."
            )
        turns.step(actions[mover])
        if turns.terminations[mover] or turns.truncations[mover]:
            self.agents = []
        observations, infos = self._observe()
        terminations, truncations = dict(turns.terminations), dict(turns.truncations)
        return observations, dict(turns.rewards), terminations, truncations, infos

    def _observe(self) -> tuple[ByAgent[Observation], ByAgent[Info]]:
        mover = self._turns.agent_selection if self.agents else None
        observations = {agent: self._turns.observe(agent) for agent in self.possible_agents}
        infos: ByAgent[Info] = {
            agent: self._turns.infos[agent] | {"to_move": agent == mover} for agent in observations
        }
        for agent, holder in (infos if self._turns._mask_in_info else observations).items():
            if agent != mover:
                holder["action_mask"][WAIT] = 1
        return observations, infos
