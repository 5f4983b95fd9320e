"""The bots, `master` and the single-seat environment in JAX. They need the `jax` extra."""

from gofish_agents.jax.gymnax import as_gymnax
from gofish_agents.jax.policies import policy
from gofish_agents.jax.single_seat import SeatState, SingleSeat, make

__all__ = ["SeatState", "SingleSeat", "as_gymnax", "make", "policy"]
