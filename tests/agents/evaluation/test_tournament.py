import csv
import dataclasses
import json
import math

import numpy as np
import pytest
from PIL import Image

from gofish_agents import analyse, evaluate, load
from gofish_agents.bots import TipsBot
from gofish_agents.evaluation.comparison import compare, games_needed
from gofish_agents.evaluation.heat_map import draw_heat_map
from gofish_agents.evaluation.reports import save_tournament
from gofish_agents.evaluation.tournament import play_tournament
from gofish_env import Rules


def named(bot, name):
    policy = load(bot)
    policy.name = name
    return policy


def test_every_pairing_is_what_the_arena_gives():
    rules = Rules(players=3)
    tournament = play_tournament(["random", "hard", "medium"], rules, games=900, seed=3)
    assert tournament.policies == ["hard", "medium", "random"]
    assert len(tournament.results) == 6
    for (policy, against), result in tournament.results.items():
        assert result == evaluate(policy, against, rules, games=900, seed=3)


def test_two_players_play_a_pairing_once_and_see_it_from_both_sides():
    played = []
    tournament = play_tournament(["random", "hard"], games=1000, on_result=played.append)
    [one], other = played, tournament.results["hard", "random"]
    assert (other.win_share, other.low) == pytest.approx((1 - one.win_share, 1 - one.high))
    assert one.mean_books + other.mean_books == pytest.approx(13)
    gap = tournament.differences["hard", "random"]
    assert gap.difference == pytest.approx(other.win_share - one.win_share)
    assert gap.high - gap.low == pytest.approx(2 * (other.high - other.low))


def test_a_rating_gap_is_the_log_of_the_odds():
    tournament = play_tournament(["random", "hard"], games=2000)
    share = tournament.results["hard", "random"].win_share
    half_gap = 200 * math.log10(share / (1 - share))
    assert tournament.ratings == pytest.approx({"hard": half_gap, "random": -half_gap}, abs=0.2)


def test_equal_policies_are_rated_alike_at_a_larger_table():
    tournament = play_tournament(["hard", named("hard", "twin")], Rules(players=4), games=400)
    assert tournament.ratings == pytest.approx({"hard": 0, "twin": 0}, abs=1e-3)


def test_a_limit_shortens_only_that_policys_pairings():
    tournament = play_tournament(["easy", "hard", "tips"], Rules(3), 300, limits={"tips": 60})
    for pair, result in tournament.results.items():
        assert result.games == tournament.differences[pair].games == (60 if "tips" in pair else 300)


@pytest.mark.parametrize("name", ["mine:Bot", "Shark"])
def test_a_limit_names_a_policy_as_it_was_given_or_as_reported(user_folder, name):
    (user_folder / "mine.py").write_text(
        "from gofish_agents import load\nBot = load('hard')\nBot.name = 'Shark'"
    )
    tournament = play_tournament(["easy", "mine:Bot"], games=100, limits={name: 4})
    assert tournament.results["Shark", "easy"].games == 4


