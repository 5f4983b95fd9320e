"""Stored weights of a shared network, and its optimizer's state, fitted to today's shape."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gofish_agents.neural.shared.weights import migrate, places_today

_NETWORK = "mlp_extractor."


def _short(name: str) -> str:
    return name.removeprefix(_NETWORK).replace("value_net.", "value.")


def network_weights(state: Mapping[str, Tensor]) -> dict[str, Any]:
    """A policy's weights as `gofish_agents` names and takes them."""
    return {
        _short(name): each.detach().cpu().numpy()
        for name, each in state.items()
        if name.startswith((_NETWORK, "value_net."))
    }


def migrate_state(state: Mapping[str, Tensor], policy: Any) -> Mapping[str, Tensor]:
    """`state` in `policy`'s shape. If that grows it, the optimizer's next state grows too."""
    optimizer = policy.optimizer
    vars(optimizer).pop("load_state_dict", None)  # left by earlier weights that came alone
    if f"{_NETWORK}embed.weight" not in state:
        return state
    own = dict(policy.named_parameters())
    stored = network_weights(state)
    grown = {
        _NETWORK + name: torch.from_numpy(each)
        for name, each in migrate(stored).items()
        if name not in stored or each.shape != stored[name].shape
    }
    if not grown:
        return _fit_critic(state, own)
    places = {name: places_today(stored, _short(name)) for name in state if name in own}

    def load_once(saved: dict[str, Any]) -> None:
        del optimizer.load_state_dict
        optimizer.load_state_dict(_migrate_optimizer(saved, places, own))

    # Not torch's hook, since SOAP reads the stored state again after that.
    optimizer.load_state_dict = load_once
    return _fit_critic({**state, **grown}, own)


def _fit_critic(given: Mapping[str, Tensor], own: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """`given`, where a critic like `own` differs only in the seats that it values."""
    fitted = {name: each for name, each in given.items() if ".weigh_seats." not in name}
    for name, wanted in own.items():
        if ".weigh_seats." in name:
            fitted[name] = given.get(name, torch.zeros_like(wanted))
        elif name.startswith("value_net.") and name in given:
            fitted[name] = given[name][torch.arange(len(wanted)).clamp(max=len(given[name]) - 1)]
    return fitted


def _migrate_optimizer(
    stored: dict[str, Any], places: Mapping[str, Any], own: Mapping[str, Tensor]
) -> dict[str, Any]:
    """It knows weights by their order, which is that of the stored weights' `places`."""
    order, state = list(own), {}
    for number, name in enumerate(places):
        if number in stored["state"]:
            grow = functools.partial(_grow, places[name], own[name].shape)
            state[order.index(name)] = {k: grow(k, v) for k, v in stored["state"][number].items()}
    groups = [group | {"params": list(range(len(order)))} for group in stored["param_groups"]]
    return {"state": state, "param_groups": groups}


def _grow(places: list[Any], shape: Any, kind: str, value: Any) -> Any:
    if isinstance(value, list) and value:  # SOAP's matrices: one for each axis, or an empty list
        return [
            _grow([each, each], (side, side), kind, matrix)
            for each, side, matrix in zip(places, shape, value, strict=True)
        ]
    if not isinstance(value, Tensor) or value.dim() == 0:
        return value
    # A new weight has no momentum, the usual spread of gradients, and a direction of its own.
    grown = value.new_full(shape, float(value.mean()) if kind == "exp_avg_sq" else 0.0)
    if kind == "Q":
        grown.fill_diagonal_(1)
    grown[tuple(map(torch.from_numpy, np.ix_(*places)))] = value
    return grown
