"""Version 0 of the PettingZoo environments, under the names that PettingZoo's games use."""

from gofish_env.envs.aec import GoFishAEC
from gofish_env.envs.parallel import GoFishParallel

__all__ = ["env", "parallel_env", "raw_env"]

env = raw_env = GoFishAEC
parallel_env = GoFishParallel
