"""Stored Stable-Baselines3 zips name `SharedPolicy` under this path."""

from gofish_train.networks.policy import SharedPolicy as SharedPolicy
