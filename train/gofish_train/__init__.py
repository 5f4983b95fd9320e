"""Stable-Baselines3 training."""
