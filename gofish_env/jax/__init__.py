"""The game as pure JAX functions. It needs the `jax` extra."""

from gofish_env.jax.adapters import as_jaxmarl
from gofish_env.jax.env import GoFish, State
from gofish_env.jax.table import Table, View

__all__ = ["GoFish", "State", "Table", "View", "as_jaxmarl"]
