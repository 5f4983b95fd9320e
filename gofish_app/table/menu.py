"""The policies and rules that `play` and `replay` offer. A request only chooses among them."""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from gofish_agents import load
from gofish_agents.mixture import read_lineup
from gofish_agents.neural.policy_file import NetworkPolicy
from gofish_agents.neural.shipped import ShippedPolicy
from gofish_app.rule_flags import rules_from_flags
from gofish_app.table.human_game import TABLE_SIZES, check_table_size
from gofish_app.table.names import display_names
from gofish_app.table.policy_calls import why_unplayable
from gofish_env import Policy, Rules
from gofish_env.policy import own_rules
from gofish_env.rules import PRESETS, RULE_FIELDS
from gofish_env.utils.checks import Refusal, one_of

LEVELS = ("easy", "medium", "hard", "expert", "master")
DEFAULT_OPPONENT = "medium"
DEFAULT_COACH = "master"


class RulesChoice(NamedTuple):
    """Rules as the page sets them: a preset or a custom set, and the house rules."""

    preset: str
    players: int
    must_hold: bool = True
    ends: str = "all_books"
    go_again: str = "hit_or_lucky"
    refills: bool = True

    def applied_to(self, plain: Rules) -> Rules:
        refill = (plain.refill or Rules.refill) if self.refills else 0
        return dataclasses.replace(
            plain, must_hold=self.must_hold, ends=self.ends, go_again=self.go_again, refill=refill
        )


class Menu:
    """The levels, and the policies `named` on the command line. All are loaded at once."""

    def __init__(
        self, named: Sequence[str] = (), coach: str | None = None, **permissions: Any
    ) -> None:
        self.named = read_lineup(list(named))
        self.coach = DEFAULT_COACH if coach is None else coach
        self._refusals: dict[Rules, dict[str, str]] = {}
        given = self.named if coach is None else [*named, coach]
        self.names = list(dict.fromkeys([*LEVELS, *given]))
        self._policies = {name: load(name, **permissions) for name in self.names}
        self._advisers = {name: _as_adviser(policy) for name, policy in self._policies.items()}
        titles = [name.title() if name in LEVELS else name for name in self.names]
        self.labels = dict(zip(self.names, display_names(titles, "policy"), strict=True))

    def __getitem__(self, name: str) -> Policy:
        return self._policies[one_of("policy on offer", name, self.names)]

    def adviser(self, name: str) -> Policy:
        return self._advisers[one_of("policy on offer", name, self.names)]

    def policies(self) -> list[Policy]:
        """Each policy on offer, as an opponent and as a coach."""
        advisers = [each for name, each in self._advisers.items() if each is not self[name]]
        return [*self._policies.values(), *advisers]

    def describe(self) -> dict[str, Any]:
        """For a page: the policies, and the coaches in the order in which it should try them."""
        policies = [{"name": name, "label": label} for name, label in self.labels.items()]
        return {"policies": policies, "coaches": [self.coach, DEFAULT_COACH]}

    def refusals(self, rules: Rules) -> dict[str, str]:
        """Why each policy that cannot play under `rules` cannot."""
        if rules not in self._refusals:
            reasons = {name: why_unplayable(self[name], rules) for name in self.names}
            self._refusals[rules] = {name: reason for name, reason in reasons.items() if reason}
        return self._refusals[rules]

    def opponents(self, players: int) -> list[str]:
        """Who starts in the other seats: the named policies, in turn."""
        named = self.named or [DEFAULT_OPPONENT]
        return [named[place % len(named)] for place in range(players - 1)]

    def first_rules(self, players: int | None = None, **flags: Any) -> Rules:
        """The first named policy's own rules, or else a seat for each, changed by the flags."""
        first = [self[name] for name in self.named[:1]]
        if players is not None:
            check_table_size(players)
        elif first and own_rules(*first) is None:
            players = min(len(self.named) + 1, TABLE_SIZES[-1])
        rules = rules_from_flags(first, players=players, **flags)
        check_table_size(rules.players)
        return rules

    def rule_sets(self, first: Rules) -> dict[RulesChoice, Rules]:
        """Each preset, and any other that `first` or a named policy needs, by each house rule."""
        sets: dict[RulesChoice, Rules] = {}
        for preset, players in itertools.product(PRESETS, TABLE_SIZES):
            sets.update(_with_house_rules(preset, Rules.preset(preset, players=players)))
        labels = itertools.chain(["custom"], (f"custom_{n}" for n in itertools.count(2)))
        for rules in filter(None, [first, *(own_rules(self[name]) for name in self.named)]):
            if rules not in sets.values():
                check_table_size(rules.players)
                sets.update(_with_house_rules(next(labels), rules))
        return sets


def _with_house_rules(preset: str, rules: Rules) -> Iterator[tuple[RulesChoice, Rules]]:
    ends, go_again = RULE_FIELDS["ends"].choices, RULE_FIELDS["go_again"].choices
    for house_rules in itertools.product((True, False), ends, go_again, (True, False)):
        choice = RulesChoice(preset, rules.players, *house_rules)
        with suppress(Refusal):  # a deal that leaves no pond cannot end on an empty one
            yield choice, choice.applied_to(rules)


def _as_adviser(policy: Policy) -> Policy:
    """A greedy network shows its softmax, which has the same top."""
    is_network = isinstance(policy, NetworkPolicy | ShippedPolicy)
    return load(policy, play="sample") if is_network else policy
