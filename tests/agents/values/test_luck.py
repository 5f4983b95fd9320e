"""Taking luck out must leave the expected result exactly as it is, whatever the values."""

import dataclasses
import functools

import numpy as np
import pytest

from every_game import every_deck, every_ending
from gofish_agents import Policy, compare, evaluate, load, play_tournament
from gofish_agents.bots import HardBot
from gofish_agents.evaluation.rounds import play_pairings
from gofish_agents.evaluation.schedule import Pairing
from gofish_agents.evaluation.statistics import AdjustedMean
from gofish_agents.values.luck import has_known_odds, luck_of_deals, luck_of_play
from gofish_env import Refusal, Rules
from playing import HOUSE_TABLES, played_out

SMALL = Rules(ranks=3, suits=3, hand_size=2)


class BlackBox(Policy):
    """Favours high ranks, by its history, and so treats no two ranks alike."""

    needs_log = True

    def probabilities(self, views):
        liking = 1.0 + np.arange(views.rules.num_actions) * (
            views.recent_asks(2)["rank"][:, :1] + 2
        )
        return views.action_mask * liking / (views.action_mask * liking).sum(axis=1, keepdims=True)

    def act_batch(self, views, rng):
        return (self.probabilities(views).cumsum(axis=1) < rng.random((len(views), 1))).sum(axis=1)


class Disguised(Policy):
    def act_batch(self, views, rng):
        return load("medium").act_batch(views, rng)


BOX, HARD = BlackBox(), load("hard")


def bad_values(batch):
    """Nonsense, out of range, and as nosy about the pond as it can be."""
    pond = np.arange(batch.rules.deck_size) >= batch.rules.deck_size - batch.pond_sizes[:, None]
    peek = (batch.decks * pond) @ np.arange(batch.rules.deck_size)
    return 2 * np.sin(batch.hands @ np.arange(1.0, batch.rules.ranks + 1) ** 2 + peek[:, None])


@functools.cache
def exact_share(policy, against):
    shares = []
    for seat, table in enumerate([(policy, against), (against, policy)]):
        games, chances = every_ending(every_deck(SMALL), table)
        shares.append(chances @ games.replay().win_shares()[:, seat])
    return np.mean(shares)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rules", "others"),
    [
        (SMALL, ["random"]),
        (Rules(ranks=3, suits=3, hand_size=1, refill=3, refill_at_once=True), ["medium"]),
        (Rules(players=3, ranks=4, suits=2, hand_size=1, max_asks=5), ["random", "hard"]),
    ],
    ids=str,
)
def test_luck_has_a_mean_of_exactly_zero_over_every_game(rules, others):
    policies = [BlackBox(), *map(load, others)]
    games, chances = every_ending(every_deck(rules), policies)
    lineups = np.tile(np.arange(rules.players), (len(chances), 1))
    draws, deals = luck_of_play(games, bad_values), luck_of_deals(games, bad_values)
    asks = luck_of_play(games, bad_values, policies, lineups) - draws
    for luck in (deals, draws, asks):
        assert (chances @ abs(luck) > 0.05).all()
        assert chances @ luck == pytest.approx(0, abs=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("values", [bad_values, played_out(4)], ids=["bad", "good"])
def test_interval_of_a_hundred_games_covers_the_exact_value(values):
    box, hard = BOX, HARD
    with play_pairings([Pairing(box, hard, 40_000)], SMALL, 0, adjust=values) as (rounds,):
        matches = np.concatenate([each.deal_shares()[1] for each in rounds]).reshape(-1, 50)
    exact, covered = exact_share(box, hard), 0
    for shares in matches:
        (mean := AdjustedMean()).add(shares)
        covered += mean.interval()[0] <= exact <= mean.interval()[1]
    assert 0.93 <= covered / len(matches) <= 0.98
    assert abs(matches.mean() - exact) < 3 * matches.std() / matches.size**0.5


def test_only_built_in_policies_are_taken_at_their_word():
    class Subclass(HardBot):
        pass

    patched = load("hard")
    patched.act_batch = load("random").act_batch
    assert all(has_known_odds(load(name)) for name in ("random", "hard", "expert", "master"))
    assert not any(map(has_known_odds, [BlackBox(), Subclass(), patched, load("search")]))


def test_two_players_need_a_fifth_of_the_games_and_the_raw_result_stays():
    raw, both = (evaluate(Disguised(), "hard", games=300, adjust=each) for each in (False, True))
    assert dataclasses.replace(both, adjusted=None) == raw
    assert raw.adjusted is None
    assert (raw.high - raw.low) ** 2 > 5 * (both.adjusted.high - both.adjusted.low) ** 2
    assert raw.low < both.adjusted.win_share < raw.high
    assert f"adjusted for luck, {both.adjusted.win_share:.1%}" in str(both)


@pytest.mark.parametrize("rules", [SMALL, Rules(players=6), *HOUSE_TABLES[2:4]], ids=str)
def test_any_table_can_be_adjusted(rules):
    result = evaluate("master", "hard", rules, games=12, adjust=True)
    assert result.adjusted.win_share != result.win_share


def test_comparisons_and_tournaments_are_adjusted_on_the_same_deals():
    given = {"rules": SMALL, "games": 60, "adjust": bad_values}
    gap = compare("hard", "random", "easy", **given)
    assert gap.first == evaluate("hard", "easy", **given)
    wanted = gap.first.adjusted.win_share - gap.second.adjusted.win_share
    assert gap.adjusted.low < gap.adjusted.difference == pytest.approx(wanted)
    tournament = play_tournament(["hard", "easy"], **given)
    one, other = tournament.results["hard", "easy"], tournament.results["easy", "hard"]
    assert one == gap.first
    assert other.adjusted.low == pytest.approx(1 - one.adjusted.high)
    head_to_head = tournament.differences["hard", "easy"].adjusted.difference
    assert head_to_head == pytest.approx(2 * one.adjusted.win_share - 1)


@pytest.mark.parametrize(
    ("adjust", "message"),
    [
        ("yes", "True, False or a value function"),
        (lambda batch: batch.movers, "must give shape"),
        (lambda batch: np.full((len(batch), 2), np.nan), "finite"),
    ],
)
def test_what_cannot_be_adjusted_is_refused(adjust, message):
    with pytest.raises(Refusal, match=message):
        evaluate("hard", rules=SMALL, games=10, adjust=adjust)
