"""The Makefile's environments: the Python that makes them, and the versions that they hold."""

import os
import shlex
import subprocess
import sys
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from playing import ROOT

needs_shell = pytest.mark.skipif(os.name == "nt", reason="its Pythons are shell scripts")
PYTHON = shlex.quote(sys.executable)
NEW = f'exec {PYTHON} "$@" --without-pip'
OLD = f'exec {PYTHON} -c "import sys; sys.version_info = (3, 10, 9); $2"'


def script(path, line):
    path.unlink(missing_ok=True)  # it may be a link to the real Python
    path.write_text(f"#!/bin/sh\n{line}\n")
    path.chmod(0o755)
    return path


def make_setup(folder, python):
    settings = [f"VENV={folder / 'venv'}", f"PYTHON={script(folder / 'python', python)}"]
    return subprocess.run(
        ["make", "setup", *settings, "INSTALL=@echo installing"],
        cwd=ROOT,
        env=os.environ | {"MAKEFLAGS": ""},
        capture_output=True,
        text=True,
    )


@needs_shell
def test_too_old_a_python_is_refused_before_it_makes_anything(tmp_path):
    done = make_setup(tmp_path, OLD)
    assert done.returncode != 0
    assert "make PYTHON=python3.12" in done.stderr
    assert not (tmp_path / "venv").exists()


@needs_shell
@pytest.mark.parametrize("spoil", [lambda path: script(path, OLD), os.unlink], ids=["old", "gone"])
def test_environment_is_kept_until_its_python_is_unfit(tmp_path, spoil):
    python = tmp_path / "venv" / "bin" / "python"
    assert "installing" in make_setup(tmp_path, NEW).stdout
    kept = make_setup(tmp_path, OLD)
    assert (kept.returncode, "installing" in kept.stdout) == (0, False)
    spoil(python)
    assert "installing" in make_setup(tmp_path, NEW).stdout
    assert python.samefile(sys.executable)


def versions(lines, operator):
    return {
        (canonicalize_name(requirement.name), Version(limit.version))
        for requirement in map(Requirement, lines)
        for limit in requirement.specifier
        if limit.operator == operator
    }


def test_every_lower_bound_but_that_of_torch_is_pinned():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    lists = [settings["build-system"]["requires"], settings["project"]["dependencies"]]
    lists += settings["project"]["optional-dependencies"].values()
    bounds = versions([line for each in lists for line in each], ">=")
    lines = [
        line for file in ROOT.glob("constraints*.txt") for line in file.read_text().split("\n")
    ]
    pins = versions([line for line in lines if line[:1].isalpha()], "==")
    assert {name for name, _ in bounds - pins} == {"torch"}
