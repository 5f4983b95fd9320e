"""The exact value of the best response to a policy, with two players on a small deck."""

import itertools
from dataclasses import dataclass

import numpy as np

from gofish_agents.evaluation.arena import choose_rules
from gofish_agents.evaluation.schedule import describe
from gofish_agents.loading import PolicyLike, load
from gofish_agents.solving import game_tree
from gofish_env import Policy, RecurrentPolicy, Refusal, Rules, Views
from gofish_env.mixture import members_of
from gofish_env.rule_support import RULES_V1, require_supported
from gofish_env.utils.arrays import Array

# By suits. One rank more has at least 20 times the decks, and more ways to play each.
MAX_EXACT_RANKS = {2: 5, 3: 4, 4: 3}
# A seat that may bluff has more asks to choose from, in longer games.
MAX_BLUFFING_RANKS = {2: 3, 3: 3, 4: 2}
# If a hit also passes the move, two bluffers can take the same cards back and forth for ever.
MAX_ASKS_IF_ENDLESS = 8
_NODES_AT_ONCE = 2048


@dataclass(frozen=True)
class BestResponse:
    """What a player that knows a policy, but sees only its own cards, can win against it.

    Attributes:
        policy: The name of the policy that was solved.
        rules: The rules of the game.
        seat_shares: The best response's exact win share from seat 0, and from seat 1.
    """

    policy: str
    rules: Rules
    seat_shares: tuple[float, float]

    @property
    def win_share(self) -> float:
        """The best response's win share, from 0 to 1: the mean of `seat_shares`."""
        return sum(self.seat_shares) / 2

    @property
    def exploitability(self) -> float:
        """The win share less 0.5. It is 0 for an equilibrium, and for nothing else."""
        return max(self.win_share - 0.5, 0.0)

    def __str__(self) -> str:
        first, second = self.seat_shares
        return (
            f"The best response to {self.policy} ({self.rules}) wins exactly "
            f"{self.win_share:.2%}: {first:.2%} from seat 0 and {second:.2%} from seat 1. "
            f"Exploitability: {100 * self.exploitability:.2f} points."
        )


def check_solvable(rules: Rules) -> None:
    require_supported("the exact solver", RULES_V1, rules)
    most_ranks = MAX_EXACT_RANKS if rules.must_hold else MAX_BLUFFING_RANKS
    if rules.players != 2 or rules.ranks > most_ranks[rules.suits]:
        sizes = [f"{ranks} ranks x {suits} suits" for suits, ranks in most_ranks.items()]
        where = "" if rules.must_hold else " with must_hold=False"
        raise Refusal(
            f"{rules.players} players with {rules.ranks} ranks x {rules.suits} suits are too many "
            f"to solve exactly{where}. What fits: 2 players and up to "
            f"{', '.join(sizes[:-1])} or {sizes[-1]}."
        )
    if not rules.must_hold and rules.go_again == "never" and rules.max_asks > MAX_ASKS_IF_ENDLESS:
        raise Refusal(
            "with must_hold=False and go_again=never, two seats can take the same cards back and "
            f"forth for ever. To solve that game, set max_asks to {MAX_ASKS_IF_ENDLESS} or less."
        )


def best_response(policy: PolicyLike, rules: Rules | None = None) -> BestResponse:
    """Compute exactly how much the best possible opponent wins against a policy.

    This walks the whole game tree, so it needs two players and a small deck: at most 5 ranks of 2
    suits, 4 ranks of 3, or 3 ranks of 4. With `must_hold=False`, the limit is 3 ranks of 2 or 3
    suits, or 2 ranks of 4, and if `go_again` is also `"never"`, `max_asks` must be at most 8.

    Args:
        policy: A policy, or any name that `load` accepts. It must define `probabilities`, or
            be a `Mixture` of such. The responder then knows the weights, and must infer the member
            from its play.
        rules: The rules to solve. By default, they are those that the policy was made for.

    Returns:
        The best response's win share from each seat, and the policy's exploitability.

    Raises:
        Refusal: If the game is too large, or the policy cannot play it. Also if the policy gives
            no probabilities, gives some that are not a distribution over the legal asks, or
            overrides `act_batch` and inherits `probabilities`.

    Examples:
        >>> from gofish_agents import best_response
        >>> from gofish_env import Rules
        >>> best = best_response("random", Rules(ranks=3, suits=3, hand_size=2))
        >>> round(best.win_share, 4), round(best.exploitability, 4)
        (0.5143, 0.0143)
    """
    player = load(policy)
    rules = choose_rules(rules, player)
    check_solvable(rules)
    shares = []
    for seat in range(2):
        # The order of a deal tells the responder nothing, and shows only in a policy's log.
        deals = game_tree.deals(rules, in_any_order=[seat] if player.needs_log else [0, 1])
        deals = deals.for_each_member(members_of([player])[1])
        shares.append(float(_values_by_view(deals, seat, player)[1].sum()))
    return BestResponse(describe(player), rules, (shares[0], shares[1]))


