"""`gofish benchmark`"""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from gofish_app.commands import options
from gofish_env.envs.task_encodings import WITH_HISTORY, task_encoding
from gofish_env.tasks import SUITE, Task, find_task
from gofish_env.utils.checks import Refusal
from gofish_env.utils.user_code import is_import_path


def command(
    policies: Annotated[
        list[str] | None,
        typer.Argument(help=f"{options.POLICY_HELP} Several count as runs of one method."),
    ] = None,
    task: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Only this task. May be repeated.")
    ] = None,
    as_list: Annotated[bool, typer.Option("--list", help="List the tasks, and play none.")] = False,
    play: options.Play = None,
    transfer: options.Transfer = False,
    trust: options.Trust = False,
    as_json: options.Json = False,
) -> None:
    """Score a policy on the benchmark's tasks.

    It plays the fixed deals of each task that the policy can play, showing it only that task's
    observation. For example: gofish benchmark runs/gru/seed-* --task GoFishMemoryEasy-v1

    With --trust it also takes the .zip of a Stable-Baselines3 model, whose pickles it then runs.
    """
    from gofish_agents import benchmark
    from gofish_agents.mixture import read_lineup

    if as_list == bool(policies):
        raise Refusal("give either a policy to score or --list.")
    if not policies:
        _list_tasks([*map(find_task, task)] if task else SUITE, as_json)
        return
    loaded = [_load(each, task, play, transfer, trust) for each in read_lineup(policies)]
    results = benchmark(loaded, task or None)
    print(json.dumps(results.to_json()) if as_json else results)


def _load(name: str, tasks: list[str] | None, play: str | None, transfer: bool, trust: bool) -> Any:
    from gofish_agents import load

    if is_import_path(name) and not (play or transfer or Path(name).exists()):
        return name  # `benchmark` gives a function each task's observation
    if not (trust and name.endswith(".zip")):
        return load(name, play=play, transfer=transfer, trust=trust)
    with options.needs_extra("train", "scoring a zip"):
        from gofish_train.export import saved, to_policy

    model = saved.load_model(Path(name))
    encoding = tasks[0] if tasks and len(tasks) == 1 else saved.known_encoding(model)
    if encoding is None:
        raise Refusal(f"say with one --task what {name} was trained on.")
    return to_policy(model, encoding, play=play or "greedy", name=name)


def _list_tasks(tasks: Sequence[Task], as_json: bool) -> None:
    from gofish_agents.evaluation.suite import suite_of
    from gofish_agents.grids import Grid

    listed = [dataclasses.asdict(task) | {"size": task_encoding(task).size} for task in tasks]
    headings = "id", "observation", "history_length", "every_ask", "size", "series", "steps"
    rows, ends = [], ("floor", "ceiling")
    for task, fields in zip(tasks, listed, strict=True):
        shown = fields if task.observation in WITH_HISTORY else fields | {"history_length": "-"}
        rows.append([*(str(shown[n]) for n in headings), *(f"{shown[n]:.1%}" for n in ends)])
    version = suite_of(*tasks)
    grid = Grid(f"Go Fish benchmark, suite {version}", headings + ends, rows)
    print(json.dumps({"suite_version": version, "tasks": listed}) if as_json else grid)
