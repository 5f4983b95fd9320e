"""The tasks of the benchmark. They are frozen: a change is a new id in a new suite."""

from __future__ import annotations

from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

from gofish_env.rules import RULE_FIELDS, Rules
from gofish_env.utils.checks import one_of

SUITE_VERSION = 2


@dataclass(frozen=True)
class Task:
    """One task of the benchmark: an environment, a budget, and the scale of its score.

    Attributes:
        id: Its Gymnasium id.
        rules: The rules of its table.
        observation: The name of all that an agent may see.
        floor: The win share that scores 0.
        ceiling: The win share that scores 1.
        history_length: The most asks that `since_last` shows.
        opponents: Whom an agent may train against.
        scored_against: Whom it is scored against.
        series: The games in an episode.
        steps: How many of its own asks an agent may train on. The larger budget is 64 times that.
        every_ask: Whether a step is one ask by anyone.
        validated_against: Whom an agent may be tuned against.

    Examples:
        >>> import gymnasium
        >>> from gofish_env import TASKS
        >>> task = TASKS["GoFishMemoryEasy-v1"]
        >>> gymnasium.make(task.id).unwrapped.rules == task.rules
        True
    """

    id: str
    rules: Rules
    observation: str
    floor: float
    ceiling: float
    history_length: int = 32
    opponents: str = "hard"
    scored_against: str = "hard"
    series: int = 1
    steps: int = 2**20
    every_ask: bool = False
    validated_against: str = "hard"

    @property
    def settings(self) -> dict[str, Any]:
        """The keywords that make `GoFish-v0` this task, which are settings of the trainer too."""
        rules = {"players": self.rules.players, "must_hold": self.rules.must_hold}
        names = "observation", "history_length", "opponents", "series", "every_ask"
        return rules | {name: getattr(self, name) for name in names}


_MEMORY: dict[str, Any] = {"every_ask": True, "steps": 2**20}
_ADAPT: dict[str, Any] = {
    "rules": Rules(3, must_hold=False),
    "observation": "belief",
    "opponents": "population-train",
    "validated_against": "population-validation",
    "scored_against": "population-test",
    "steps": 2**21,
}
#: The tasks of the suite. Each family is reported by itself.
FAMILIES = {
    "play": (
        Task("GoFishPlay2-v0", Rules(2), "belief", 0.500, 0.553),
        Task("GoFishPlay3-v0", Rules(3), "belief", 0.333, 0.426),
    ),
    "memory": (
        Task("GoFishMemoryEasy-v1", Rules(3), "hand", 0.217, 0.426, **_MEMORY),
        Task("GoFishMemoryMedium-v1", Rules(6), "hand", 0.04, 0.2, **_MEMORY),
        Task("GoFishMemoryHard-v1", Rules(10), "hand", 0.02, 0.14, **_MEMORY),
    ),
    "adapt": (
        Task("GoFishAdapt-v1", floor=0.578, ceiling=0.667, series=4, every_ask=True, **_ADAPT),
    ),
}
_SUITE_1 = (
    Task("GoFishMemoryEasy-v0", Rules(3), "since_last", 0.262, 0.426, history_length=12),
    Task("GoFishMemoryMedium-v0", Rules(4), "since_last", 0.157, 0.306, history_length=16),
    Task("GoFishMemoryHard-v0", Rules(5), "since_last", 0.107, 0.232, history_length=20),
    Task("GoFishAdapt-v0", floor=0.578, ceiling=0.667, series=4, **_ADAPT),
)
SUITE = tuple(task for family in FAMILIES.values() for task in family)
TASKS = MappingProxyType({task.id: task for task in SUITE + _SUITE_1})
"""Each `Task` by its Gymnasium id: those of the suite, and then the others of suite 1."""
LARGE_BUDGET = 64


def task_keywords(task: Task) -> dict[str, Any]:
    """What its id is registered with. Gymnasium merges those with a user's keywords, so its rules
    are kept apart, for the user's `rules=` to replace."""
    settings = task.settings
    fields = {name: settings.pop(name) for name in RULE_FIELDS if name in settings}
    return settings | {"task_rules": fields}


def find_task(name: str) -> Task:
    """With or without the prefix by which Gymnasium imports this package."""
    return TASKS[one_of("task", str(name).removeprefix("gofish_env:"), tuple(TASKS))]
