"""Every game that some policies can play on a tiny deck, to check estimates against."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from gofish_agents.records.games import NO_ASK, Games
from gofish_env import GameBatch, Policy, Rules, View
from gofish_env.kernel_api import view_logs
from gofish_env.utils.arrays import Array


def every_deck(rules: Rules) -> Games:
    """Each order of the ranks once, so all are equally likely. No ask has been made."""
    decks, left = np.zeros((1, 0), np.int8), np.full((1, rules.ranks), rules.suits)
    for _ in range(rules.deck_size):
        rows, ranks = np.nonzero(left)
        decks = np.column_stack([decks[rows], ranks.astype(np.int8)])
        left = left[rows] - (ranks[:, np.newaxis] == np.arange(rules.ranks))
    return Games(rules, decks, np.zeros((len(decks), 0), np.int8))


def games_that_fit(view: View, actions: Sequence[int]) -> Games:
    """Those in which `actions` are legal and show the seat of `view` just what it saw."""
    games = every_deck(view.rules)
    for action in actions:
        games = then(_take(games, games.replay().views().action_mask[:, action] != 0), action)
    seen, wanted = view_logs(_replay_with_logs(games).views(seats=view.seat)), view_logs(view)
    padded = np.zeros(seen.shape[1], seen.dtype)
    padded[: wanted.shape[1]] = wanted[0]
    return _take(games, (seen == padded).all(axis=1))


def _take(games: Games, rows: Array) -> Games:
    return Games(games.rules, games.decks[rows], games.actions[rows])


def _replay_with_logs(games: Games) -> GameBatch:
    batch = games.deal(keep_log=True)
    for _ in games.steps(batch):
        pass
    return batch


def then(games: Games, actions: Array | int) -> Games:
    """With one more ask in each."""
    column = np.broadcast_to(actions, len(games.decks)).astype(np.int8)
    return games._replace(actions=np.column_stack([games.actions, column]))


def every_ending(games: Games, policies: Sequence[Policy]) -> tuple[Games, Array]:
    """All the ways for `policies`, by seat, to finish equally likely `games`, and their chances."""
    chances = np.full(len(games.decks), 1 / len(games.decks))
    while not (batch := _replay_with_logs(games)).over.all():
        odds = np.zeros((len(batch), games.rules.num_actions + 1))
        odds[batch.over, NO_ASK] = 1.0
        for seat, policy in enumerate(policies):
            if len(rows := np.flatnonzero(~batch.over & (batch.movers == seat))):
                odds[rows, :NO_ASK] = policy.probabilities(batch.views(rows))
        rows, actions = np.nonzero(odds)
        chances = chances[rows] * odds[rows, actions]
        games = then(_take(games, rows), np.where(batch.over[rows], NO_ASK, actions))
    return games, chances


def exact_action_values(view: View, actions: Sequence[int], policy: Policy) -> Array:
    """What `action_values` estimates, if `policy` plays on in every seat."""
    fitting, values = games_that_fit(view, actions), np.full(view.rules.num_actions, -np.inf)
    for action in view.legal_actions():
        ended, chances = every_ending(then(fitting, action), [policy] * view.rules.players)
        values[action] = chances @ ended.replay().win_shares()[:, view.seat]
    return values
