"""Weights of another run, fitted for a shared network to start from."""

from __future__ import annotations

import re
from collections.abc import Mapping

import torch
from torch import Tensor

# The layers whose inputs end with the overall features, and so with one for each opponent.
_READS_OVERALL = re.compile(r"mlp_extractor\.(exchanges\.\d+\.table|summarise|weigh)\.weight")
_VALUE = ("value_net.weight", "value_net.bias")


def refit(given: Mapping[str, Tensor], own: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """`given`, cut or padded where a network like `own` differs only in its count of seats.

    Those are the values of other seats, and the features that time the pond for each opponent.
    """
    fitted = dict(given)
    for name in given.keys() & own.keys():
        if name in _VALUE and given[name].shape[1:] == own[name].shape[1:]:
            rows = torch.arange(len(own[name])).clamp(max=len(given[name]) - 1)
            fitted[name] = given[name][rows]
        elif _READS_OVERALL.fullmatch(name):
            missing = own[name].shape[1] - given[name].shape[1]
            fitted[name] = torch.nn.functional.pad(given[name], (0, missing))
    return fitted
