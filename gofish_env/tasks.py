"""The tasks of the benchmark. They are frozen: a change is a new id in a new suite."""

from dataclasses import dataclass, replace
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
        steps: How many of its own asks an agent may train on. The larger budget is 128 times that.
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
        rules: dict[str, Any] = {"players": self.rules.players, "must_hold": self.rules.must_hold}
        if self.rules != Rules(**rules):
            rules["hand_size"] = self.rules.hand_size
        names = "observation", "history_length", "opponents", "series", "every_ask"
        return rules | {name: getattr(self, name) for name in names}


def _memory(name: str, rules: Rules, bot: str, floor: float, ceiling: float, steps: int) -> Task:
    players: dict[str, Any] = {"opponents": bot, "validated_against": bot, "scored_against": bot}
    return Task(name, rules, "hand", floor, ceiling, steps=steps, every_ask=True, **players)


#: The tasks of the suite. Each family is reported by itself.
FAMILIES = {
    "play": (
        Task("GoFishPlay2-v0", Rules(2), "belief", 0.500, 0.553),
        Task("GoFishPlay3-v0", Rules(3), "belief", 0.333, 0.426),
    ),
    # `easy` forgets, so a card that was shown long ago is still there for a seat that remembers.
    "memory": (
        _memory("GoFishMemoryEasy-v1", Rules(3), "hard", 0.213, 0.426, 2**19),
        _memory("GoFishMemoryMedium-v1", Rules(6), "easy", 0.200, 0.650, 2**18),
        _memory("GoFishMemoryHard-v1", Rules(10, hand_size=2), "easy", 0.090, 0.540, 2**18),
    ),
}
_ADAPT = Task(
    *("GoFishAdapt-v0", Rules(3, must_hold=False), "belief", 0.578, 0.667),
    opponents="population-train",
    validated_against="population-validation",
    scored_against="population-test",
    series=4,
    steps=2**21,
)
# Memory is worth too little on Adapt for the suite.
_OTHERS = (
    Task("GoFishMemoryEasy-v0", Rules(3), "since_last", 0.262, 0.426, history_length=12),
    Task("GoFishMemoryMedium-v0", Rules(4), "since_last", 0.157, 0.306, history_length=16),
    Task("GoFishMemoryHard-v0", Rules(5), "since_last", 0.107, 0.232, history_length=20),
    _ADAPT,
    replace(_ADAPT, id="GoFishAdapt-v1", floor=0.621, series=8, every_ask=True),
)
SUITE = tuple(task for family in FAMILIES.values() for task in family)
TASKS = MappingProxyType({task.id: task for task in SUITE + _OTHERS})
"""Each `Task` by its Gymnasium id: those of the suite, and then those that are scored by name."""
LARGE_BUDGET = 128


def task_keywords(task: Task) -> dict[str, Any]:
    """What its id is registered with. Gymnasium merges those with a user's keywords, so its rules
    are kept apart, for the user's `rules=` to replace."""
    settings = task.settings
    fields = {name: settings.pop(name) for name in RULE_FIELDS if name in settings}
    return settings | {"task_rules": fields}


def find_task(name: str) -> Task:
    """With or without the prefix by which Gymnasium imports this package."""
    return TASKS[one_of("task", str(name).removeprefix("gofish_env:"), tuple(TASKS))]
