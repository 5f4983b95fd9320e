"""The observation of a task, for an agent that says which task it was made for."""

from typing import Any

from gofish_env.observations import Encoding
from gofish_env.tasks import Task, find_task
from gofish_env.utils.checks import Refusal

WITH_HISTORY = ("history", "since_last")


def task_encoding(task: str | Task, **given: Any) -> Encoding:
    """Each of the `given` settings must be None, or the task's own."""
    task = task if isinstance(task, Task) else find_task(task)
    for name, value in given.items():
        if value not in (None, own := getattr(task, name)):
            raise Refusal(f"{task.id} has {name}={own!r}, not {value!r}: leave that setting out.")
    return Encoding(task.rules, task.observation, task.history_length, task.every_ask)


def spell_encoding(encoding: Encoding) -> str:
    length = f"history_length={encoding.history_length}, " * (encoding.name in WITH_HISTORY)
    return f'"{encoding.name}" ({length}every_ask={encoding.every_ask}, {encoding.size} values)'
