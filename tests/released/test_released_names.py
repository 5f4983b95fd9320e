"""What a program written against commit 50cfd59 may call. `names.json` was listed from it."""

import importlib
import inspect
import json
import pickle
from pathlib import Path

import pytest
import typer

from gofish_app.cli import app
from tables import served_routes

RELEASED = json.loads((Path(__file__).parent / "data" / "names.json").read_text())


def parameters(function):
    return list(inspect.signature(function).parameters)


@pytest.mark.parametrize("path", RELEASED["names"])
def test_name_keeps_its_home_its_members_and_its_parameters(path):
    package, name = path.rsplit(".", 1)
    was, now = RELEASED["names"][path], getattr(importlib.import_module(package), name)
    assert name in importlib.import_module(package).__all__
    if "home" in was:
        module, own_name = was["home"].split(":")
        assert pickle.loads(f"c{module}\n{own_name}\n.".encode()) is now
    assert set(was.get("members", ())) <= set(dir(now))
    for member, released in was.get("parameters", {}).items():
        # New parameters may follow the old ones, or stand before a `**settings`.
        current = parameters(getattr(now, member) if member else now)
        assert [each for each in current if each in released] == released, member


@pytest.mark.parametrize("verb", RELEASED["flags"])
def test_verb_keeps_its_flags(verb):
    options = typer.main.get_command(app).commands[verb].params
    assert set(RELEASED["flags"][verb]) <= {flag for option in options for flag in option.opts}


@pytest.mark.parametrize("verb", RELEASED["routes"])
def test_server_keeps_its_routes(verb, tmp_path):
    assert set(RELEASED["routes"][verb]) <= served_routes(verb, tmp_path)
