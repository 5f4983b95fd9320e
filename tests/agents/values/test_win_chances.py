import numpy as np
import pytest

from gofish_agents import load, win_chances
from gofish_agents.values.value_functions import chances_by, critic_chances
from gofish_env import Game, GameBatch, Refusal, Rules
from gofish_env.kernel_api import batch_states
from playing import ENCODINGS, HOUSE_TABLES, PRESETS, finished_game, first_legal

TABLES = [Rules(), Rules(players=10), *HOUSE_TABLES]


def after_asks(rules, games, asks, **settings):
    batch = GameBatch(rules, games, seed=0, autoreset=False, **settings)
    for _ in range(asks):
        if len(live := np.flatnonzero(~batch.over)):
            batch.step(first_legal(batch.views(live).action_mask), live)
    return batch


def test_the_observation_does_not_matter_and_the_batch_stays_as_it_was():
    batches = [after_asks(Rules(players=3), 9, 5, observation=name) for name in ENCODINGS]
    before = batches[0].decks.copy(), batches[0].observe()[0].copy()
    first, *others = map(win_chances, batches)
    assert all(np.array_equal(first, each) for each in others)
    assert all(map(np.array_equal, before, (batches[0].decks, batches[0].observe()[0])))


@pytest.mark.parametrize("rules", TABLES, ids=str)
def test_a_game_has_the_chances_of_its_row_whatever_the_order_of_its_pond(rules):
    chances = win_chances(batch := after_asks(rules, 1100, 2, keep_log=True))
    assert chances.shape == (1100, rules.players)
    assert chances.sum(axis=1) == pytest.approx(1)
    assert (chances >= 0).all()
    for slot in (0, 1099):
        game = batch.game(slot)
        drawn = rules.deck_size - batch.pond_sizes[slot]
        twin = Game.replay(rules, game.deck[:drawn] + game.deck[drawn:][::-1], game.actions)
        assert np.array_equal(
            np.vstack([win_chances(game), win_chances(twin)]), chances[[slot] * 2]
        )


@pytest.mark.parametrize("rules", [*TABLES, Rules(max_asks=9)], ids=str)
def test_a_game_that_is_over_has_its_result(rules):
    game = finished_game(rules, 0)
    shares = np.isin(np.arange(rules.players), game.winners) / len(game.winners)
    assert win_chances(game) == pytest.approx(shares[np.newaxis])


def test_finished_games_may_lie_among_others():
    batch = after_asks(Rules(ranks=3, suits=3, hand_size=2), 200, 5)
    chances, over = win_chances(batch), batch.over
    assert 0 < over.sum() < 200
    assert np.array_equal(chances[over], batch.win_shares()[over])
    assert ((chances[~over] > 0) & (chances[~over] < 1)).any()


def positions_and_results(rules, games):
    """Each position of some games among `medium`, with the win shares in which its game ended."""
    batch, rng = GameBatch(rules, games, seed=0, autoreset=False), np.random.default_rng(0)
    seen = []
    while len(live := np.flatnonzero(~batch.over)):
        seen.append((live, batch.take(live)))
        batch.step(load("medium").act_batch(batch.views(live), rng), live)
    return [(positions, batch.win_shares()[live]) for live, positions in seen]


def even_chances(batch):
    return np.full((len(batch), batch.rules.players), batch.rules.par)


def by_a_users_values(batch):
    return chances_by(even_chances, batch.rules, batch_states(batch))


@pytest.mark.parametrize("values", [win_chances, critic_chances, by_a_users_values])
def test_what_the_books_decide_is_exact(values):
    lost = won = 0
    for batch, _ in positions_and_results(Rules(players=3), 40):
        chances, books = values(batch), batch.views().books
        left, ordered = 13 - books.sum(axis=1, keepdims=True), np.sort(books)
        behind, ahead = books + left < ordered[:, -1:], books > ordered[:, -2:-1] + left
        assert (chances[behind] == 0).all()
        assert (chances[ahead] == 1).all()
        lost, won = lost + behind.sum(), won + ahead.sum()
    assert lost > won > 0


def test_a_seat_that_can_at_best_tie_has_at_most_half_and_one_that_is_out_gains_nothing():
    ties = out = 0
    for batch, _ in positions_and_results(Rules(players=4, refill=0), 100):
        chances, views = win_chances(batch), batch.views()
        gap = views.books.max(axis=1, keepdims=True) - views.books
        can_tie = gap == 13 - views.books.sum(axis=1, keepdims=True)
        is_out = (gap > 0) & (views.hand_sizes == 0)
        assert (chances[can_tie] <= 0.5).all()
        assert (chances[is_out] == 0).all()
        assert chances.sum(axis=1) == pytest.approx(1)
        ties, out = ties + can_tie.sum(), out + is_out.sum()
    assert min(ties, out) > 0


@pytest.mark.parametrize(
    "rules", [Rules(), Rules(players=3), Rules(go_again="never"), Rules(max_asks=52)], ids=str
)
def test_the_last_two_hands_have_their_result_once_the_pond_is_empty(rules):
    count = 0
    for batch, shares in positions_and_results(rules, 100):
        last = (batch.pond_sizes == 0) & ((batch.views().hand_sizes > 0).sum(axis=1) == 2)
        assert np.array_equal(win_chances(batch)[last], shares[last])
        count += last.sum()
    assert count > 0


@pytest.mark.parametrize("given", [None, Game(seed=0).view(0), [Game(seed=0)], np.zeros((1, 2))])
def test_anything_else_is_refused(given):
    with pytest.raises(Refusal, match="takes a GameBatch or a Game"):
        win_chances(given)


@pytest.mark.parametrize(
    "rules",
    [
        *dict.fromkeys(Rules.preset(name, players=n) for name in PRESETS for n in (2, 3, 4)),
        Rules(players=5),
        Rules(must_hold=False),
        Rules(players=3, ends="empty_pond"),
    ],
    ids=str,
)
def test_it_knows_who_is_winning_as_the_pond_runs_out(rules):
    batch, master = GameBatch(rules, 200, seed=0, autoreset=False), load("master")
    expected, rng = np.zeros((200, rules.players)), np.random.default_rng(0)
    while len(live := np.flatnonzero(~batch.over)):
        if len(late := live[batch.pond_sizes[live] > 0]):
            expected[late] = win_chances(batch)[late]
        batch.step(master.act_batch(batch.views(live), rng), live)
    assert np.var(batch.win_shares() - expected) < 0.6 * np.var(batch.win_shares())
