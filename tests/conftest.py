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
# A background job inherits a deafness to Ctrl-C, and a test that presses it would wait for ever.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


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
def no_pictures(monkeypatch):
    """Drawing takes most of the time of a tiny run or sweep."""
    monkeypatch.setattr("gofish_train.training.draw_curve", lambda *_: b"")
    monkeypatch.setattr("gofish_train.sweep.running.draw_comparison", lambda _: b"")
