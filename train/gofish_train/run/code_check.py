"""Knows a run's own code and its opponents by what they are, since names outlast edits."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch

from gofish_agents import BOTS, load
from gofish_agents.evaluation.schedule import describe
from gofish_agents.fingerprints import CHANGED, doubt_about, fingerprint
from gofish_env import Encoding, Policy, Refusal, Rules, Views, signatures
from gofish_env.rules import RULE_FIELDS
from gofish_env.utils.arrays import Array
from gofish_train.config import TrainConfig
from gofish_train.league import SELF
from gofish_train.networks.cell_agent import CellAgent
from gofish_train.networks.trainer_policy import Inputs
from gofish_train.networks.user_network import network_builder

#: By setting: the fingerprint of each of its policies, or the signatures of its code.
Signatures = dict[str, list[Any]]


def take_signatures(
    config: TrainConfig, opponents: Sequence[Policy] = (), evaluators: Sequence[Policy] = ()
) -> Signatures:
    encoding, tables = config.encoding, config.table_rules
    part = "network" if config.cell is None else "cell"
    modes = (False, True) if part in config.own_parts else ()
    paid_at = tables if "reward" in config.own_parts else [config.rules]
    return {
        "observation": [signatures.observation_signature(encoding)],
        "reward": [signatures.reward_signature(rules, config.reward) for rules in paid_at],
        part: [_network_signature(config, encoding, training) for training in modes],
        "opponents": [e.name if e is SELF else fingerprint(e, *tables) for e in opponents],
        "evaluate_against": [fingerprint(each, *tables) for each in evaluators],
    }


def _network_signature(config: TrainConfig, encoding: Encoding, training: bool) -> list[float]:
    """Its outputs from seeded weights, shaken so that no layer of zeros hides the rest."""
    build: Callable[[], Any] = partial(CellAgent, config, encoding)
    if config.cell is None:
        build = network_builder(config, encoding)

    @torch.no_grad()
    def outputs(views: Views) -> Array:
        with signatures.seeded_global_streams():
            network = build().train(training)
            for weights in network.parameters():
                weights.add_(0.2 * torch.rand_like(weights) - 0.1)
        # The table memory stands in for the hands. A state of zeros would hide how it is used.
        rows, hands = len(views), views.known.astype(np.float32)
        states = np.full((rows, *network.state_shape), 0.5, np.float32)
        inputs = Inputs(encoding, encoding.encode(views), hands, states, [rows]).to("cpu")
        ran = network.run(inputs)
        given = [each for each in ran if each is not None]
        if network.has_loss:
            given.append(network.auxiliary_loss(inputs, ran).expand(rows, 1))
        return torch.hstack([each.flatten(1) for each in given]).float().nan_to_num().numpy()

    try:
        return signatures.observation_signature(Encoding(config.rules, outputs))
    except RuntimeError as error:  # it would call the network an observation
        raise error.__cause__ or error from None


def changed_settings(stored: Signatures, now: Signatures) -> list[str]:
    """Those that are not known to be the same. A run that stored no signatures shows no change."""
    pairs = {name: (stored[name], now[name]) for name in now if name in stored}
    return [
        name
        for name, (a, b) in pairs.items()
        if len(a) != len(b) or not all(map(signatures.same_signature, a, b))
    ]


def changed_since_source(config: TrainConfig, source: TrainConfig, stored: Signatures) -> list[str]:
    """For `start_from`, which may well bring other rules and opponents, or name another reward."""
    kept = ("preset", "tables", "history_length", "width", "depth", "critic", *RULE_FIELDS)
    now = take_signatures(config.model_copy(update={name: getattr(source, name) for name in kept}))
    same_names = {name for name, _ in config.own_parts.items() & source.own_parts.items()}
    return [name for name in changed_settings(stored, now) if name in {"observation", *same_names}]


def change_refusal(
    run: object,
    setting: str,
    config: TrainConfig,
    remedy: str,
    fingerprints: Iterable[tuple[str, str]] = (),
) -> Refusal:
    """For a setting that lists policies, `fingerprints` are each one's as stored and as it is."""
    if isinstance(named := config.stored()[setting], tuple):
        own = ", ".join(dict.fromkeys(each for each in named if each not in (*BOTS, SELF.name)))
        doubt = next(filter(None, itertools.starmap(doubt_about, fingerprints)), CHANGED)
        cause = f"{run} cannot go on as it was trained: a policy in {setting} ({own}) {doubt}"
    else:
        cause = f'the {setting} "{named}" gives other values than it did when {run} was trained'
    return Refusal(
        f"{cause}. If you know better, add --allow-changes (allow_changes=True). "
        f"Otherwise undo any change, or {remedy}."
    )


def require_distinct_evaluators(runs: Iterable[tuple[TrainConfig, Sequence[Policy]]]) -> None:
    """Of each config and its `evaluate_against`, whose scores are kept by table and name."""
    known: dict[tuple[Rules, str], tuple[object, Policy]] = {}
    for config, evaluators in runs:
        given = zip((*BOTS, *config.evaluate_against), (*map(load, BOTS), *evaluators), strict=True)
        for (source, policy), rules in itertools.product(given, config.table_rules):
            first_source, first = known.setdefault((rules, describe(policy)), (source, policy))
            known_as = (fingerprint(each, rules) for each in (first, policy))
            if source != first_source and not signatures.same_signature(*known_as):
                raise Refusal(
                    f'evaluate_against has a policy called "{describe(policy)}", and so is another '
                    "one: their scores would be mixed up. Give it a name of its own."
                )
