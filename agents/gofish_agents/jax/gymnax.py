"""One seat in the interface of gymnax."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
from jax import Array

from gofish_agents.jax.single_seat import SeatState, SingleSeat
from gofish_env.jax.adapters import spaces_of
from gofish_env.utils.checks import Refusal, whole_number


def as_gymnax(env: SingleSeat, values: int = 6, masked: Any = None) -> Any:
    """Give a single seat the interface of gymnax's `Environment`, whose `step` resets by itself.

    Its state is a `SeatState`. `info` has `action_mask`, `final_observation`, `terminated`,
    `truncated`, `to_move`, `win_share` and `replaced_by`.

    Args:
        env: The environment, such as `make` gives.
        values: How many values `step` returns: 6 as since gymnax 1.0, or 5 with a single `done`.
        masked: A class such as POBAX's `Observation`. An observation is then `masked(obs, mask)`.

    Returns:
        The environment. It takes only its `default_params`, or None.

    Raises:
        Refusal: If `env` is no `SingleSeat`, or `values` is another number.

    Examples:
        >>> from gofish_agents.jax import as_gymnax, make
        >>> as_gymnax(make("GoFishMemoryEasy-v1")).action_space().n
        26
    """
    if not isinstance(env, SingleSeat):
        raise Refusal(f"env must be a gofish_agents.jax.SingleSeat, not {env!r}.")
    return _Gymnax(env, whole_number("values", values, 5, 6), masked)


@jax.tree_util.register_static
@dataclass(frozen=True)
class _Params:
    max_steps_in_episode: int


class _Gymnax:
    def __init__(self, env: SingleSeat, values: int, masked: Any) -> None:
        self._env, self._values, self._masked = env, values, masked
        self.name, self.num_actions = "go_fish", env.num_actions
        self.default_params = _Params(env.series * (env.rules.max_asks + 1))

    def action_space(self, params: Any = None) -> Any:
        return spaces_of("gymnax").Discrete(self.num_actions)

    def observation_space(self, params: Any = None) -> Any:
        spaces, sizes = spaces_of("gymnax"), (self._env.encoding.size, self.num_actions)
        seen, mask = (spaces.Box(0.0, 1.0, (size,)) for size in sizes)
        return spaces.Dict({"obs": seen, "action_mask": mask}) if self._masked else seen

    def get_obs(self, state: SeatState, params: Any = None, key: Any = None) -> Any:
        if params not in (None, self.default_params):
            raise Refusal("this environment has no parameters: limit a game by Rules(max_asks=).")
        seen, mask = state.observation, state.legal_action_mask.astype("float32")
        return self._masked(seen, mask) if self._masked else seen

    @partial(jax.jit, static_argnums=0)
    def reset(self, key: Array, params: Any = None) -> tuple[Any, SeatState]:
        return self.get_obs(state := self._env.init(key), params), state

    @partial(jax.jit, static_argnums=0)
    def step(self, key: Array, state: SeatState, action: Array, params: Any = None) -> Any:
        state = self._env.step_and_reset(state, action, key)
        final = state._replace(observation=self._env.final_observation(state))
        names = "terminated", "truncated", "to_move", "win_share", "replaced_by"
        info = {name: getattr(state, name) for name in names}
        info |= {"action_mask": state.legal_action_mask, "final_observation": self.get_obs(final)}
        ends = state.terminated, state.truncated
        flags = ends if self._values == 6 else [ends[0] | ends[1]]
        return self.get_obs(state, params), state, state.reward, *flags, info
