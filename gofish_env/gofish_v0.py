"""Version 0 of the PettingZoo environment, under the names that PettingZoo's games use."""

from gofish_env.aec import GoFishAEC

__all__ = ["env", "raw_env"]

env = raw_env = GoFishAEC
