"""The policies and tables that `play` and `replay` offer. A request only chooses among them."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from gofish_agents import load
from gofish_agents.evaluation.arena import own_rules
from gofish_agents.networks.expert import Expert
from gofish_agents.networks.policy_file import NetworkPolicy
from gofish_app.rule_flags import rules_from_flags
from gofish_app.table.review import display_name
from gofish_app.table.sitting import TABLE_SIZES, check_table_size
from gofish_env import Policy, Rules
from gofish_env.checks import one_of
from gofish_env.rules import PRESETS

LEVELS = ("easy", "medium", "hard", "expert")
DEFAULT_OPPONENT = "medium"
DEFAULT_COACH = "expert"


class Menu:
    """The levels, and the policies `named` on the command line, which are loaded at once."""

    def __init__(self, named: Sequence[str] = (), coach: str | None = None) -> None:
        self.named = list(named)
        self.coach = DEFAULT_COACH if coach is None else coach
        given = self.named if coach is None else [*named, coach]
        self.names = list(dict.fromkeys([*LEVELS, *given]))
        self._loaded = {name: load(name) for name in dict.fromkeys(given)}
        self._advisers: dict[str, Policy] = {}

    def __getitem__(self, name: str) -> Policy:
        if one_of("policy on offer", name, self.names) not in self._loaded:
            self._loaded[name] = load(name)
        return self._loaded[name]

    def adviser(self, name: str) -> Policy:
        """The policy as a coach. A greedy network shows its softmax, which has the same top."""
        if name not in self._advisers:
            policy = self[name]
            is_network = isinstance(policy, NetworkPolicy | Expert)
            self._advisers[name] = load(policy, play="sample") if is_network else policy
        return self._advisers[name]

    def label(self, name: str) -> str:
        return name.title() if name in LEVELS else display_name(name)

    def refusals(self, rules: Rules) -> dict[str, str]:
        """Why each policy that cannot play under `rules` cannot."""
        reasons = {}
        for name in self.names:
            try:
                self[name].check_rules(rules)
            except (ValueError, OSError) as error:
                reasons[name] = str(error)
        return reasons

    def opponents(self, players: int) -> list[str]:
        """Who starts in the other seats: the named policies, in turn."""
        return list(
            itertools.islice(itertools.cycle(self.named or [DEFAULT_OPPONENT]), players - 1)
        )

    def first_table(self, preset: str | None = None, players: int | None = None) -> Rules:
        """The first named policy's own rules, or else a seat for each, changed by the flags."""
        first = [self[name] for name in self.named[:1]]
        if players is not None:
            check_table_size(players)
        elif first and own_rules(*first) is None:
            players = min(len(self.named) + 1, TABLE_SIZES[-1])
        rules = rules_from_flags(first, preset, players=players)
        check_table_size(rules.players)
        return rules

    def tables(self, first: Rules) -> dict[tuple[str, int], Rules]:
        """By name and size: each preset, and other rules that `first` or a named policy needs."""
        tables = {
            (preset, players): Rules.preset(preset, players=players)
            for preset in PRESETS
            for players in TABLE_SIZES
        }
        own = (own_rules(self[name]) for name in self.named)
        others = dict.fromkeys(
            rules for rules in (first, *own) if rules is not None and rules not in tables.values()
        )
        for number, rules in enumerate(others, 1):
            check_table_size(rules.players)
            tables[f"custom_{number}" if number > 1 else "custom", rules.players] = rules
        return tables


def summarise(rules: Rules) -> str:
    is_small = rules.deck_size < Rules().deck_size
    deck = f"{rules.ranks} ranks, and {rules.suits} cards to a book. " if is_small else ""
    when = "at once" if rules.refill_at_once else "on its turn"
    after_miss = "the player who was asked" if rules.after_miss == "asked" else "the next player"
    return (
        f"{deck}Hands of {rules.hand_size}. An empty hand draws {rules.refill} {when}. "
        f"After a miss, {after_miss} goes."
    )
