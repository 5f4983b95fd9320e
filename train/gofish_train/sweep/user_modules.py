"""Carries the user's own modules to a machine that lacks them."""

import importlib
import os
import site
import sys
import sysconfig
from pathlib import Path

from gofish_env.utils.checks import Refusal
from gofish_env.utils.files import write_atomically
from gofish_train.sweep.plan import Files

# Every node has these; and what a script defines travels inside the job's pickle.
_NOT_CARRIED = (
    *("gofish_env", "gofish_agents", "gofish_train", "gofish_app"),
    *("__main__", "__mp_main__"),
)


def own_sources() -> Files:
    """The Python files that this process has imported from outside the installed packages."""
    installed = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    folders = tuple(f"{Path(each)}{os.sep}" for each in installed)
    sources = {}
    for name, module in list(sys.modules.items()):
        # Not getattr, which would make a lazy module import.
        file = Path(getattr(module, "__dict__", {}).get("__file__") or "")
        if name.partition(".")[0] in _NOT_CARRIED or str(file).startswith(folders):
            continue
        ending = "/__init__.py" if file.name == "__init__.py" else ".py"
        path = name.replace(".", "/") + ending
        if file.as_posix().endswith(f"/{path}") and file.is_file():
            sources[path] = file.read_bytes()
    return sources


def make_importable(sources: Files, folder: Path) -> None:
    """A module that this machine has itself comes first, since it may need the files beside it."""
    for path, content in sources.items():
        copies = (Path(entry, path) for entry in sys.path)
        copy = next(filter(Path.is_file, copies), None)
        if copy is not None and copy.read_bytes() != content:
            raise Refusal(
                f"a node has {copy}, which differs from the sweep's {path}: update it or delete it."
            )
        write_atomically(folder / path, content)
    sys.path.append(str(folder))
    importlib.invalidate_caches()
