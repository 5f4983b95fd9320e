import pytest

from gofish_train.training import torch_threads


@pytest.fixture(autouse=True)
def one_torch_thread():
    """On a busy machine, torch's threads make these tiny networks many times slower."""
    with torch_threads(1):
        yield
