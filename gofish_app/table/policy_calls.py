"""Calling a policy that may be a user's own, from any thread."""

import copy
import logging
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import TypeAlias

import numpy as np

from gofish_agents.loading import is_built_in
from gofish_agents.neural.shipped import Expert
from gofish_app.table.rule_words import title
from gofish_env import Policy, RecurrentPolicy, Refusal, Rules, View, Views
from gofish_env.policy import act_with_state, actions_in_space, initial_state, require_rules
from gofish_env.rules import same_game
from gofish_env.utils.arrays import Array

#: What a recurrent policy remembers in one seat. None before its first ask, and for other policies.
State: TypeAlias = Array | None

_users_code = threading.Lock()


def thread_guard(policy: Policy) -> AbstractContextManager[object]:
    """Users' policies take turns, since they may share anything. A built-in waits for nobody."""
    return nullcontext() if is_built_in(policy) else _users_code


def why_unplayable(policy: Policy, rules: Rules) -> str | None:
    try:
        with thread_guard(policy):
            require_rules(policy, rules)
    except Refusal as error:
        # Their own words name the fields of Rules, and policies that the pages do not offer.
        if isinstance(policy, Expert):
            return "expert has no network for these rules. Choose master, which plays any."
        if isinstance(own := policy.rules, Rules) and not same_game(own, rules):
            return f"{policy.name} was made for ({title(own)}) and cannot play ({title(rules)})."
        return str(error) or f"{policy.name} cannot play these rules."
    return None


def require_playable(policy: Policy, rules: Rules) -> None:
    if reason := why_unplayable(policy, rules):
        raise Refusal(reason)


@contextmanager
def as_coach(policy: Policy, rules: Rules) -> Iterator[None]:
    try:
        require_playable(policy, rules)
        yield
    except Refusal:
        raise
    except Exception as error:  # a user's policy may raise anything
        log_failure(f"{policy.name} failed to give advice.", error)
        raise Refusal(f"{policy.name} failed, and the terminal has the details.") from error


def choose(policy: Policy, view: View, state: State, rng: np.random.Generator) -> tuple[int, State]:
    """The policy's action and its next state. `state` stays as it is, so that undo can use it."""
    with thread_guard(policy):
        if not isinstance(policy, RecurrentPolicy):
            return policy.act(view, rng), None
        before, views = _copy_for(policy, state), Views.stack([view])
        actions, after = act_with_state(policy, views, before, rng)
        (action,) = actions_in_space(policy, actions, views)
        return int(action), copy.deepcopy(after.astype(before.dtype))


def probabilities_of(policy: Policy, view: View, state: State) -> Array:
    """Raises NotImplementedError if the policy gives none."""
    with thread_guard(policy):
        views = Views.stack([view])
        if isinstance(policy, RecurrentPolicy):
            given = policy.probabilities_with_state(views, _copy_for(policy, state))
        else:
            given = policy.probabilities(views)
        return np.array(given, np.float64).ravel()


def _copy_for(policy: RecurrentPolicy, state: State) -> Array:
    """A policy may write over the state that it is given."""
    return copy.deepcopy(initial_state(policy, 1) if state is None else state)


def log_failure(words: str, cause: BaseException | None) -> None:
    """The traceback goes to the terminal, and never to a page: it may name hidden cards."""
    logging.getLogger(__name__).error("%s", words, exc_info=cause)
