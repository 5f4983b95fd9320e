"""Every game counts, whether or not the learner gets a move in it."""

import random

import gymnasium
import numpy as np
import pytest

from gofish_agents import load
from gofish_agents.evaluation.series import score_episodes
from gofish_env import Rules, sample_actions
from gofish_env.rules import RULE_FIELDS
from playing import Scripted, first_legal, stacked

ID = "gofish_env:GoFish-v0"
# Seats 0 and 1 empty the pond.
CROWDED = Rules(players=10, ends="empty_pond")
TINY = Rules(players=3, ranks=5, suits=2, hand_size=2)


def short_games(count, seed=0):
    """Random rules, with decks so small that seats miss out."""
    rng = random.Random(seed)
    for _ in range(count):
        fields = {
            name: rng.choice(field.choices or (False, True))
            for name, field in RULE_FIELDS.items()
            if field.kind is not int
        }
        players, suits, hand = rng.randint(2, 6), rng.randint(2, 3), rng.randint(1, 3)
        ranks = players * hand // suits + rng.randint(1, 2) + (players * hand < suits)
        fields |= {"refill": rng.randint(0, 3), "max_asks": rng.choice((3, 12, 30))}
        yield Rules(players, ranks, suits, hand, **fields)


def gymnasium_games(rules, rng, name=ID):
    env = gymnasium.make(name, rules=rules, opponents="random", on_illegal="raise")
    for game in range(300):
        (_, info), over, earned = env.reset(seed=None if game else 0), False, 0
        while not over:
            action = sample_actions([info["action_mask"]], rng)[0]
            if name != ID:
                view = env.unwrapped.views()[0]
                action = "Hm." if view.over else view.format_ask(action)
            _, reward, terminated, truncated, info = env.step(action)
            over, earned = terminated or truncated, earned + reward
        won = (rules.players * info["win_share"] - 1) / (rules.players - 1)
        assert earned == pytest.approx(won * terminated, abs=1e-6)
        yield info["seat"], info["win_share"]


def text_games(rules, rng):
    return gymnasium_games(rules, rng, "GoFishText-v0")


def vector_games(rules, rng):
    """Each slot's second game, so that short games are not met more often."""
    envs = gymnasium.make_vec(ID, 2000, rules=rules, opponents="random", on_illegal="raise")
    info, ends = envs.reset(seed=0)[1], np.zeros(2000)
    while ends.min() < 2:
        *_, terminated, truncated, info = envs.step(sample_actions(info["action_mask"], rng))
        ends += (ended := terminated | truncated)
        for game in np.flatnonzero(ended & (ends == 2)):
            yield info["seat"][game], info["win_share"][game]


def sb3_games(rules, rng):
    envs = pytest.importorskip("gofish_train").GoFishVecEnv(1000, "random", rules=rules)
    envs.seed(0)
    envs.reset()
    ends = np.zeros(1000)
    while ends.min() < 2:
        seats = envs.views().seat
        *_, ended, infos = envs.step(sample_actions(envs.action_masks(), rng))
        ends += ended
        for game in np.flatnonzero(ended & (ends == 2)):
            yield seats[game], infos[game]["win_share"]


@pytest.mark.parametrize("games", [gymnasium_games, text_games, vector_games, sb3_games])
def test_equal_players_win_par_from_even_seats(games):
    for rules in [CROWDED, TINY, *short_games(3 if games is text_games else 12)]:
        seats, shares = np.array(list(games(rules, np.random.default_rng(0)))).T
        for values in (shares, *(seats == seat for seat in range(rules.players))):
            assert abs(values.mean() - rules.par) < 4 * values.std() / len(values) ** 0.5, rules


@pytest.mark.parametrize("series", [1, 3])
def test_equal_players_win_par_on_a_learning_curve(series):
    hard = load("hard")
    result = score_episodes(hard, hard, 3000, 0, rules=CROWDED, series=series)
    assert result.win_share == pytest.approx(0.1, abs=0.007)


def test_game_without_a_move_takes_one_step_that_pays_for_it():
    game = stacked(["A 2", "A 2"], ranks=2, suits=2)
    env = gymnasium.make(ID, rules=game.rules, opponents=Scripted([0, 1]), seat=1, reward="books")
    _, info = env.reset(options={"deck": game.deck})
    assert info["action_mask"].all()
    assert env.unwrapped.views()[0].over
    _, reward, terminated, _, info = env.step(0)
    assert (reward, terminated, info["win_share"]) == (-2, True, 0)


@pytest.mark.parametrize("reward", ["win", "books", lambda step: step.win_reward])
def test_game_that_ends_at_the_deal_is_paid(reward):
    game = stacked(["A A", "2 3"], ranks=3, suits=2, ends="first_out")
    for seat, paid in enumerate([1, -1]):
        env = gymnasium.make(ID, rules=game.rules, seat=seat, reward=reward)
        _, info = env.reset(options={"deck": game.deck})
        assert env.step(first_legal(info["action_mask"]))[1:3] == (paid, True)
