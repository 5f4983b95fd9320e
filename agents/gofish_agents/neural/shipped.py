"""The networks that ship with the package."""

import functools
from importlib.resources import files

import numpy as np

from gofish_agents.neural.logit_policy import LogitPolicy
from gofish_agents.neural.policy_file import NetworkPolicy, open_policy
from gofish_agents.neural.shared.network import Network
from gofish_agents.neural.shared.weights import migrate
from gofish_agents.stalls import patience, stall_penalties
from gofish_env import Encoding, Policy, Refusal, Rules, Views
from gofish_env.rule_support import RULES_V1
from gofish_env.rules import PRESETS, same_game
from gofish_env.utils.arrays import Array

FOLDER = files("gofish_agents.neural")
#: What the shipped shared networks read.
OBSERVATION = "belief"
_EXPERT_PLAYERS = (2, 3, 4)


@functools.cache
def shipped_weights(name: str) -> dict[str, Array]:
    with (FOLDER / f"{name}.npz").open("rb") as file:
        return migrate(dict(np.load(file)))


@functools.lru_cache(maxsize=32)
def shipped_network(name: str, rules: Rules) -> Network:
    return Network(shipped_weights(name), Encoding(rules, OBSERVATION))


class Master(LogitPolicy):
    """One shared network for every table."""

    #: The name of its weights, which stays if a user renames the policy.
    family = "master-v1"
    supported_rules, thread_safe = RULES_V1, True

    def __init__(self, play: str = "sample", name: str = "master") -> None:
        self.name, self.play = name, play

    def network(self, rules: Rules) -> Network:
        return shipped_network(self.family, rules)

    def _forward(self, network: Network, observations: Array, asks: Array) -> Array:
        logits = network.forward(observations)
        if max(asks.tolist(), default=0) > patience(network.encoding.rules):
            logits -= stall_penalties(network.encoding, observations, asks)
        return logits


class Pupil(Master):
    """The trained opponent that the benchmark's population holds out."""

    family, thread_safe = "pupil-v1", True


def expert_model(rules: Rules) -> bytes:
    """Where two presets agree, as classic and five_card do for 2 and 4 players, the first's."""
    for preset in PRESETS if rules.players in _EXPERT_PLAYERS else ():
        if same_game(rules, Rules.preset(preset, players=rules.players)):
            return (FOLDER / "experts" / f"{preset}_{rules.players}p.onnx").read_bytes()
    raise Refusal(
        f"expert covers 2, 3 and 4 players under the presets {', '.join(PRESETS)}, with no house "
        f'rule, not ({rules}): use "master" or "hard", which play any.'
    )


@functools.lru_cache(maxsize=32)
def _expert_at(rules: Rules, play: str) -> NetworkPolicy:
    policy = open_policy(expert_model(rules), "expert", play=play)
    policy.weights = None  # its seeded games are frozen, and our kernel rounds otherwise
    return policy


class Expert(Policy):
    """Plays each table with the network that was trained for it."""

    family, thread_safe = "expert", True
    play: str

    def __init__(self, play: str = "greedy", name: str = "expert") -> None:
        self.name, self.play = name, play

    def check_rules(self, rules: Rules) -> None:
        _expert_at(rules, self.play)

    def probabilities(self, views: Views) -> Array:
        return _expert_at(views.rules, self.play).probabilities(views)

    def act_batch(self, views: Views, rng: np.random.Generator) -> Array:
        return _expert_at(views.rules, self.play).act_batch(views, rng)


ShippedPolicy = Expert | Master
