"""From the rules that a user set to the rules of a table."""

from typing import Any

from gofish_agents.evaluation.arena import choose_rules
from gofish_env import Policy, Refusal, Rules
from gofish_env.policy import own_rules
from gofish_env.rules import PRESET_FIELDS, change_rules, nearest_preset


def rules_from_flags(policies: list[Policy], preset: str | None = None, **fields: Any) -> Rules:
    """The rules that a policy was made for, or else the defaults, changed by the flags given."""
    own = own_rules(*policies) or Rules()
    return choose_rules(change_by_flags(own, preset, **fields), *policies, every_ask=True)


def change_by_flags(rules: Rules, preset: str | None = None, **fields: Any) -> Rules:
    fields = {name: value for name, value in fields.items() if value is not None}
    if preset is None:
        return change_rules(rules, **fields)
    if name := min(nearest_preset(rules)[1].keys() - {*fields, *PRESET_FIELDS}, default=None):
        raise Refusal(
            f"the policy was made for ({rules}), and --preset does not say whether {name} "
            "stays: give that rule's flag too."
        )
    return Rules.preset(preset, **{"players": rules.players} | fields)
