"""A config as a TOML file, and what the settings that a run stored mean today."""

import tomllib
from importlib.metadata import version
from pathlib import Path
from typing import Any

import tomli_w

from gofish_agents.formats import check_format_version
from gofish_agents.mixture import read_mixture
from gofish_env.rules import RULE_FIELDS
from gofish_env.utils.checks import Refusal

# In version 1 the weights in a list of policies did nothing.
FORMAT_VERSION = 2
MAX_FILE_BYTES = 2**20
POLICY_LISTS = ("opponents", "evaluate_against")
_PACKAGES = (
    *("gofish-env", "numpy", "numba", "torch"),
    *("stable-baselines3", "sb3-contrib", "pytorch-optimizer", "onnxscript"),
)


def as_toml(settings: dict[str, Any]) -> str:
    """It has no headings, under which a line added at the end would be no setting."""
    plain = {name: value for name, value in settings.items() if name != "tables"}
    text = tomli_w.dumps({"format_version": FORMAT_VERSION, **plain})
    if "tables" in settings:
        text += "".join(["tables = [\n", *map(_inline_table, settings["tables"]), "]\n"])
    return text + "".join(f'\nversions.{name} = "{version(name)}"' for name in _PACKAGES) + "\n"


def _inline_table(table: dict[str, Any]) -> str:
    lines = tomli_w.dumps({name: value for name, value in table.items() if value is not None})
    return f"    {{ {', '.join(lines.splitlines())} }},\n"


def read_settings(path: Path, task: str | None) -> dict[str, Any]:
    if not path.is_file():
        raise Refusal(f"there is no config file at {path}.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise Refusal(f"{path} is larger than a config may be ({MAX_FILE_BYTES >> 20} MiB).")
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise Refusal(f"{path} is not UTF-8 text: save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise Refusal(f"{path} is not valid TOML: {error}.") from None
    format_version = settings.pop("format_version", FORMAT_VERSION)
    check_format_version(str(path), format_version, FORMAT_VERSION)
    _check_headings(path, settings)
    if settings.pop("versions", None) is None:
        return settings
    if task not in (None, settings.get("task")):
        raise Refusal(
            f"{path} is a run's, and gives every setting, so the task {task} would set none: "
            "use a file with only the settings that you want beside the task's."
        )
    return as_trained(settings) if format_version == 1 else settings


def _check_headings(path: Path, settings: dict[str, Any]) -> None:
    for heading, section in settings.items():
        if not isinstance(section, dict) or heading in POLICY_LISTS:
            continue
        if heading != "versions":
            raise Refusal(
                f"{path} has a [{heading}] heading, and settings stand at the top level: "
                "delete the heading."
            )
        if strays := [name for name in section if name not in _PACKAGES]:
            raise Refusal(
                f'{path} has "{strays[0]}" under [versions], where it would set nothing: '
                "move it above that heading."
            )


def as_trained(stored: dict[str, Any]) -> dict[str, Any]:
    """A run's stored settings, in a form that today means what they meant to that run."""
    idle = idle_rules(stored, stored.get("tables"))
    settings = {name: value for name, value in stored.items() if name not in idle}
    for name in POLICY_LISTS:
        if isinstance(sources := stored.get(name), list | tuple) and len(sources) > 1:
            settings[name] = tuple(map(_without_weight, sources))
    # In a run without this setting, every league adapted.
    settings.setdefault("adapt_opponents", bool(stored.get("league_share")))
    return settings


def _without_weight(source: Any) -> Any:
    weights = read_mixture(source) or {}
    return next(iter(weights)) if len(weights) == 1 else source


def idle_rules(settings: dict[str, Any], tables: Any) -> list[str]:
    """The rules among `settings` that hold at none of the tables."""

    def overrides(table: Any, name: str) -> bool:
        if not isinstance(table, dict):
            return False
        needs_no_preset = name == "preset" and table.keys() >= RULE_FIELDS.keys()
        return needs_no_preset or table.get(name, settings[name]) != settings[name]

    if not (tables and isinstance(tables, list | tuple)):
        return []
    given = [name for name in ("preset", *RULE_FIELDS) if settings.get(name) is not None]
    return [name for name in given if all(overrides(each, name) for each in tables)]
