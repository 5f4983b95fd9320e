import gc
import os
import runpy
import signal
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

# The tests run side by side, where torch's idle threads would only spin in each other's way.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# JAX spends its time here compiling, which XLA's older emitters do in about half the time.
os.environ.setdefault(
    "XLA_FLAGS", "--xla_cpu_use_fusion_emitters=false --xla_cpu_parallel_codegen_split_count=1"
)
# A background job inherits a deafness to Ctrl-C, and a test that presses it would wait for ever.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    gc.freeze()  # what is imported by now stays, and need not be searched for garbage


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """The second of two workers starts in the middle. It gets the JAX tests there, and first those
    that need no kernel, or in a new checkout both would compile the same kernels at once."""
    of_jax = [item for item in items if "jax" in item.nodeid]
    middle = len(items) // 2
    items[:] = [item for item in items if "jax" not in item.nodeid]
    items[middle:middle] = sorted(of_jax, key=lambda item: "jax_engine" in item.nodeid)


class Finished(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def gofish(monkeypatch, capsys):
    """Runs the command in this process. An exception that would be a traceback fails the test."""
    from gofish_app.cli import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["gofish", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Finished(stopped.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture
def user_folder(tmp_path, monkeypatch):
    """An empty working folder. What is imported from it is forgotten after the test."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    yield tmp_path
    for module in tmp_path.glob("*.py"):
        sys.modules.pop(module.stem, None)


@pytest.fixture
def run_example(monkeypatch, capsys, user_folder):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(Path(__file__).parents[1] / "examples" / name), run_name="__main__")
        return capsys.readouterr().out

    return run


@pytest.fixture
def quick_jax_examples(request):
    """An example plays for less time than it takes to optimise."""
    if "jax" not in request.node.name:
        yield
        return
    import jax

    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


@pytest.fixture
def no_pictures(monkeypatch):
    """Drawing takes most of the time of a tiny run or sweep."""
    monkeypatch.setattr("gofish_train.training.draw_curve", lambda *_: b"")
    monkeypatch.setattr("gofish_train.sweep.running.draw_comparison", lambda _: b"")
