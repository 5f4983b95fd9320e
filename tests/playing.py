"""Tables, decks, policies and play that many tests share."""

import random
from pathlib import Path

import numpy as np

from gofish_env import RANK_NAMES, Game, Policy, Rules
from gofish_env.kernel_api import batch_from_states, batch_states
from gofish_env.turns import play_turns

ROOT = Path(__file__).parent.parent
PRESETS = ("classic", "five_card", "draw_five")
ENCODINGS = ("hand", "memory", "belief", "history")
REWARDS = ("win", "books")

# Small decks meet the rare rules often: dealt books, refills, skips and nobody to ask.
TABLES = [
    Rules(),
    Rules.preset("five_card", players=3),
    Rules.preset("draw_five", players=4),
    Rules(players=10),
    Rules(players=3, ranks=5, suits=2, hand_size=2),
    Rules.preset("draw_five", players=3, ranks=6, suits=3, hand_size=2, refill=3),
]
HOUSE_RULES = [
    {"must_hold": False},
    {"ends": "first_out"},
    {"must_hold": False, "ends": "first_out"},
    {"go_again": "hit"},
    {"go_again": "never"},
    {"ends": "empty_pond"},
    {"ends": "first_out_or_empty_pond"},
    {"refill": 0},
    {"must_hold": False, "go_again": "never", "refill": 0},
]
HOUSE_TABLES = [
    Rules(must_hold=False),
    Rules(players=3, ends="first_out"),
    Rules.preset("draw_five", players=3, ranks=6, suits=3, hand_size=2, refill=3, must_hold=False),
    Rules(players=3, ranks=6, suits=3, hand_size=4, must_hold=False, ends="first_out"),
    Rules(go_again="hit", ends="first_out_or_empty_pond"),
    Rules.preset("draw_five", players=3, ranks=7, hand_size=2, go_again="never", ends="empty_pond"),
    Rules(players=3, ranks=6, suits=3, hand_size=2, refill=0, must_hold=False, go_again="hit"),
]


def stacked(hands, pond="", **fields):
    """A game from cards by name, such as ["A A", "A 2"], with `pond` on top of the other cards."""
    dealt = [[RANK_NAMES.index(card) for card in hand.split()] for hand in hands]
    rules = Rules(players=len(hands), hand_size=len(dealt[0]), **fields)
    top = [rank for lap in zip(*dealt, strict=True) for rank in lap]
    top += [RANK_NAMES.index(card) for card in pond.split()]
    rest = [rank for rank in range(rules.ranks) for _ in range(rules.suits - top.count(rank))]
    return Game(rules, deck=top + rest)


def ask(game, target, card):
    return game.step(game.rules.action(game.mover, target, RANK_NAMES.index(card)))


def cards(game, seat):
    return " ".join(np.repeat(RANK_NAMES[: game.rules.ranks], game.hands[seat]))


def positions(rules, seed):
    """One game of random asks, yielded at the deal and after every ask."""
    game, chooser = Game(rules, seed=seed), random.Random(seed)
    yield game
    while not game.over:
        legal = game.legal_actions()
        game.step(legal[int(chooser.random() * len(legal))])
        yield game


def finished_game(rules, seed):
    *_, game = positions(rules, seed)
    return game


def first_legal(masks):
    return np.argmax(masks, axis=-1)


def first_illegal(masks):
    return np.argmin(masks, axis=-1)


class Scripted(Policy):
    """Takes the action that `actions` lists for the ask that is due."""

    def __init__(self, actions):
        self.actions = np.array(actions)

    def act_batch(self, views, rng):
        return self.actions[views.asks]


class Spy(Policy):
    """Takes the first legal ask, and keeps what it was given."""

    def __init__(self):
        self.views, self.rngs = [], []

    def act_batch(self, views, rng):
        self.views.append(views)
        self.rngs.append(rng)
        return first_legal(views.action_mask)


def trace(env, steps=40):
    """All that an AEC, Gymnasium or vector environment shows from here on, as plain values."""
    seen = []
    for _ in range(steps):
        if hasattr(env, "agent_selection"):
            observation, reward, terminated, truncated, _ = env.last()
            seen.append((env.agent_selection, observation["observation"].tobytes(), reward))
            if terminated or truncated:
                env.reset()
            else:
                env.step(first_legal(observation["action_mask"]))
        else:
            observation, reward, terminated, truncated, _ = env.step(
                first_legal(env.unwrapped.action_masks())
            )
            seen.append((observation.tobytes(), np.asarray(reward).tolist()))
            if np.ndim(terminated) == 0 and (terminated or truncated):
                env.reset()
    return seen


def send_traces(envs, connection):
    connection.send([trace(env) for env in envs])


def played_out(count):
    """A value function that is right on average: `count` games that `hard` plays to the end."""
    from gofish_agents import load

    rng = np.random.default_rng(0)

    def values(batch):
        rules, states = batch.rules, batch_states(batch).repeat(count)
        places = np.arange(states["deck"].shape[1])
        top = rules.deck_size - batch.pond_sizes.repeat(count)[:, np.newaxis]
        shuffled = rng.uniform(top, rules.deck_size, states["deck"].shape)
        keys = np.where((top <= places) & (places < rules.deck_size), shuffled, places)
        states["deck"] = np.take_along_axis(states["deck"], keys.argsort(axis=1), axis=1)
        games, lineups = (
            batch_from_states(rules, states),
            np.zeros((len(states), rules.players), int),
        )
        play_turns(games, np.arange(len(states)), lineups, [load("hard")], rng)
        return games.win_shares().reshape(len(batch), count, -1).mean(axis=1)

    return values
