"""Random play in JAX, with new deals as games end, and an observation and a mask each step."""

import time

import jax
import jax.numpy as jnp

STEPS_A_CALL = 16


def random_asks(key, masks):
    so_far = masks.cumsum(axis=1)
    return (so_far <= jax.random.uniform(key, (len(masks), 1)) * so_far[:, -1:]).sum(axis=1)


class RandomPlay:
    """A workload. `seconds` is how long it took to compile."""

    def __init__(self, init, step, size: int, with_spare=lambda state, key: state) -> None:
        def one_step(state, key):
            for_asks, for_deals = jax.random.split(key)
            actions = random_asks(for_asks, state.legal_action_mask)
            state = jax.vmap(step)(state, actions, jax.random.split(for_deals, size))
            # Read, or the compiler would work out only the last one.
            return state, jnp.sum(state.observation, dtype=jnp.float32)

        def play(state, key):
            key, for_spares, *keys = jax.random.split(key, STEPS_A_CALL + 2)
            state = jax.vmap(with_spare)(state, jax.random.split(for_spares, size))
            return *jax.lax.scan(one_step, state, jnp.stack(keys)), key

        self._size, self._key, start = size, jax.random.key(0), time.perf_counter()
        first = jax.jit(jax.vmap(lambda key: with_spare(init(key), key)))
        self._state = first(jax.random.split(self._key, size))
        self._play = jax.jit(play).lower(self._state, self._key).compile()
        self.seconds = time.perf_counter() - start

    def __call__(self) -> int:
        self._state, seen, self._key = self._play(self._state, self._key)
        seen.block_until_ready()
        return self._size * STEPS_A_CALL
