"""What the benchmarks share: their output, and the check that the peer is installed."""

import importlib.util
import os
import platform
import sys
from collections.abc import Iterable, Sequence
from importlib.metadata import version


def require_peer() -> None:
    if not all(map(importlib.util.find_spec, ("pyspiel", "shimmy"))):
        sys.exit('The benchmarks need OpenSpiel and Shimmy: pip install ".[benchmark]"')


def print_setting() -> None:
    packages = ("gofish-env", "numba", "numpy", "open_spiel", "shimmy")
    versions = ", ".join(f"{name} {version(name)}" for name in packages)
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"{machine}; Python {platform.python_version()}, {versions}.")


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """A Markdown table, each row as soon as it is measured."""
    print(f"\n### {title}\n")
    print("|", " | ".join(headings), "|")
    print("|---" + "|--:" * (len(headings) - 1) + "|")
    for row in rows:
        print("|", " | ".join(row), "|", flush=True)
