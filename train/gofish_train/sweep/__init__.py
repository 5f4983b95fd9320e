"""Trains configs x seeds, on this machine or on a Ray cluster, and compares them."""

from gofish_train.sweep.results import Entry, Score, SweepResults
from gofish_train.sweep.running import run_sweep

__all__ = ["Entry", "Score", "SweepResults", "run_sweep"]
