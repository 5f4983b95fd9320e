"""From a built-in's name to a JAX function."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeAlias

import jax
import jax.numpy as jnp
from jax import Array

from gofish_agents.action_selection import TIE
from gofish_agents.bots import BOTS
from gofish_agents.jax import bots, network
from gofish_agents.neural.shipped import OBSERVATION, Master, shipped_weights
from gofish_agents.stalls import stall_penalties
from gofish_env import Encoding, Rules
from gofish_env.jax.observations import encode
from gofish_env.jax.table import View, legal_asks
from gofish_env.rule_support import RULES_V1, require_supported
from gofish_env.rules import check_rules
from gofish_env.utils.checks import one_of

JaxPolicy: TypeAlias = Callable[[View], Array]


def policy(name: str, rules: Rules | None = None) -> JaxPolicy:
    """Give a built-in policy as a pure function, with the probabilities of the usual one.

    Args:
        name: One of `BOTS`, `"master"` or `"master-v1"`.
        rules: The rules of the table. None takes the default.

    Returns:
        A function from the mover's `View` to `[action]`: the log-probability of each ask, for
            `jax.random.categorical`. An illegal ask has `-inf`.

    Raises:
        Refusal: If there is no such policy in JAX.

    Examples:
        >>> import jax
        >>> from gofish_agents.jax import policy
        >>> from gofish_env.jax import GoFish
        >>> env, key = GoFish(), jax.random.key(0)
        >>> state = env.init(key)
        >>> action = jax.random.categorical(key, policy("easy")(env.view(state)))
        >>> bool(state.legal_action_mask[action])
        True
    """
    one_of("JAX policy", name, (*BOTS, "master", Master.family))
    encoding = Encoding(table := check_rules(rules), OBSERVATION)
    require_supported(name, RULES_V1, table)

    def log_probabilities(view: View) -> Array:
        legal = legal_asks(table, view)
        if name in BOTS:
            scores = jnp.where(legal, bots.score_asks(name, table, view), -jnp.inf)
            logits, legal = jnp.zeros(legal.shape), scores >= scores.max() - TIE
        else:
            observation = encode(encoding, view)
            logits = network.logits(shipped_weights(Master.family), encoding, observation)
            logits -= stall_penalties(encoding, observation, view.table.asks).reshape(logits.shape)
        return jax.nn.log_softmax(jnp.where(legal, logits, -jnp.inf).ravel())

    return log_probabilities
