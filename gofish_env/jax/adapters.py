"""The game in the interface of JaxMARL, and spaces for that and gymnax. Neither is imported."""

import sys
from functools import partial
from types import SimpleNamespace
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from gofish_env.jax import play
from gofish_env.jax.arrays import draw, select, usual_promotion
from gofish_env.jax.env import GoFish, State
from gofish_env.jax.table import seat_mask
from gofish_env.utils.checks import Refusal, one_of


def as_jaxmarl(env: GoFish, on_illegal: str = "random") -> Any:
    """Give a game the interface of JaxMARL's `MultiAgentEnv`, with an agent for each seat.

    Every agent acts at each step, and only the mover's action is played. The others' masks allow
    only action 0. `info["replaced_by"]` is `[seat]`: the ask that replaced an illegal one, or -1.

    Args:
        env: The game. Recurrent agents need `every_ask=True`, to see what was asked.
        on_illegal: `"random"` replaces an illegal ask, since some trainers do not mask. With
            `"lose"` it forfeits.

    Returns:
        The environment. `get_avail_actions` and `get_legal_moves` both give its masks.

    Raises:
        Refusal: If `env` is no `GoFish`, or `on_illegal` is unknown.

    Examples:
        >>> from gofish_env.jax import GoFish, as_jaxmarl
        >>> as_jaxmarl(GoFish()).agents
        ['agent_0', 'agent_1']
    """
    if not isinstance(env, GoFish):
        raise Refusal(f"env must be a gofish_env.jax.GoFish, not {env!r}.")
    return _MultiAgent(env, one_of("on_illegal choice in JAX", on_illegal, ("lose", "random")))


class _Shape(tuple[int]):
    """JaxMARL's Hanabi trainers take a shape for a number, and its others for a tuple."""

    def __index__(self) -> int:
        return self[0]


class _MultiAgent:
    def __init__(self, env: GoFish, on_illegal: str) -> None:
        self._env, self._replaces, self.name = env, on_illegal == "random", env.id
        self.num_agents = env.num_players
        self.agents = [f"agent_{seat}" for seat in range(env.num_players)]

    def observation_space(self, agent: str | None = None) -> Any:
        return spaces_of("jaxmarl").Box(0.0, 1.0, _Shape(self._env.observation_shape))

    def action_space(self, agent: str | None = None) -> Any:
        return spaces_of("jaxmarl").Discrete(self._env.num_actions)

    observation_spaces = property(lambda self: dict.fromkeys(self.agents, self.observation_space()))
    action_spaces = property(lambda self: dict.fromkeys(self.agents, self.action_space()))

    @partial(jax.jit, static_argnums=0)
    def reset(self, key: Array) -> tuple[Any, State]:
        return self.get_obs(state := self._env.init(key)), state

    @partial(jax.jit, static_argnums=0)
    @usual_promotion()
    def step_env(self, key: Array, state: State, actions: dict[str, Any]) -> tuple[Any, ...]:
        is_mover = jnp.arange(self.num_agents) == state.current_player
        action = (jnp.stack([jnp.squeeze(actions[each]) for each in self.agents]) * is_mover).sum()
        is_replaced = self._replaces & ~play.is_legal(self._env.rules, state.game, action)
        drawn = draw(0, state.legal_action_mask, jax.random.uniform(key))
        state = self._env.step(state, jnp.where(is_replaced, drawn, action))
        dones = dict.fromkeys([*self.agents, "__all__"], state.terminated | state.truncated)
        info = {"replaced_by": jnp.where(is_replaced & is_mover, drawn, -1)}
        return self.get_obs(state), state, self._by_agent(state.rewards), dones, info

    @partial(jax.jit, static_argnums=0)
    def step(self, key: Array, state: State, actions: Any, reset_state: Any = None) -> Any:
        for_ask, for_deal = jax.random.split(key)
        _, old, rewards, dones, info = self.step_env(for_ask, state, actions)
        new = (reset_state or self._env.init(for_deal))._replace(last_game=old.game)
        state = select(dones["__all__"], new, old)
        return self.get_obs(state), state, rewards, dones, info

    def get_obs(self, state: State) -> dict[str, Array]:
        return self._by_agent(self._env.observe(state, seat) for seat in range(self.num_agents))

    @usual_promotion()
    def get_avail_actions(self, state: State) -> dict[str, Array]:
        views = (self._env.view(state, seat) for seat in range(self.num_agents))
        return self._by_agent(seat_mask(self._env.rules, view) for view in views)

    get_legal_moves = get_avail_actions

    def _by_agent(self, by_seat: Any) -> dict[str, Array]:
        return dict(zip(self.agents, by_seat, strict=True))


def spaces_of(library: str) -> Any:
    """Its own classes if the program has imported it, since its wrappers check a space's type."""
    return sys.modules.get(f"{library}.environments.spaces", _STAND_INS)


def _discrete(n: int) -> Any:
    return SimpleNamespace(n=n, shape=(), sample=lambda key: jax.random.randint(key, (), 0, n))


_STAND_INS = SimpleNamespace(
    Discrete=_discrete,
    Box=lambda low, high, shape: SimpleNamespace(low=low, high=high, shape=shape, dtype="float32"),
    Dict=lambda spaces: SimpleNamespace(spaces=spaces),
)
