"""Compiling at the start what would otherwise be compiled while a person waits for a reply."""

from collections.abc import Iterable

import numpy as np

from gofish_agents import Record, SearchPolicy, load
from gofish_agents.analysis.decisions import Turn, chances_through
from gofish_agents.loading import is_built_in
from gofish_app.table.coach import advise
from gofish_app.table.policy_calls import choose, why_unplayable
from gofish_app.table.review import Review
from gofish_env import Game, Policy, Rules
from gofish_env.utils.seeding import derive_rng

# With two players, `search` searches only when the pond is nearly empty.
_LATE_POND = 5


def warm_up(policies: Iterable[Policy], rule_sets: Iterable[Rules]) -> None:
    """Play, advise and review an ask under each of the rules. Users' own code is not run."""
    rehearsed = [
        SearchPolicy(budget=1) if isinstance(policy, SearchPolicy) else policy
        for policy in policies
        if is_built_in(policy)
    ]
    rng = derive_rng(0, "warm up")
    # The default rules too, since a game under the others may end before it is late.
    for rules in dict.fromkeys([Rules(), *rule_sets]):
        game = _late_game(rules, rng)
        if game.over:
            continue
        view = game.view(game.mover)
        for policy in rehearsed:
            if not why_unplayable(policy, rules):
                choose(policy, view, None, rng)
                advise(view, policy)
        review = Review(Record.from_game(game.copy(), [""] * rules.players), view.seat)
        review.beats()
        _ = game.win_shares  # as at the end of a game
        review.position(0)
        Turn(view, view.legal_actions()[0]).rate(samples=1)
        chances_through(Record(rules, game.deck, game.actions[:1], review.record.players))


def _late_game(rules: Rules, rng: np.random.Generator) -> Game:
    game, bot = Game(rules, seed=0), load("medium")
    while not game.over and (view := game.view(game.mover)).pond_size > _LATE_POND:
        game.step(bot.act(view, rng))
    return game
