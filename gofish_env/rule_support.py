"""Which rules a policy or a sampler was written for, so that it refuses any other."""

import sys
from collections.abc import Container, Mapping
from typing import Any, TypeAlias

from gofish_env.rules import RULE_FIELDS, Rules
from gofish_env.utils.checks import Refusal, one_of

#: The values that are supported, by field. A field that is left out must be at its default.
SupportedRules: TypeAlias = Mapping[str, Container[Any]]

# Never add to this. Whatever has learned a later rule declares `RULES_V1 | {name: values}`.
RULES_V1: dict[str, Container[Any]] = {
    "players": range(2, 11),
    "ranks": range(2, 14),
    "suits": range(2, 5),
    "hand_size": range(1, 27),
    "refill": range(sys.maxsize),
    "refill_at_once": (False, True),
    "after_miss": ("next", "asked"),
    "must_hold": (True, False),
    "ends": ("all_books", "first_out", "empty_pond", "first_out_or_empty_pond"),
    "go_again": ("hit_or_lucky", "hit", "never"),
}


def require_supported(who: str, supported: SupportedRules, rules: Rules) -> None:
    """`max_asks` changes no view, and the default `hand_size` is that of the table's size."""
    for name in supported.keys() - RULE_FIELDS.keys():
        one_of("rule", name, RULE_FIELDS)
    for name, value in vars(rules).items():
        if name in supported:
            is_supported = value in supported[name]
        elif name == "hand_size":
            is_supported = value == Rules(players=rules.players).hand_size
        else:
            is_supported = name == "max_asks" or value == getattr(Rules, name)
        if not is_supported:
            raise Refusal(f"{who} does not support the rule {name}={value}.")
