import jax
import pytest


@pytest.fixture(autouse=True)
def quick_compiles():
    """Each table is a program of its own, and plays for less time than it takes to compile."""
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)
