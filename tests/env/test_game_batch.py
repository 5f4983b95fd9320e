import copy
import pickle

import numpy as np
import pytest
from scipy.stats import chisquare

from gofish_env import GameBatch, IllegalAction, Rules, sample_actions
from playing import HOUSE_TABLES, REWARDS, TABLES, first_illegal, first_legal

SMALL = Rules(players=3, ranks=4, suits=2, hand_size=2)


def play(batch, steps, seed=0):
    rng, seen = np.random.default_rng(seed), []
    for _ in range(steps):
        observations, masks = batch.observe()
        results = batch.step(sample_actions(masks, rng))
        seen.append(b"".join(array.tobytes() for array in (observations, masks, *results)))
    return seen


@pytest.mark.parametrize("rules", TABLES + HOUSE_TABLES, ids=str)
def test_cards_are_conserved_and_the_table_memory_is_never_wrong(rules):
    batch, rng = GameBatch(rules, 128, seed=0), np.random.default_rng(0)
    for _ in range(200):
        views, hands = batch.views(), batch.hands
        in_pond = np.arange(rules.deck_size) >= rules.deck_size - batch.pond_sizes[:, None]
        pond = ((batch.decks[..., None] == np.arange(rules.ranks)) & in_pond[..., None]).sum(1)
        booked = views.book_owners >= 0
        assert (hands.sum(1) + pond + booked * rules.suits == rules.suits).all()
        assert np.array_equal(views.hand_sizes, hands.sum(2))
        known, could = views.known, views.could
        assert ((known >= 0) & (known <= hands) & (hands <= known + could)).all()
        assert (could <= (views.hand_sizes - known.sum(2))[..., None]).all()
        assert not ((known + could) * booked[:, None]).any()
        batch.step(sample_actions(views.action_mask, rng))


@pytest.mark.parametrize("observation", ["memory", "history"])
def test_threads_change_nothing(observation):
    def run(threads):
        batch = GameBatch(SMALL, 1031, seed=3, observation=observation, threads=threads)
        return play(batch, 20)

    assert run(1) == run(2) == run(4)


def test_deal_depends_only_on_seed_slot_and_episode():
    small, large = (GameBatch(Rules(), size, seed=9) for size in (3, 50))
    first = small.decks
    assert np.array_equal(first, large.decks[:3])
    small.reset()
    large.reset([2])
    assert np.array_equal(small.decks[2], large.decks[2])
    assert not np.array_equal(small.decks[2], first[2])
    small.reset(seed=9)
    assert np.array_equal(small.decks, first)


def test_neighbouring_seeds_slots_and_episodes_share_no_deal():
    decks = set()
    for seed in range(20):
        batch = GameBatch(Rules(), 20, seed=seed)
        for _ in range(20):
            decks.update(map(bytes, batch.decks))
            batch.reset()
    assert len(decks) == 20**3


def test_every_order_of_a_small_deck_is_as_likely():
    batch = GameBatch(Rules(ranks=3, suits=2, hand_size=1), 45_000, seed=0, autoreset=False)
    counts = np.unique(batch.decks @ 3 ** np.arange(6), return_counts=True)[1]
    assert len(counts) == 90
    assert chisquare(counts).pvalue > 0.001


@pytest.mark.parametrize("reward", REWARDS)
@pytest.mark.parametrize("rules", TABLES, ids=str)
def test_rewards_sum_to_zero_and_add_up_to_the_result(rules, reward):
    batch = GameBatch(rules, 100, seed=1, reward=reward, autoreset=False)
    rng, totals = np.random.default_rng(0), np.zeros((100, rules.players))
    played = ~batch.over
    while len(live := np.flatnonzero(~batch.over)):
        paid, terminated, _ = batch.step(sample_actions(batch.observe(live)[1], rng), live)
        assert np.allclose(paid.sum(1), 0, atol=1e-5)
        assert reward == "books" or not paid[~terminated].any()
        totals[live] += paid
    score, whole = (batch.win_shares(), 1) if reward == "win" else (batch.books, rules.ranks)
    expected = (rules.players * score - whole) / (rules.players - 1)
    assert np.allclose(totals[played], expected[played], atol=1e-5)


