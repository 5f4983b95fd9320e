from collections import Counter

import pytest

from gofish_agents import evaluate, read_records
from gofish_env import Refusal, Rules

TABLE = ["hard", "medium", "random"]


def test_every_seating_comes_equally_often_and_the_shares_are_those_of_the_games(tmp_path):
    result = evaluate("tips", TABLE, games=480, record=tmp_path / "games.jsonl")
    records = read_records(tmp_path / "games.jsonl")
    assert result.rules == Rules(players=4)
    assert list(Counter(record.players for record in records).values()) == [20] * 24
    wins = Counter()
    for record in records:
        winners = record.replay().winners
        wins.update({record.players[seat]: 1 / len(winners) / 480 for seat in winners})
    assert [each.policy for each in result.table] == ["tips", *TABLE]
    assert [each.win_share for each in result.table] == pytest.approx(
        [wins[n] for n in ("tips", *TABLE)]
    )
    assert result.table[3].high < result.table[2].low
    assert (result.against, result.low) == ("hard, medium, random", result.table[0].low)


def test_a_list_of_one_plays_the_games_of_that_policy():
    listed, plain = (evaluate("hard", each, games=50) for each in (["tips"], "tips"))
    assert (listed.win_share, listed.mean_books) == (plain.win_share, plain.mean_books)
    assert plain.table == ()


def test_adjusted_shares_add_up_to_one_and_a_name_may_come_twice():
    table = evaluate("hard", ("tips", "tips"), games=9, adjust=True).table
    assert sum(each.adjusted.win_share for each in table) == pytest.approx(1)
    assert len({each.adjusted for each in table}) == 3


def test_ten_players_sit_in_many_orders_in_few_deals(tmp_path):
    evaluate("hard", ["easy"] + ["medium"] * 8, games=300, record=tmp_path / "games.jsonl")
    assert len({each.players for each in read_records(tmp_path / "games.jsonl")[::10]}) >= 8


@pytest.mark.parametrize(
    ("table", "rules", "message"),
    [(TABLE, Rules(players=3), "needs 2 opponents beside the policy, not 3"), ([], None, "1 to 9")],
)
def test_a_table_must_fill_the_other_seats(table, rules, message):
    with pytest.raises(Refusal, match=message):
        evaluate("tips", table, rules)
