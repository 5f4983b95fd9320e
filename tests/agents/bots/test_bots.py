import itertools

import numpy as np
import pytest

from gofish_agents import BOTS, evaluate, load
from gofish_agents.bots import HardBot, HardWeights
from gofish_env import Game, GameBatch, Rules, Views
from playing import HOUSE_RULES, HOUSE_TABLES, TABLES, ask, stacked


def choices(name, game):
    """The (target, rank) pairs that a bot might ask."""
    odds = load(name).probabilities(Views.stack([game.view(game.mover)]))[0]
    return {game.rules.target_and_rank(game.mover, action) for action in np.flatnonzero(odds)}


@pytest.mark.parametrize("name", BOTS)
@pytest.mark.parametrize("rules", TABLES + HOUSE_TABLES, ids=str)
def test_bot_takes_only_legal_asks_that_its_probabilities_allow(rules, name):
    bot, batch, rng = load(name), GameBatch(rules, 32, seed=0), np.random.default_rng(0)
    for _ in range(80):
        views = batch.views()
        odds, actions = bot.probabilities(views), bot.act_batch(views, rng)
        assert np.allclose(odds.sum(1), 1)
        assert not odds[views.action_mask == 0].any()
        assert odds[np.arange(32), actions].all()
        batch.step(actions)


@pytest.mark.parametrize("name", BOTS)
def test_ties_are_broken_evenly_at_random(name):
    views = Views.stack([stacked(["A 5 K", "2 3 4", "6 7 8"]).view(0)])[[0] * 6000]
    chosen, counts = np.unique(
        load(name).act_batch(views, np.random.default_rng(0)), return_counts=True
    )
    assert chosen.tolist() == [0, 4, 12, 13, 17, 25]
    assert np.abs(counts - 1000).max() < 120


@pytest.mark.parametrize("name", ["easy", "medium", "hard", "tips"])
def test_bot_asks_for_what_was_just_asked_for(name):
    game = stacked(["A 2", "A 3", "4 5"], pond="9")
    ask(game, 2, "A")
    assert choices(name, game) == {(0, 0)}


def test_easy_forgets_what_medium_remembers():
    game = stacked(["A 2", "A 3", "4 5"], pond="9 10 J Q K 8 7 6 10 J Q K 8 7 6")
    ask(game, 2, "A")
    while game.asks < 12 or game.mover != 1:
        ask(game, (game.mover + 1) % 3, "234"[game.mover])
    assert choices("medium", game) == {(0, 0)}
    assert choices("easy", game) == choices("random", game)


def test_hard_with_other_weights_is_not_reported_as_hard():
    assert HardBot(HardWeights(1, 0, 0, 0, 0, 0)).name == "hard[1, 0, 0, 0, 0, 0]"


@pytest.mark.slow
@pytest.mark.parametrize("house", HOUSE_RULES[:-1], ids=str)  # `random` wins under the last
@pytest.mark.parametrize(("players", "games"), [(2, 4000), (3, 2000), (4, 2000)])
def test_the_order_of_strength_holds_under_the_house_rules(players, games, house):
    for weaker, stronger in itertools.pairwise(["random", "easy", "medium", "hard"]):
        result = evaluate(stronger, weaker, Rules(players, **house), games=games, seed=2024)
        assert result.low > result.par


@pytest.mark.parametrize("must_hold", [True, False])
@pytest.mark.parametrize("name", BOTS)
def test_bots_do_not_stall(name, must_hold):
    assert evaluate(name, name, Rules(players=4, must_hold=must_hold), games=400).truncated == 0


@pytest.mark.parametrize("name", ["easy", "medium", "hard", "tips"])
def test_bots_do_not_take_cards_back_and_forth_where_a_hit_passes_the_move(name):
    assert evaluate(name, name, Rules(3, must_hold=False, go_again="never"), 99).truncated == 0


def test_without_refills_hard_takes_a_seats_last_card():
    game = stacked(["A 2 3 4", "A 5 5 5", "6 7 8 9"], suits=3, refill=0)
    assert {target for target, _ in choices("hard", game)} == {1}


@pytest.mark.parametrize("name", ["easy", "medium", "hard", "tips"])
def test_bot_believes_an_ask_that_may_be_a_bluff(name):
    game = stacked(["K 2", "A 3", "4 5"], pond="9", must_hold=False)
    ask(game, 2, "A")
    assert choices(name, game) == {(0, 0)}


@pytest.mark.parametrize("name", ["easy", "medium", "hard", "tips"])
def test_bot_takes_known_cards_of_a_rank_that_it_lacks(name):
    game = stacked(["K 2", "Q 3", "A 5"], pond="9", must_hold=False)
    ask(game, 2, "A")
    ask(game, 2, "J")
    assert choices(name, game) == {(0, 0)}


@pytest.mark.parametrize(("own", "takes"), [("A 2 2 3 3 4 4", True), ("A 2 3 4 5 6 7", False)])
def test_hard_asks_for_a_seats_last_card_only_if_it_would_then_win(own, takes):
    game = stacked([own, "A J J Q Q K K"], suits=2, ends="first_out", must_hold=False)
    assert (choices("hard", game) == {(1, 0)}) == takes


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda bot, game, rng: bot.act(game.view(1), rng), "seat 1 is not to move"),
        (lambda bot, game, rng: bot.act(game, rng), r"game.view\(game.mover\)"),
        (lambda bot, game, rng: bot.act(game.view(0), 7), "default_rng"),
        (lambda bot, game, rng: bot.probabilities(Views.stack([game.view(1)])), "not to move"),
    ],
)
def test_misused_bot_says_why(call, message):
    with pytest.raises(ValueError, match=message):
        call(load("hard"), Game(seed=0), np.random.default_rng(0))


def test_bots_play_a_batch_without_views_unless_act_batch_is_replaced(monkeypatch):
    copies, copy_views = [], GameBatch._views
    monkeypatch.setattr(GameBatch, "_views", lambda *a: copies.append(1) or copy_views(*a))
    quick = evaluate("hard", "medium", games=50)
    assert not copies

    class Wrapped(HardBot):
        def act_batch(self, views, rng):
            return super().act_batch(views, rng)

    assert evaluate(Wrapped(), "medium", games=50) == quick
    assert copies
