"""`gofish benchmark`"""

from __future__ import annotations

import dataclasses
import json
from typing import Annotated

import typer

from gofish_app.commands import options
from gofish_env.tasks import SUITE_VERSION, TASKS, Task, find_task
from gofish_env.utils.checks import Refusal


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
    observation. For example: gofish benchmark runs/gru/seed-* --task GoFishMemoryEasy-v0
    """
    from gofish_agents import benchmark, load
    from gofish_agents.mixture import read_lineup

    if as_list == bool(policies):
        raise Refusal("give either a policy to score or --list.")
    if not policies:
        _list_tasks(list(map(find_task, task or TASKS)), as_json)
        return
    policies = read_lineup(policies)
    loaded = [load(each, play=play, transfer=transfer, trust=trust) for each in policies]
    results = benchmark(loaded, task or None)
    print(json.dumps(results.to_json()) if as_json else results)


def _list_tasks(tasks: list[Task], as_json: bool) -> None:
    from gofish_agents.grids import Grid

    listed = {"suite_version": SUITE_VERSION, "tasks": list(map(dataclasses.asdict, tasks))}
    rows = [
        [each.id, each.observation, f"{each.steps:,}", f"{each.floor:.1%}", f"{each.ceiling:.1%}"]
        for each in tasks
    ]
    headings = "task", "observation", "steps", "floor", "ceiling"
    grid = Grid(f"Go Fish benchmark, suite {SUITE_VERSION}", headings, rows)
    print(json.dumps(listed) if as_json else grid)
