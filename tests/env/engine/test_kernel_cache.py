"""The disk cache of compiled kernels is never stale, mixed up or in the way."""

import importlib
import subprocess
import sys
import tempfile

import numpy as np
import pytest
from numba.core.caching import IndexDataCacheFile

from gofish_env.engine import jit

SOURCES = {
    "constants": "import numpy as np\nPLAIN = 1\nDOTTED = 20\nLISTED = np.array([300])\n",
    "callee": "from gofish_env.engine.jit import kernel\n@kernel\ndef more():\n    return 4000\n",
    "caller": """
import callee, constants
from constants import LISTED, PLAIN
from gofish_env.engine.jit import kernel

@kernel
def total(values):
    return values[0] + PLAIN + constants.DOTTED + LISTED[0] + callee.more()
""",
}
WHOLE, REAL = np.zeros(1, np.int64), np.array([0.5])


@pytest.fixture
def start(user_folder, monkeypatch):
    """Imports the kernel afresh, as a new process would."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(jit._notice, "said", False)
    sys.path.append(str(user_folder))
    for name, source in SOURCES.items():
        (user_folder / f"{name}.py").write_text(source)

    def import_afresh():
        for name in SOURCES:
            sys.modules.pop(name, None)
        importlib.invalidate_caches()
        return importlib.import_module("caller").total

    return import_afresh


def test_second_start_compiles_nothing(start, capsys):
    assert start()(WHOLE) == 4321
    assert capsys.readouterr().err == "gofish: compiling the engine; later runs use the cache.\n"
    again = start()
    assert again(WHOLE) == 4321
    assert not again.stats.cache_misses


@pytest.mark.parametrize(
    ("module", "old", "new", "total"),
    [
        ("constants", "PLAIN = 1", "PLAIN = 9", 4329),
        ("constants", "20", "90", 4391),
        ("constants", "300", "900", 4921),
        ("callee", "4000", "9000", 9321),
    ],
)
def test_change_in_another_file_reaches_the_kernel(start, user_folder, module, old, new, total):
    assert start()(WHOLE) == 4321
    (user_folder / f"{module}.py").write_text(SOURCES[module].replace(old, new))
    assert start()(WHOLE) == total


def test_two_signatures_compiled_at_once_keep_their_own_files(start, monkeypatch):
    first, second = start(), start()
    save_index = IndexDataCacheFile._save_index

    def overtaken(file, overloads):
        """The other process saves between this one's reading of its index and its writing."""
        if "total" in file._index_name:
            monkeypatch.setattr(IndexDataCacheFile, "_save_index", save_index)
            second(REAL)
        save_index(file, overloads)

    monkeypatch.setattr(IndexDataCacheFile, "_save_index", overtaken)
    first(WHOLE)
    later = start()
    assert (later(WHOLE), later(REAL)) == (4321, 4321.5)
    assert not later.stats.cache_misses


def test_kernels_run_where_no_folder_is_writable_and_say_what_helps(start, monkeypatch, capsys):
    def read_only(*args, **kwargs):
        raise PermissionError

    monkeypatch.setattr(tempfile, "TemporaryFile", read_only)
    assert start()(WHOLE) == 4321
    assert "set NUMBA_CACHE_DIR" in capsys.readouterr().err


def test_kernel_whose_callee_has_moved_to_another_module_is_compiled_again(start, user_folder):
    (user_folder / "old_home.py").write_text(SOURCES["callee"])
    (user_folder / "callee.py").write_text("from old_home import more\n")
    script = "import caller, numpy as np; print(caller.total(np.zeros(1, np.int64)))"
    run = [sys.executable, "-B", "-c", script]
    assert subprocess.check_output(run, cwd=user_folder, text=True) == "4321\n"
    (user_folder / "old_home.py").replace(user_folder / "callee.py")
    assert subprocess.check_output(run, cwd=user_folder, text=True) == "4321\n"
