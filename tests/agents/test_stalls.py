"""`master` and `search` finish the games in which they would rather wait."""

import numpy as np
import pytest

from gofish_agents import evaluate, load
from gofish_agents.neural.logit_policy import LogitPolicy
from gofish_agents.neural.shipped import shipped_network
from gofish_env import Game, GameBatch, GoFishEnv, Rules, Views
from gofish_env.turns import play_turns

TAKING_BACK = Rules(must_hold=False, go_again="never", max_asks=120)
PASSING = Rules(players=7, go_again="never", max_asks=400)


class NetworkAlone(LogitPolicy):
    play = "greedy"

    def network(self, rules):
        return shipped_network("master-v1", rules)


def played(rules, *policies, games=12):
    """The policies fill the seats in turn."""
    batch = GameBatch(rules, games, seed=0, autoreset=False)
    lineups = np.tile(np.arange(rules.players) % len(policies), (games, 1))
    play_turns(batch, np.arange(games), lineups, policies, np.random.default_rng(0))
    return batch


@pytest.mark.parametrize("rules", [TAKING_BACK, PASSING], ids=str)
def test_it_finishes_in_place_and_by_act_batch_where_its_network_stalls(rules):
    assert (played(rules, NetworkAlone()).asks == rules.max_asks).mean() > 0.5
    for play in ("sample", "greedy"):
        master, by_views = load("master", play=play), load("master", play=play)
        by_views.act_batch = master.act_batch
        one, other = played(rules, master), played(rules, by_views)
        assert (one.asks < rules.max_asks).all()
        assert np.array_equal(one.asks, other.asks)


def test_a_seat_that_follows_its_likeliest_ask_finishes_against_it():
    master, game = load("master"), Game(TAKING_BACK, seed=0)
    while not game.over:
        game.step(master.probabilities(Views.stack([game.view(game.mover)])).argmax())
    assert not game.truncated


def test_it_stops_taking_cards_back_in_a_single_environment():
    env = GoFishEnv(load("master"), rules=TAKING_BACK, observation="belief")
    (seen, _), terminated, truncated = env.reset(seed=0), False, False
    while not (terminated or truncated):
        logits = NetworkAlone().network(TAKING_BACK).forward(seen[np.newaxis])[0]
        action = np.where(env.action_masks(), logits, -np.inf).argmax()
        seen, _, terminated, truncated, _ = env.step(action)
    assert terminated


@pytest.mark.parametrize("rules", [Rules(players=4), Rules(must_hold=False), TAKING_BACK], ids=str)
def test_a_game_that_does_not_stall_is_played_by_the_network_alone(rules):
    policies = load("master", play="greedy"), NetworkAlone()
    one, other = (played(rules, each, load("hard")).views() for each in policies)
    assert np.array_equal(one.ask_age, other.ask_age)


def test_search_stops_passing():
    rules = Rules(7, 5, 4, 2, after_miss="asked", must_hold=False, go_again="never", max_asks=100)
    assert evaluate("search", "search", rules, games=14).truncated == 0