def test_truncated_game_pays_no_win_reward_and_is_dealt_anew():
    batch = GameBatch(Rules(max_asks=30), 64, seed=0)
    play(batch, 29)
    paid, terminated, truncated = batch.step(first_legal(batch.observe()[1]))
    assert truncated.all()
    assert not np.any([terminated, paid.any(1), batch.asks, batch.over])


def test_autoreset_never_deals_an_ended_game():
    rules = Rules(ranks=2, suits=2, hand_size=2)
    assert GameBatch(rules, 64, seed=0, autoreset=False).over.any()
    batch = GameBatch(rules, 64, seed=0)
    assert not batch.over.any()
    with pytest.raises(ValueError, match="ends its game at the deal"):
        batch.reset(decks=[0, 1, 0, 1])


def test_stepping_some_games_leaves_the_others():
    batch = GameBatch(Rules(), 4, seed=0)
    batch.step(first_legal(batch.observe([3, 1])[1]), [3, 1])
    assert batch.asks.tolist() == [0, 1, 0, 1]
    assert batch.step([], [])[0].shape == (0, 2)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda good, bad: np.append(good[:3], bad[3]), "in game 3, player_0 cannot ask for"),
        (lambda good, bad: np.append(good[:3], 13), "from 0 to 12, not 13"),
        (lambda good, bad: np.append(good[:3], -1), "from 0 to 12, not -1"),
        (lambda good, bad: good.astype(np.uint64) + 2**63, "from 0 to 12"),
        (lambda good, bad: good[:3], r"shape \(4,\), not shape \(3,\)"),
        (lambda good, bad: good[:, None], "shape"),
        (lambda good, bad: good.astype(float), "integers, not float64"),
        (lambda good, bad: good > 0, "integers, not bool"),
        (lambda good, bad: [0, 0, 0, [0]], "uneven length"),
        (lambda good, bad: None, "shape"),
    ],
)
def test_bad_actions_change_no_game(spoil, message):
    batch = GameBatch(Rules(), 4, seed=0)
    masks, before = batch.observe()[1], pickle.dumps(batch)
    with pytest.raises(IllegalAction, match=message):
        batch.step(spoil(first_legal(masks), first_illegal(masks)))
    assert pickle.dumps(batch) == before


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda batch: batch.step([0, 0], [1, 1]), "same game twice"),
        (lambda batch: batch.observe([4]), "games must be from 0 to 3"),
        (lambda batch: batch.views(seats=2), "seats must be from 0 to 1"),
        (lambda batch: batch.views(seats=-1), "seats must be from 0 to 1"),
        (lambda batch: batch.observe(out=batch.observe([0])), "out must be"),
        (lambda batch: batch.reset(seed=1, decks=[0] * 52), "holds 52 of rank 0"),
        (lambda batch: batch.reset(seed=-1), "seed must be"),
        (lambda batch: batch.game(0), "keep_log=True"),
        (lambda batch: batch.views()[0].log, "keep_log=True"),
        (lambda batch: GameBatch(batch.rules, 0), "number of games"),
        (lambda batch: GameBatch(batch.rules, 10**9), "number of games"),
        (lambda batch: GameBatch(batch.rules, 1, threads=0), "threads"),
    ],
)
def test_bad_arguments_change_no_game(call, message):
    batch = GameBatch(Rules(), 4, seed=0)
    before = pickle.dumps(batch)
    with pytest.raises(ValueError, match=message):
        call(batch)
    assert pickle.dumps(batch) == before


def test_arrays_are_the_callers_unless_given_back_as_out():
    batch = GameBatch(Rules(), 4, seed=0)
    first = batch.observe()
    kept = first[0].copy()
    batch.step(first_legal(first[1]))
    fresh = batch.observe()
    assert np.array_equal(first[0], kept)
    assert batch.observe(out=first)[0] is first[0]
    assert np.array_equal(first[0], fresh[0])


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda b: pickle.loads(pickle.dumps(b))])
def test_copy_of_a_batch_plays_on_alike(duplicate):
    batch = GameBatch(SMALL, 8, seed=0, observation="history")
    play(batch, 3)
    assert play(duplicate(batch), 20) == play(batch, 20)


def test_sampled_actions_are_even_over_the_legal_ones():
    actions = sample_actions(np.tile([0, 1, 0, 1, 1], (9000, 1)), np.random.default_rng(0))
    chosen, counts = np.unique(actions, return_counts=True)
    assert chosen.tolist() == [1, 3, 4]
    assert chisquare(counts).pvalue > 0.001
