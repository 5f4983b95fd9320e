from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare

from gofish_agents.sampling.sampler import _sample, sample_game, sample_hands
from gofish_env import Game, GameBatch, Rules, gofish_v0
from playing import HOUSE_TABLES, TABLES, ask, positions, stacked

SMALL_TABLES = [
    Rules(ranks=3, suits=3, hand_size=2),
    Rules(ranks=3, suits=3, hand_size=4),
    Rules(ranks=2, suits=4, hand_size=1),
    Rules(players=3, ranks=4, suits=2, hand_size=2),
    Rules.preset("draw_five", players=3, ranks=3, suits=3, hand_size=1, refill=3),
    Rules(ranks=2, suits=4, hand_size=2, must_hold=False),
    Rules(players=3, ranks=3, suits=2, hand_size=1, refill=2, must_hold=False),
    Rules(ranks=3, suits=3, hand_size=3, must_hold=False, ends="first_out"),
    Rules(ranks=3, suits=3, hand_size=2, go_again="hit", ends="empty_pond"),
    Rules(players=3, ranks=4, suits=2, hand_size=1, go_again="never", refill=0),
    Rules(ranks=2, suits=4, hand_size=1, go_again="never", must_hold=False, max_asks=8),
]


def all_decks(rules):
    decks = [()]
    for _ in range(rules.deck_size):
        decks = [(*d, r) for d in decks for r in range(rules.ranks) if d.count(r) < rules.suits]
    return np.array(decks)


def decks_that_fit(decks, game, seat):
    """By brute force: replay the asks on every deck, and keep those that look the same."""
    batch = GameBatch(game.rules, len(decks), 0, autoreset=False, keep_log=True)
    batch.reset(decks=decks)
    slots = np.arange(len(decks))
    for action in game.actions:
        slots = slots[batch.views(slots).action_mask[:, action] == 1]
        batch.step(np.full(len(slots), action), slots)
    view, views = game.view(seat), batch.views(slots, seat)
    same_hand = np.flatnonzero((views.hand == view.hand).all(axis=1))
    return {tuple(decks[slots[row]]) for row in same_hand if views[row].log == view.log}


@pytest.mark.slow
@pytest.mark.parametrize("rules", SMALL_TABLES, ids=str)
def test_samples_are_even_over_exactly_the_decks_that_fit(rules):
    decks, rng, p_values = all_decks(rules), np.random.default_rng(0), []
    for seed in range(2):
        for game in positions(rules, seed):
            seat = (seed + game.asks) % rules.players
            fitting = decks_that_fit(decks, game, seat)
            drawn = _sample(game.view(seat), 15 * len(fitting), rng)["deck"][:, : rules.deck_size]
            counts = Counter(map(tuple, drawn))
            assert set(counts) == fitting
            if len(fitting) > 1:
                p_values.append(chisquare(list(counts.values())).pvalue)
    assert min(p_values) > 0.001 / len(p_values)


@pytest.mark.parametrize("rules", TABLES + HOUSE_TABLES, ids=str)
def test_a_sampled_game_shows_the_seat_the_same_view(rules):
    rng = np.random.default_rng(0)
    for game in positions(rules, seed=1):
        if game.asks > 80:
            break
        view = game.view(game.asks % rules.players)
        assert sample_game(view, rng).view(view.seat) == view


@pytest.mark.parametrize("rules", TABLES + HOUSE_TABLES, ids=str)
def test_the_first_deck_already_fits_and_its_hands_are_the_engines(rules):
    rng = np.random.default_rng(0)
    for game in positions(rules, seed=2):
        if game.asks > 80:
            break
        view = game.view(game.mover)
        [record] = _sample(view, 1, rng, steps_per_card=0)
        replayed = Game.replay(rules, record["deck"][: rules.deck_size], game.actions)
        assert replayed.view(view.seat) == view
        assert (record["hands"][: rules.players, : rules.ranks] == replayed.hands).all()


@pytest.mark.parametrize(("go_again", "lowest"), [("hit_or_lucky", 1), ("hit", 0), ("never", 0)])
def test_a_hidden_draw_may_be_the_asked_rank_only_where_none_is_shown(go_again, lowest):
    game = stacked(["A 2", "3 4"], pond="5", ranks=5, go_again=go_again)
    ask(game, 1, "A")
    rng = np.random.default_rng(0)
    assert {sample_game(game.view(1), rng).deck[4] for _ in range(200)} == set(range(lowest, 5))


@pytest.mark.parametrize(("must_hold", "fewest"), [(True, 1), (False, 0)])
def test_an_ask_proves_a_card_only_where_it_must_be_held(must_hold, fewest):
    game = stacked(["A 2", "3 4"], pond="5", ranks=5, must_hold=must_hold)
    ask(game, 1, "A")
    assert sample_hands(game.view(1), 100, np.random.default_rng(0))[:, 0, 0].min() == fewest


def test_no_hand_hides_a_book():
    game = stacked(["A 2 3", "A 2 4"], ranks=6, suits=2)
    assert sample_hands(game.view(0), 500, np.random.default_rng(0)).max() == 1


def test_samples_do_not_depend_on_the_true_hidden_cards():
    games = [stacked(["A 2", other]) for other in ("3 4", "K K")]
    one, other = (sample_game(game.view(0), np.random.default_rng(0)) for game in games)
    assert one.deck == other.deck


def test_a_forfeited_game_is_sampled_as_forfeited():
    env = gofish_v0.env()
    env.reset(seed=0)
    with pytest.warns(UserWarning, match="mask"):
        env.step(int(env.observe("player_0")["action_mask"].argmin()))
    view = env.unwrapped.game.view(1)
    assert sample_game(view, np.random.default_rng(0)).view(1) == view


def test_the_sampler_says_what_it_needs():
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match="keep_log=True"):
        sample_game(GameBatch(Rules(), 1, 0).views()[0], rng)
    with pytest.raises(ValueError, match="one seat's View"):
        sample_game(Game(seed=0), rng)
    with pytest.raises(ValueError, match="count must be"):
        sample_hands(Game(seed=0).view(0), 0, rng)
