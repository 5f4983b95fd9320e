"""Several policies as one, of which a member is drawn for each game and seat."""

from collections.abc import Sequence

import numpy as np

from gofish_env.policy import (
    Policy,
    RecurrentPolicy,
    act_with_state,
    actions_in_space,
    asks_shown,
    initial_state,
    own_rules,
)
from gofish_env.rules import Rules
from gofish_env.utils.arrays import Array
from gofish_env.views import Views

_UNDRAWN = -1


class BaseMixture(RecurrentPolicy):
    """Environments and matches seat its members themselves. For any other caller it is a recurrent
    policy, whose state holds the member that it drew, and each member's own state."""

    def __init__(self, policies: Sequence[Policy], weights: Array) -> None:
        members, weights = members_of(policies, weights)
        self.members, self.weights = tuple(members), tuple((weights / weights.sum()).tolist())
        shown = [asks_shown(each) for each in members]
        self.asks_read = None if None in shown else max(each or 0 for each in shown)
        self.needs_log = self.asks_read != 0
        self.thread_safe = all(each.thread_safe for each in members)
        self.rules = own_rules(*members)

    def check_rules(self, rules: Rules) -> None:
        """Refuse rules that any member cannot play.

        Args:
            rules: The rules of the table.
        """
        for member in self.members:
            member.check_rules(rules)

    def initial_state(self, count: int) -> Array:
        """Make the state of seats that have yet to draw their members.

        Args:
            count: The number of seats.
        """
        parts = {"member": np.full(count, _UNDRAWN)} | {
            str(number): initial_state(member, count)
            for number, member in enumerate(self.members)
            if isinstance(member, RecurrentPolicy)
        }
        state = np.zeros(count, [(name, x.dtype, x.shape[1:]) for name, x in parts.items()])
        for name, part in parts.items():
            state[name] = part
        return state

    def act_with_state(
        self, views: Views, state: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Let each seat's member ask, after drawing one for a seat that has none.

        Args:
            views: The views of seats that are to move.
            state: `[view]`: each seat's state.
            rng: The source of all randomness.
        """
        drawn, actions = state["member"], np.empty(len(views), np.int64)
        new = np.flatnonzero(drawn == _UNDRAWN)
        drawn[new] = rng.choice(len(self.members), len(new), p=self.weights)
        for number in np.unique(drawn):
            member, rows = self.members[number], np.flatnonzero(drawn == number)
            seen = views[rows]
            if isinstance(member, RecurrentPolicy):
                own = state[str(number)]
                chosen, own[rows] = act_with_state(member, seen, own[rows], rng)
            else:
                chosen = member.act_batch(seen, rng)
            actions[rows] = actions_in_space(member, chosen, seen)
        return actions, state


def members_of(
    policies: Sequence[Policy], weights: Array | None = None
) -> tuple[list[Policy], Array]:
    """`policies` with each mixture's members in its place, and the weights, which are 1 if not
    given, shared out among those. A policy without weight is left out."""
    members, shares = list[Policy](), []
    for number, policy in enumerate(policies):
        weight = 1.0 if weights is None else weights[number]
        if weight and isinstance(policy, BaseMixture):
            members += policy.members
            shares += [weight * each for each in policy.weights]
        elif weight:
            members.append(policy)
            shares.append(weight)
    return members, np.array(shares)


def seat_members(
    policies: Sequence[Policy], lineups: Array, rng: np.random.Generator
) -> tuple[list[Policy], Array]:
    """As `members_of`, and `lineups` with a member drawn for each seat of a mixture."""
    members, seated = list[Policy](), np.empty_like(lineups)
    for place, policy in enumerate(policies):
        own, weights = members_of([policy])
        seats = lineups == place
        drawn = rng.choice(len(own), seats.sum(), p=weights) if len(own) > 1 else 0
        seated[seats] = len(members) + drawn
        members += own
    return members, seated
