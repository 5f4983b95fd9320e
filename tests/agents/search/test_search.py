import pickle
import signal

import numpy as np
import pytest

from gofish_agents import evaluate, load, sample_hands
from gofish_agents.search import SearchPolicy
from gofish_env import Game, GameBatch, Rules, Views
from playing import positions, stacked


@pytest.mark.parametrize(
    "rules",
    [
        Rules(players=3, ranks=5, suits=2, hand_size=2),
        Rules.preset("draw_five", players=4, ranks=4, suits=3, hand_size=2, max_asks=6),
        Rules(players=10, ranks=5, suits=2, hand_size=1),
        Rules(ranks=3, suits=3, hand_size=2),
        Rules(ranks=4, suits=3, hand_size=2, must_hold=False),
        Rules(players=3, ranks=4, suits=3, hand_size=3, must_hold=False, ends="first_out"),
        Rules(players=3, ranks=4, suits=3, hand_size=2, go_again="never", must_hold=False),
        Rules(ranks=4, suits=3, hand_size=2, go_again="hit", refill=0, ends="empty_pond"),
    ],
    ids=str,
)
def test_search_plays_legally_in_every_seat(rules):
    result = evaluate("search:200", "search:100", rules, games=60, seed=0)
    assert 0 < result.win_share < 1


def test_search_cannot_tell_games_with_the_same_view_apart():
    games = [stacked(["A A 2 3", other], ranks=5) for other in ("A A 4 5", "2 2 2 4")]
    one, other = load("search:20").probabilities(Views.stack([game.view(0) for game in games]))
    assert (one == other).all()


def test_probabilities_are_the_chances_of_its_asks():
    search, rng = SearchPolicy(16), np.random.default_rng(0)
    view = stacked(["A A 2 2 3 4", "3 3 4 4 5 5"], ranks=5).view(0)
    [chances] = search.probabilities(Views.stack([view]))
    asks = search.act_batch(Views.stack([view] * 600), rng)
    assert np.count_nonzero(chances) > 1
    assert set(asks) == set(np.flatnonzero(chances))
    assert np.bincount(asks, minlength=5) / len(asks) == pytest.approx(chances, abs=0.06)


def test_with_no_budget_to_compare_asks_it_plays_as_hard():
    games = positions(Rules(players=3), 0)
    views = Views.stack([game.view(game.mover) for game in games if not game.over])
    assert load("hard").probabilities(views)[load("search:1").probabilities(views) > 0].all()


def test_with_two_players_it_keeps_an_early_pair_secret():
    view = stacked(["A A 2 3 4 5 6", "7 8 9 10 J Q K"]).view(0)
    assert load("hard").probabilities(Views.stack([view]))[0, 0] == 1
    assert load("search").probabilities(Views.stack([view]))[0, 0] == 0


def test_search_is_named_by_its_budget_and_pickles():
    assert load("search").name == "search"
    twin = pickle.loads(pickle.dumps(load("search:64")))
    assert (twin.name, twin.budget) == ("search:64", 64)


def test_search_refuses_what_it_cannot_use():
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match="budget must be a whole number from 1"):
        load("search:0")
    with pytest.raises(ValueError, match="keep_log=True"):
        load("search").act_batch(GameBatch(Rules(), 2, 0).views(), rng)
    with pytest.raises(ValueError, match="not to move"):
        load("search").act(Game(seed=0).view(1), rng)


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX timers")
@pytest.mark.parametrize(
    "work",
    [
        lambda view, size, rng: SearchPolicy(64 if size == 1 else 10**7).act(view, rng),
        lambda view, size, rng: sample_hands(view, size, rng),
    ],
    ids=["search", "sampler"],
)
def test_signals_are_heard_all_through_long_work(work):
    """A kernel hears none. However many come during one call, the handler runs once after it."""
    view, rng, heard = Game(Rules(players=3), seed=0).view(0), np.random.default_rng(0), []
    work(view, 1, rng)

    def listen(number, frame):
        heard.append(frame.f_code.co_name in ("search_some", "_sample"))
        if sum(heard) == 3:
            raise KeyboardInterrupt

    before = signal.signal(signal.SIGVTALRM, listen)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0.02, 0.02)
    try:
        with pytest.raises(KeyboardInterrupt):
            work(view, 20_000, rng)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