def checked_probabilities(policy: Policy, views: Views) -> Array:
    try:
        chances = np.asarray(policy.probabilities(views), np.float64)
    except NotImplementedError as error:
        if isinstance(policy, RecurrentPolicy):
            raise Refusal(f"{error} An exact solver needs that.") from None
        raise Refusal(
            f'"{policy.name}" does not give the probabilities of its asks, which an exact '
            "solver needs: define probabilities(views) in a subclass of Policy."
        ) from None
    if _inherits_probabilities(policy):
        raise Refusal(
            f'"{policy.name}" overrides act_batch but inherits probabilities, which may be those '
            "of another player: define probabilities(views) in the same class."
        )
    illegal = views.action_mask == 0
    if (
        chances.shape != illegal.shape
        or (chances < 0).any()
        or chances[illegal].any()
        or not np.allclose(chances.sum(axis=1), 1)
    ):
        raise Refusal(
            f'the probabilities of "{policy.name}" must have a row for each view '
            "that sums to 1 over its legal actions."
        )
    return chances


def _inherits_probabilities(policy: Policy) -> bool:
    for owner in (policy, *type(policy).__mro__):
        if "act_batch" in vars(owner) or "probabilities" in vars(owner):
            return "probabilities" not in vars(owner)
    return True


def _values_by_view(nodes: game_tree.Nodes, seat: int, policy: Policy) -> tuple[Array, Array]:
    """One node for each view of the responder, and the view's best win share times its reach."""
    examples, groups = nodes.group_by_view(np.arange(len(nodes.reach)), seat)
    if policy.needs_log:
        order = np.argsort(groups, kind="stable")
    else:
        order = _merge_same_hands(nodes, groups, 1 - seat)
    groups = groups[order]
    # A few views at a time, to the end of the game, so that memory stays small.
    parts = nodes.growth[order].cumsum() // _NODES_AT_ONCE
    starts = np.unique(np.searchsorted(groups, groups[np.unique(parts, return_index=True)[1]]))
    values = [
        _solve(nodes.take(order[start:stop]), groups[start:stop] - groups[start], seat, policy)
        for start, stop in itertools.pairwise([*starts, len(groups)])
    ]
    return examples, np.concatenate(values)


def _merge_same_hands(nodes: game_tree.Nodes, groups: Array, holder: int) -> Array:
    """In the order of `groups`, one row for each member and hand behind a view, with all its reach.

    Only a log tells in what order the hand's cards came.
    """
    rules = nodes.rules
    hands = nodes.states["hands"][:, holder, : rules.ranks]
    sizes = len(groups), nodes.members.max() + 1, *[rules.suits] * rules.ranks
    keys = np.ravel_multi_index((groups, nodes.members, *hands.T), sizes)
    _, kept, merged = np.unique(keys, return_index=True, return_inverse=True)
    nodes.reach[kept] = np.bincount(merged, nodes.reach)
    return kept


def _solve(nodes: game_tree.Nodes, groups: Array, seat: int, policy: Policy) -> Array:
    """The value of each of `groups`, which are the responder's views, numbered from 0."""
    ended = np.flatnonzero(nodes.over)
    values = np.zeros(groups[-1] + 1)
    np.add.at(values, groups[ended], nodes.reach[ended] * nodes.win_shares(ended)[:, seat])
    if len(ended) == len(groups):
        return values

    weights = _action_weights(nodes, seat, policy)
    parents, actions = np.nonzero(weights)
    children, asks = game_tree.after_asks(nodes.take(parents), actions)
    children.reach[:] *= weights[parents, actions][asks]
    examples, child_values = _values_by_view(children, seat, policy)

    asks = asks[examples]
    gains = np.zeros((len(values), nodes.rules.num_actions))
    np.add.at(gains, (groups[parents[asks]], actions[asks]), child_values)
    chooses = np.isin(np.arange(len(values)), groups[nodes.movers == seat])
    return values + np.where(chooses, gains.max(axis=1), gains.sum(axis=1))


def _action_weights(nodes: game_tree.Nodes, seat: int, policy: Policy) -> Array:
    """[node, action]: 1 for each ask open to the responder, and the policy's own chances."""
    weights = nodes.views(np.arange(len(nodes.reach)), seat).action_mask.astype(np.float64)
    waiting = np.flatnonzero(~nodes.over & (nodes.movers != seat))
    for number, member in enumerate(members_of([policy])[0]):
        if len(rows := waiting[nodes.members[waiting] == number]):
            examples, groups = nodes.group_by_view(rows, 1 - seat)
            weights[rows] = checked_probabilities(member, nodes.views(examples, 1 - seat))[groups]
    return weights
