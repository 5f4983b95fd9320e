"""The settings of training that a command line gives, by flags and by `--set`."""

from __future__ import annotations

import tomllib
from typing import Any

from gofish_env.utils.checks import Refusal


def read_overrides(texts: list[str] | None, **flags: Any) -> dict[str, Any]:
    """Each NAME=VALUE of `--set`, with the value read as TOML, and the flags that are not None."""
    overrides = {name: value for name, value in flags.items() if value is not None}
    for name, value in map(_parse_setting, texts or []):
        if name in overrides and overrides[name] != value:
            raise Refusal(f"{name} is given twice, as {overrides[name]} and {value}: keep one.")
        overrides[name] = value
    return overrides


def _parse_setting(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not equals:
        raise Refusal(f'--set takes NAME=VALUE, such as width=64, not "{text}".')
    try:
        return name, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return name, value  # a word without quotes
