"""From a bot or a shared network to a JAX function."""

from collections.abc import Callable, Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.nn import relu

from gofish_agents.action_selection import TIE
from gofish_agents.bots import Bot
from gofish_agents.jax import bots
from gofish_agents.loading import PolicyLike, is_built_in, load
from gofish_agents.neural.shared import layers
from gofish_agents.neural.shared.weights import SEES_BOOKED_ASKS, Weights, size_of
from gofish_agents.neural.shipped import OBSERVATION, Master, shipped_weights
from gofish_agents.stalls import stall_penalties
from gofish_env import Encoding, Policy, Refusal, Rules
from gofish_env.jax.arrays import usual_promotion
from gofish_env.jax.table import View, encode, legal_asks
from gofish_env.rules import check_rules


def policy(name: PolicyLike, rules: Rules | None = None) -> Callable[[View], Array]:
    """Give a bot or a shared network as a pure function, with the probabilities of the usual one.

    Args:
        name: One of `BOTS`, `"master"`, or a run or policy file of the shared network without a
            history or a state, as anything that `load` takes.
        rules: The rules of the table. None takes the default.

    Returns:
        A function from the mover's `View` to `[action]`: the log-probability of each ask, for
            `jax.random.categorical`. An illegal ask has `-inf`.

    Raises:
        Refusal: If JAX cannot play the policy, or the policy cannot play these rules.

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
    logits = by_number([load(name)], table := check_rules(rules))

    @usual_promotion()
    def log_probabilities(view: View) -> Array:
        legal = legal_asks(table, view).ravel()
        return jax.nn.log_softmax(jnp.where(legal, logits(view, 0), -jnp.inf))

    return log_probabilities


def by_number(members: Sequence[Any], rules: Rules) -> Callable[[View, Any], Array]:
    """From a view and a member's number to its logits. A batch runs every member in every game,
    so the bots of one style share a pass, in which their weights are data."""
    groups: dict[Any, list[int]] = {}
    for number, member in enumerate(members):
        if isinstance(member, Policy):
            _require_playable(member, rules)
        groups.setdefault(member.style if isinstance(member, Bot) else ~number, []).append(number)

    def logits(view: View, number: Any) -> Array:
        chosen = None
        for numbers in groups.values():
            first, is_member = members[numbers[0]], number == np.array(numbers)
            if isinstance(first, Bot):
                table = np.array([members[each].weights(rules) for each in numbers], np.float32)
                weights = (table * is_member[:, None]).sum(axis=0) if numbers[1:] else table[0]
                own = _best(rules, view, bots.score_asks(first.style, rules, view, weights))
            elif isinstance(first, Policy):
                own = _network(first, rules, view)
            elif (shape := jnp.shape(own := first(view))) != (rules.num_actions,):
                raise Refusal(f"an opponent gives {rules.num_actions} logits, not {shape}.")
            chosen = own if chosen is None else jnp.where(is_member.any(), own, chosen)
        return jnp.asarray(chosen)

    return logits


def _require_playable(member: Any, rules: Rules) -> None:
    is_known = isinstance(member, Bot | Master) or getattr(member, "weights", None) is not None
    if not (is_built_in(member) and is_known):
        raise Refusal(
            f'JAX cannot play "{member.name}". It plays the bots, master, and a shared network '
            "without a history or a state. SingleSeat also takes mixtures, and JAX functions."
        )
    member.check_rules(rules)


def _network(member: Any, rules: Rules, view: View) -> Array:
    is_shipped = isinstance(member, Master)
    encoding = Encoding(rules, OBSERVATION if is_shipped else member.encoding.name)
    weights = shipped_weights(member.family) if is_shipped else member.weights
    logits = _actor(weights, encoding, observation := encode(encoding, view))
    if is_shipped:
        logits -= stall_penalties(encoding, observation, view.table.asks).reshape(logits.shape)
    return _best(rules, view, logits) if member.play == "greedy" else logits.ravel()


def _actor(weights: Weights, encoding: Encoding, observation: Array) -> Array:
    """[opponent, rank]: the shared network's logits."""

    def linear(name: str, inputs: Array) -> Array:
        # A GPU would otherwise round the products, and play another game.
        product = jnp.dot(inputs, weights[f"{name}.weight"].T, precision="highest")
        return product + weights.get(f"{name}.bias", 0)

    def module(prefix: str, *names: str) -> SimpleNamespace:
        return SimpleNamespace(activate=relu, **{n: partial(linear, prefix + n) for n in names})

    net = module("", "embed", "summarise", "weigh")
    net.sees_booked_asks = weights[SEES_BOOKED_ASKS]
    net.exchanges = [
        module(f"exchanges.{level}.", "own", "table", "same_rank", "same_opponent")
        for level in range(size_of(weights)[1] - 1)
    ]
    return layers.logits(jnp, net, layers.encode(jnp, net, encoding, observation[None]))[0]


def _best(rules: Rules, view: View, scores: Array) -> Array:
    """Logits that choose evenly among the best legal asks."""
    scores = jnp.where(legal_asks(rules, view), scores, -jnp.inf).ravel()
    return jnp.where(scores >= scores.max() - TIE, 0.0, -jnp.inf)
