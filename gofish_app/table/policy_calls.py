"""Calling a policy that may be a user's own, from any thread."""

from __future__ import annotations

import logging
import threading
from contextlib import AbstractContextManager, nullcontext

from gofish_agents.bots import Bot, HardBot, TipsBot
from gofish_agents.networks.expert import Expert
from gofish_agents.networks.policy_file import NetworkPolicy
from gofish_agents.search import SearchPolicy
from gofish_env import Policy, Rules
from gofish_env.checks import Refusal
from gofish_env.policy import require_rules

_BUILT_IN = (Bot, HardBot, TipsBot, Expert, NetworkPolicy, SearchPolicy)
_users_code = threading.Lock()


def is_built_in(policy: Policy) -> bool:
    """Such a policy keeps nothing from one ask to the next. A subclass may."""
    return type(policy) in _BUILT_IN


def thread_guard(policy: Policy) -> AbstractContextManager[object]:
    """Users' policies take turns, since they may share anything. A built-in waits for nobody."""
    return nullcontext() if is_built_in(policy) else _users_code


def require_playable(policy: Policy, rules: Rules) -> None:
    try:
        with thread_guard(policy):
            require_rules(policy, rules)
    except Refusal:
        if not isinstance(policy, Expert):
            raise
        # Its own words suggest policies that the pages do not offer.
        raise Refusal(
            "expert has no network for these rules. Choose hard, which plays any."
        ) from None


def log_failure(words: str, cause: BaseException | None) -> None:
    """The traceback goes to the terminal, and never to a page: it may name hidden cards."""
    logging.getLogger(__name__).error("%s", words, exc_info=cause)
