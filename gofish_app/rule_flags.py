"""From the rules that a user set to the rules of a table."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gofish_env import Policy, Rules


def rules_from_flags(policies: list[Policy], preset: str | None = None, **fields: Any) -> Rules:
    """The rules that a policy was made for, or else the defaults, changed by the flags given."""
    from gofish_agents.evaluation.arena import choose_rules
    from gofish_env import Rules
    from gofish_env.policy import own_rules

    fields = {name: value for name, value in fields.items() if value is not None}
    own = own_rules(*policies)
    if own is not None:
        keeps_own = preset is None and fields.get("players", own.players) == own.players
        kept = vars(own) if keeps_own else {"players": own.players}
        fields = kept | fields
    return choose_rules(Rules.preset("classic" if preset is None else preset, **fields), *policies)
