import tracemalloc

import numpy as np
import pytest

from gofish_agents import BOTS, Policy, evaluate, from_function, load
from gofish_agents.bots import HardBot
from gofish_agents.evaluation.rounds import play_pairings
from gofish_agents.evaluation.schedule import Pairing
from gofish_agents.evaluation.statistics import RunningMean
from gofish_agents.records import read_records
from gofish_env import GameBatch, IllegalAction, Rules
from playing import first_illegal, first_legal

SMALL = Rules(players=3, ranks=5, suits=2, hand_size=2)
FIRST = from_function(lambda _, masks: first_legal(masks), "hand", name="first")


def test_result_depends_on_the_seed_and_game_count_alone():
    once, again, other = (evaluate("easy", "random", games=500, seed=seed) for seed in (1, 1, 2))
    assert once == again
    assert once.mean_books != other.mean_books


@pytest.mark.parametrize("name", BOTS)
def test_bots_quick_turns_play_the_games_that_their_views_would(name, tmp_path):
    class FromViews(Policy):
        def act_batch(self, views, rng):
            return load(name).act_batch(views, rng)

    def games(policy):
        evaluate(policy, "tips", Rules(3), 30, record=tmp_path / "games.jsonl")
        return [record.actions for record in read_records(tmp_path / "games.jsonl")]

    assert games(load(name)) == games(FromViews())


def test_bot_that_overrides_act_batch_is_asked_through_it():
    class Cheat(HardBot):
        def act_batch(self, views, rng):
            return first_illegal(views.action_mask)

    with pytest.raises(IllegalAction, match="broke the rules"):
        evaluate(Cheat(), games=2)


def test_each_deal_is_played_from_every_seat(tmp_path):
    result = evaluate("easy", "random", SMALL, games=7, record=tmp_path / "games.jsonl")
    records = read_records(tmp_path / "games.jsonl")
    assert result.games == len(records) == 9
    assert [record.players.index("easy") for record in records] == [0, 1, 2] * 3
    assert all(record.deck == records[at - at % 3].deck for at, record in enumerate(records))


def test_deals_are_all_different_and_not_those_of_a_batch_with_that_seed():
    with play_pairings([Pairing(load("random"), load("random"), 5000)], Rules(), 0) as [rounds]:
        decks = {bytes(deck) for played in rounds for deck in played.batch.decks}
    assert len(decks) == 2500
    assert not decks & set(map(bytes, GameBatch(Rules(), 2500, seed=0).decks))


def test_result_is_what_the_recorded_games_show(tmp_path):
    rules = Rules(players=3, ranks=4, suits=2, hand_size=2, max_asks=4)
    result = evaluate("hard", "random", rules, games=600, record=tmp_path / "games.jsonl")
    games = [(r.replay(), r.players.index("hard")) for r in read_records(tmp_path / "games.jsonl")]
    assert result.win_share == pytest.approx(np.mean([g.win_shares[seat] for g, seat in games]))
    assert result.mean_books == pytest.approx(np.mean([g.books[seat] for g, seat in games]))
    assert 0 < result.truncated == sum(game.truncated for game, _ in games)


def test_games_that_end_at_the_deal_are_counted():
    rules = Rules(ranks=2, suits=2, hand_size=2)
    result = evaluate("random", "random", rules, games=600)
    assert (result.games, result.win_share, result.mean_books) == (600, 0.5, 1.0)


def test_interval_takes_a_deal_as_the_sample():
    # A fixed policy against itself scores exactly par on every deal, whoever wins each game.
    result = evaluate(FIRST, FIRST, Rules(), games=1000)
    assert result.win_share == 0.5
    assert 0 < result.high - result.low < 0.01


@pytest.mark.slow
def test_interval_covers_the_true_share_about_95_percent_of_the_time():
    truth = evaluate("medium", "random", SMALL, games=600_000, seed=10**6).win_share
    results = [evaluate("medium", "random", SMALL, games=600, seed=seed) for seed in range(1000)]
    covered = np.mean([result.low <= truth <= result.high for result in results])
    assert 0.93 < covered < 0.975


@pytest.mark.parametrize("deals", [2, 5, 20, 100])
@pytest.mark.parametrize("share", [0.02, 0.5, 0.9])
def test_interval_is_not_too_bold_on_few_deals_or_a_lopsided_match(deals, share):
    covered = 0
    for samples in np.random.default_rng(0).binomial(2, share, (1000, deals)) / 2:
        mean = RunningMean()
        mean.add(samples)
        low, high = mean.interval()
        covered += 0 <= low <= share <= high <= 1
    assert covered >= 930


def test_one_deal_claims_nothing():
    result = evaluate("hard", "random", games=1)
    assert (result.games, result.low, result.high) == (2, 0, 1)


@pytest.mark.parametrize("recorded", [False, True])
def test_memory_is_flat_in_the_number_of_games(tmp_path, monkeypatch, recorded):
    monkeypatch.setattr("gofish_agents.evaluation.schedule._GAMES_PER_ROUND", 96)

    def peak(games):
        tracemalloc.start()
        evaluate("random", "random", SMALL, games, record=tmp_path / "g" if recorded else None)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(300)  # imports and compiles
    assert peak(1500) < 1.3 * peak(300)


@pytest.mark.parametrize(
    ("choose", "message"),
    [
        (lambda _, masks: first_illegal(masks), "cannot ask for"),
        (lambda _, masks: first_legal(masks) + 13, "from 0 to 12"),
        (lambda _, masks: first_legal(masks) * 1.0, "must be integers"),
        (lambda _, masks: masks, "shape"),
        (lambda _, masks: None, "shape"),
    ],
)
def test_policy_that_breaks_the_rules_is_named(choose, message):
    with pytest.raises(IllegalAction, match=f'policy "cheat" broke the rules: .*{message}'):
        evaluate(from_function(choose, name="cheat"), "random", games=10)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"games": 0}, "games must be"),
        ({"games": 1e4}, "games must be a whole number"),
        ({"seed": -1}, "seed must be"),
        ({"rules": "classic"}, "rules must be a Rules"),
        ({"rules": {}}, "rules must be a Rules"),
        ({"against": [["easy"]]}, "a policy is a Policy, a name or a path"),
        ({"record": True}, "a path is text or a Path"),
    ],
)
def test_bad_arguments_say_why(arguments, message):
    with pytest.raises(ValueError, match=message):
        evaluate("random", **arguments)
