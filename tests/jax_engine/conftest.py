import os

import jax
import pytest

# XLA's older code generator compiles in half the time. tests/integrations runs its default one.
os.environ.setdefault("XLA_FLAGS", "--xla_cpu_use_fusion_emitters=false")
jax.config.update("jax_num_cpu_devices", 2)  # for the tests of sharding


@pytest.fixture(autouse=True)
def quick_compiles():
    """Each table is a program of its own, and plays for less time than it takes to compile."""
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


@pytest.fixture
def strict():
    with jax.numpy_dtype_promotion("strict"), jax.numpy_rank_promotion("raise"):
        yield
