"""The wheel, as a user gets it: away from the checkout, beside files with common names."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder

from playing import ROOT

PACKAGES = {"gofish_env", "gofish_agents", "gofish_train", "gofish_app"}
NETWORKS = ("experts/draw_five_4p.onnx", "master-v1.npz", "values-v1.npz", "critic-v1.npz")
NETWORKS += ("pupil-v1.npz",)
WITHOUT_TORCH = """
import sys
sys.modules["torch"] = sys.modules["jax"] = None
import gofish_agents, gofish_env
from gofish_app.cli import main
assert all(sys.argv[1] in package.__file__ for package in (gofish_agents, gofish_env))
sys.argv[1:] = ["eval", "master", "--against", "expert", "--adjust", "--games", "4", "--json"]
main()
"""


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = str(tmp_path_factory.mktemp("dist"))
    return zipfile.ZipFile(
        next(WheelBuilder(str(ROOT)).build(directory=folder, versions=["standard"]))
    )


def test_wheel_claims_only_its_own_names_and_carries_its_data(wheel):
    names = set(wheel.namelist())
    assert {name.split("/")[0] for name in names if "dist-info" not in name} == PACKAGES
    assert {f"{package}/py.typed" for package in PACKAGES} <= names
    assert {
        *(f"gofish_agents/neural/{name}" for name in NETWORKS),
        "gofish_app/web/static/play.html",
    } <= names
    assert Path(wheel.filename).stat().st_size < 3e6


@pytest.mark.slow
def test_wheel_scores_its_networks_without_torch_beside_a_users_own_modules(wheel, tmp_path):
    wheel.extractall(tmp_path / "site")
    # Kernels that other tests have compiled need not be compiled again.
    for root, package in ((ROOT, "gofish_env"), (ROOT / "agents", "gofish_agents")):
        for cache in (root / package).rglob("__pycache__"):
            unfinished = shutil.ignore_patterns("*.pyc*", "*.tmp.*")
            shutil.copytree(cache, tmp_path / "site" / cache.relative_to(root), ignore=unfinished)
    (tmp_path / "agents").mkdir()
    for own in ("train.py", "agents/__init__.py"):
        (tmp_path / own).write_text("raise SystemExit('imported the wrong module')")
    settings = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    command = [sys.executable, "-c", WITHOUT_TORCH, str(tmp_path / "site")]
    done = subprocess.run(command, cwd=tmp_path, env=settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["results"][0]["games"] == 4
