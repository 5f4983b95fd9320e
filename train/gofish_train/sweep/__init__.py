"""Trains configs x seeds, on this machine or on a Ray cluster, and compares them."""

from gofish_train.sweep.results import Comparison, SweepResults
from gofish_train.sweep.running import run_sweep

__all__ = ["Comparison", "SweepResults", "run_sweep"]
