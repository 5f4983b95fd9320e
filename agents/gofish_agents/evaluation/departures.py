"""The ways in which a run left the benchmark's protocol. Its files are read as data."""

import json
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from gofish_agents.loading import POLICY_FILE
from gofish_agents.neural.shipped import Pupil
from gofish_env import Policy, Rules, Task
from gofish_env.rules import RULE_FIELDS
from gofish_env.tasks import LARGE_BUDGET

UNKNOWN = "nothing is known of its training, since it has no run's config that can be read"
# A run ends with a whole rollout, and so a little past its steps.
_OVERSHOOT = 1.02
# The observations that do not sum up earlier asks.
_RAW = ("hand", "history", "since_last")
_FORBIDDEN = {
    "start_from": "it began with trained weights",
    "league_share": "it trained against a league of its snapshots",
    "adapt_opponents": "it reweighted its opponents",
    "changed": "its code or its players changed while it trained",
}


def departures(policy: Policy, task: Task) -> tuple[str, ...]:
    """A policy is a run's if its name leads to a file of that run, which holds the same model."""
    with suppress(OSError, ValueError, TypeError, LookupError, AttributeError):  # if damaged
        file = Path(policy.name).expanduser()
        file = (file / POLICY_FILE if file.is_dir() else file).resolve()
        is_kept = file.parent.name == "policies"
        folder = file.parents[is_kept]
        config = tomllib.loads(_text(folder / "config.toml"))
        is_runs = "gofish-env" in config["versions"] and (is_kept or file.name == POLICY_FILE)
        if is_runs and file.read_bytes() == getattr(policy, "model", None):
            report, steps = json.loads(_text(folder / "report.json") or "{}"), config["steps"]
            trained = int(file.stem) if is_kept else max(report.get("steps", 0), steps)
            config["steps"] = steps if steps < trained <= _OVERSHOOT * steps else trained
            config["changed"] = report.get("changed")
            config["logged"] = _text(folder / "progress.csv").partition("\n")[0].split(",")
            return (*_from_task(config, task), *_from_method(config, task))
    return (UNKNOWN,)


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig") if path.is_file() else ""


def _from_task(config: dict[str, Any], task: Task) -> Iterator[str]:
    if config.get("task", task.id).removeprefix("gofish_env:") != task.id:
        yield f"it trained on the task {config['task']}"
    own = {name: config[name] for name in ("preset", *RULE_FIELDS) if name in config}
    tables = [own | table for table in config.get("tables", [{}])]
    if (rules := [Rules.preset(each.pop("preset"), **each) for each in tables]) != [task.rules]:
        yield f"it trained under other rules ({'; '.join(map(str, rules))})"
    settings = {"series": 1, "every_ask": False} | config
    settings["opponents"] = ",".join(dict.fromkeys(config["opponents"]))
    names = ["observation", "series", "every_ask", "opponents"]
    for name in names + ["history_length"] * (task.observation == "since_last"):
        if settings[name] != getattr(task, name):
            yield f"it trained with {name} = {json.dumps(settings[name])}"
    for name in ("opponents", "evaluate_against") if task.scored_against != task.opponents else ():
        if task.scored_against in str(config[name]) or Pupil.family in str(config[name]):
            yield f"it met held-out players of {task.scored_against} in {name}"


def _from_method(config: dict[str, Any], task: Task) -> Iterator[str]:
    for name, meaning in _FORBIDDEN.items():
        if config.get(name):
            yield f"{meaning} ({name} = {json.dumps(config[name])})"
    if (asks := config["steps"]) > task.steps:
        side = "within" if asks <= LARGE_BUDGET * task.steps else "over"
        yield f"it took {asks:,} steps, over the budget of {task.steps:,} and {side} the larger one"
    if config["critic"] == "hands":
        yield 'its critic saw every hand (critic = "hands")'
    if config["reward"] not in ("win", "books"):
        yield f'it had a reward of its own (reward = "{config["reward"]}")'
    if ":" in config["network"] and "auxiliary_loss" in config["logged"]:
        yield "its own network had an auxiliary_loss, which sees every hand"
    if task.observation in _RAW and config["observation"] not in _RAW:
        yield f'its observation "{config["observation"]}" counts as hand-written memory'
    if task.observation in _RAW and config["network"] == "gru":
        yield 'the inputs of network = "gru" are hand-written memory'