def test_an_interrupted_save_leaves_the_earlier_tournament_whole(tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    (tmp_path / "tournament.json").write_text(earlier := '{"differences": []}')
    monkeypatch.setattr("gofish_agents.evaluation.heat_map.draw_heat_map", interrupt)
    tournament = play_tournament(["easy", "hard"], games=2)
    with pytest.raises(KeyboardInterrupt):
        save_tournament(tournament, tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == [earlier]
    with pytest.raises(ValueError, match="a path is text"):
        save_tournament(tournament, None)


def test_a_paired_difference_is_that_of_the_two_win_shares():
    gap = compare("hard", "medium", against="easy", games=2000)
    assert gap.first == evaluate("hard", "easy", games=2000)
    assert gap.difference == pytest.approx(gap.first.win_share - gap.second.win_share)
    assert 0 < gap.low < gap.difference < gap.high
    tournament = play_tournament(["medium", "hard"], games=2000, against="easy")
    assert tournament.differences["hard", "medium"] == gap


def test_pairing_cancels_the_luck_that_two_policies_share():
    gap = compare("hard", "hard", against="medium", games=2000)
    assert gap.difference == 0
    assert gap.high - gap.low < (gap.first.high - gap.first.low) / 5


def test_the_interval_of_a_difference_covers_the_truth():
    rules, tip = Rules(ranks=6, hand_size=4), TipsBot([3])
    truth = compare("hard", tip, "random", rules, games=10_000, seed=1000).difference
    gaps = [compare("hard", tip, "random", rules, games=100, seed=seed) for seed in range(60)]
    assert np.mean([gap.low <= truth <= gap.high for gap in gaps]) >= 0.85


def test_the_games_needed_give_the_precision():
    games = games_needed(compare("hard", "medium", "easy", games=2000), precision=0.02)
    gap = compare("hard", "medium", "easy", games=games, seed=1)
    assert (gap.high - gap.low) / 2 == pytest.approx(0.02, rel=0.1)


def test_the_files_agree_and_keep_names_as_text(tmp_path):
    name = r"=SUM(A1) $\nonsense$"
    tournament = play_tournament(["hard", named("random", name)], games=400)
    save_tournament(tournament, tmp_path)
    report = json.loads((tmp_path / "tournament.json").read_text())
    assert report["rules"] == dataclasses.asdict(Rules())
    assert [row["policy"] for row in report["ratings"]] == ["hard", name]
    rows = list(csv.DictReader((tmp_path / "results.csv").read_text().splitlines()))
    assert [row["policy"] for row in rows] == ["hard", f"'{name}"]
    assert float(rows[0]["win_share"]) == tournament.results["hard", name].win_share
    with Image.open(tmp_path / "heat_map.png") as image:
        assert image.width > 400
    cells = draw_heat_map(tournament).axes[0].images[0].get_array()
    assert cells[0, 1] == report["results"][0]["win_share"]


@pytest.mark.parametrize(
    ("policies", "settings", "message"),
    [
        (["hard"], {}, "2 to 24 policies"),
        ("hard", {}, "2 to 24 policies"),
        (["hard", "hard"], {}, 'two policies are named "hard"'),
        (["hard", "easy"], {"games": 0}, "games must be"),
        (["hard", "easy"], {"limits": {"hrad": 5}}, 'Did you mean "hard"'),
        (["hard", "easy"], {"limits": {"hard": 0}}, "a limit must be"),
    ],
)
def test_a_bad_tournament_is_refused(policies, settings, message):
    with pytest.raises(ValueError, match=message):
        play_tournament(policies, **settings)


def test_policies_go_by_the_names_that_were_given():
    tournament = play_tournament(["expert", "tips"], games=2)
    assert tournament.results["expert", "tips"] is tournament.results["expert (greedy)", "tips"]
    assert tournament.ratings.get("expert") == tournament.ratings["expert (greedy)"]
    assert ("tips", "expert") in tournament.differences
    with pytest.raises(KeyError):
        tournament.results["exper", "tips"]


def test_stalls_go_wherever_the_score_goes_and_names_stay_text(tmp_path):
    policy, rules = load("easy"), Rules(max_asks=5)
    policy.name = "<b>[red]"
    tournament = play_tournament([policy, "hard"], rules, games=4)
    result = evaluate(policy, "hard", rules, 4, record=tmp_path / "games.jsonl")
    [analysis] = analyse(tmp_path / "games.jsonl", rated_games=0)
    for shown in (tournament, tournament.differences["hard", policy.name], result, analysis):
        for text in (str(shown), repr(shown), shown._repr_html_()):
            assert "4 of 4 games stalled" in text
        assert policy.name in str(shown)
        assert len(repr(shown)) < 1500
        assert "&lt;b&gt;[red]" in shown._repr_html_()
        assert "<b>[red]" not in shown._repr_html_()


@pytest.mark.slow
def test_saving_loses_no_file(tmp_path):
    tournament = play_tournament(["easy", "hard"], games=2)
    (tmp_path / "results.csv").write_text("mine")
    with pytest.raises(ValueError, match=r"results\.csv is not of a tournament"):
        save_tournament(tournament, tmp_path)
    for _ in range(2):
        save_tournament(tournament, tmp_path / "out")
    assert len(list(tmp_path.glob("out/earlier-1.*"))) == 5
    assert (tmp_path / "results.csv").read_text() == "mine"
    assert (
        tournament.results["easy", "hard"].fingerprints["hard"]
        in (tmp_path / "out/results.csv").read_text()
    )
