"""Go Fish for reinforcement learning: the game and its environments."""

import gymnasium
import pettingzoo

from gofish_env import gofish_v0
from gofish_env.batch import GameBatch, sample_actions
from gofish_env.envs.single_agent import GoFishEnv
from gofish_env.envs.text import GoFishTextEnv
from gofish_env.envs.vector import GoFishVectorEnv
from gofish_env.events import Event, Outcome
from gofish_env.game import Game
from gofish_env.observations import Encoding
from gofish_env.policy import Policy, RecurrentPolicy
from gofish_env.rewards import Step
from gofish_env.rules import RANK_NAMES, Rules
from gofish_env.tasks import TASKS, Task, task_keywords
from gofish_env.utils.advantages import seat_advantages
from gofish_env.utils.checks import IllegalAction, Refusal
from gofish_env.views import View, Views

__version__ = "0.3.0"
__all__ = [
    "RANK_NAMES",
    "TASKS",
    "Encoding",
    "Event",
    "Game",
    "GameBatch",
    "GoFishEnv",
    "GoFishTextEnv",
    "GoFishVectorEnv",
    "IllegalAction",
    "Outcome",
    "Policy",
    "RecurrentPolicy",
    "Refusal",
    "Rules",
    "Step",
    "Task",
    "View",
    "Views",
    "gofish_v0",
    "sample_actions",
    "seat_advantages",
]

# The one link to gofish_agents, bound late: it turns opponents' names into policies.
_UNMASKED = {"on_illegal": "random"}
_IDS = {"GoFish-v0": {}, "GoFishUnmasked-v0": _UNMASKED}
_IDS |= {task.id: task_keywords(task) | _UNMASKED for task in TASKS.values()}
for _id, _keywords in _IDS.items():
    gymnasium.register(
        _id,
        entry_point="gofish_agents.envs:make_env",
        vector_entry_point="gofish_agents.envs:make_vector_env",
        kwargs=_keywords,
    )
gymnasium.register("GoFishText-v0", entry_point="gofish_agents.envs:make_text_env")
if hasattr(pettingzoo, "register"):  # older releases have no registry
    pettingzoo.register("aec", "gofish_env/gofish-v0", "gofish_env.gofish_v0:env")
    pettingzoo.register("parallel", "gofish_env/gofish-v0", "gofish_env.gofish_v0:parallel_env")
