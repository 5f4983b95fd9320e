import importlib
import sys

import pytest

from gofish_env import Refusal
from gofish_train.sweep.plan import make_importable, own_sources


def test_only_the_users_modules_are_carried():
    importlib.import_module("own_training")
    sources = own_sources()
    assert b"class Net" in sources["own_training.py"]
    assert not any(path.startswith(("torch", "json", "gofish_")) for path in sources)


def test_carried_package_imports(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    make_importable({"carried/__init__.py": b"", "carried/part.py": b"x = 7"}, tmp_path)
    assert importlib.import_module("carried.part").x == 7
    del sys.modules["carried"], sys.modules["carried.part"]


def test_a_nodes_own_copy_must_not_differ(tmp_path):
    with pytest.raises(Refusal, match="differs"):
        make_importable({"own_training.py": b""}, tmp_path)
