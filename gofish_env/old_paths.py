"""Keeps a module that has moved importable where programs, pickles and SB3 zips look for it."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Mapping


def keep_old_paths(package: str, moves: Mapping[str, str]) -> None:
    """Make each `package.old` of `moves` another name for the module `package.new`."""
    for old, new in moves.items():
        module = importlib.import_module(f"{package}.{new}")
        sys.modules[f"{package}.{old}"] = module
        setattr(sys.modules[package], old, module)
