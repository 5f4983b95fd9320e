"""The policies that a config names, loaded."""

from contextlib import suppress
from functools import cache, partial

from gofish_agents import Mixture, load
from gofish_agents.mixture import read_mixture
from gofish_agents.neural.policy_file import NetworkPolicy
from gofish_env import Policy, Refusal
from gofish_env.policy import require_rules
from gofish_env.utils.user_code import is_import_path
from gofish_train.config import TrainConfig
from gofish_train.league import SELF


def load_opponents(
    config: TrainConfig, trust: bool = False, allow_changes: bool = False, transfer: bool = False
) -> tuple[list[Policy], list[Policy]]:
    """`opponents` and `evaluate_against`. What is named twice is one object."""

    @cache
    def read(source: str) -> Policy:
        if weights := read_mixture(source):
            return Mixture(weights, _load=seated)
        opener = partial(load, source, allow_changes=allow_changes, transfer=transfer)
        try:
            return SELF if source == SELF.name else opener(trust=trust)
        except Refusal:
            if not _has_the_runs_observation(source, config):
                raise
            return opener(observation=config.observation)

    def seated(source: str | Policy) -> Policy:
        policy = source if isinstance(source, Policy) else read(source)
        for rules in config.table_rules:
            require_rules(policy, rules)
        return policy

    return list(map(seated, config.opponents)), list(map(seated, config.evaluate_against))


def _has_the_runs_observation(source: str, config: TrainConfig) -> bool:
    """A file that was made for the observation that the config names needs no trust."""
    with suppress(Refusal):
        policy = load(source, observation=config.observation, allow_changes=True)
        if isinstance(policy, NetworkPolicy) and is_import_path(policy.encoding.name):
            return policy.stored_observation == policy.encoding.name
    return False
