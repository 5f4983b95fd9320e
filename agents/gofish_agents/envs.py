"""Entry points of the registered Gymnasium ids, which take opponents by name."""

from functools import partial

from gofish_agents.loading import Opponents, load
from gofish_agents.mixture import read_opponents
from gofish_env import GoFishEnv, GoFishTextEnv, GoFishVectorEnv, Policy


def load_pool(opponents: Opponents) -> list[Policy]:
    return list(map(load, read_opponents(opponents)))


make_env = partial(GoFishEnv, opponents="hard", load=load_pool)
make_text_env = partial(GoFishTextEnv, opponents="hard", load=load_pool)
make_vector_env = partial(GoFishVectorEnv, opponents="hard", load=load_pool)
# gymnasium.make reads the render modes from the entry point.
vars(make_env)["metadata"] = vars(make_text_env)["metadata"] = GoFishEnv.metadata
