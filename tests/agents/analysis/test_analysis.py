import dataclasses
from collections import Counter

import numpy as np
import pytest

from gofish_agents import Record, analyse, evaluate, from_text, read_records, write_records
from gofish_agents.analysis.figures import mean_of
from gofish_app.table.coach import advise
from gofish_env import Game, Refusal, Rules
from gofish_env.text.ask_reader import ask_of
from tables import HeadsUp, Wayward, bot_record


def counted_by_hand(records, player):
    """The same figures, an ask at a time, from the log and the coach."""
    times, out_of = Counter(), Counter()

    def note(name, happened):
        times[name] += happened
        out_of[name] += 1

    for record in records:
        game, rules = Game(record.rules, deck=record.deck), record.rules
        full_pond, own = game.view(0).pond_size, record.players.index(player)
        note("cards_lost_once_named", 0)
        for action in record.actions:
            view = game.view(game.mover)
            target, rank = ask = ask_of(view, action)
            odds = {(each.target, each.rank): each.odds or 0 for each in advise(view).options}
            passed = game.step(action).passed
            named, known = view.ask_age[own, rank] > 0, view.known[own, rank] > 0
            if target == own and named and (known or not rules.must_hold):
                times["cards_lost_once_named"] += passed
            if view.seat != own:
                continue
            note(
                "ranks_given_away",
                view.hand[rank] > 0 and not known and (rules.must_hold or not named),
            )
            if not rules.must_hold:
                note("bluffs", view.hand[rank] == 0)
            if max(odds.values()) == 1:
                note("sure_hits_passed_over", odds[ask] < 1)
            if target is not None:
                left = view.pond_size / full_pond
                stage = (
                    "early"
                    if left > 2 / 3
                    else "middle"
                    if left > 1 / 3
                    else "late"
                    if left
                    else "empty"
                )
                note("hit_rate", passed > 0)
                note(f"hit_rate_{stage}", passed > 0)
                note("sure_misses", odds[ask] == 0)
                note("needless_sure_misses", odds[ask] == 0 < max(odds.values()))
        for name in ("win_share", f"win_share_seat_{own}"):
            note(name, (own in game.winners) / len(game.winners))
    return {name: (pytest.approx(times[name] / count), count) for name, count in out_of.items()}


@pytest.mark.parametrize("rules", [Rules(players=3), Rules(ranks=9, must_hold=False)], ids=str)
def test_figures_are_those_of_a_count_by_hand(rules, tmp_path):
    path = tmp_path / "games.jsonl"
    evaluate("random", "tips", rules, 12, record=path)
    [analysis] = analyse(path, "random", rated_games=0)
    own, other = analysis.players
    figures = {name: (each.value, each.count) for name, each in own.figures.items()}
    assert figures == counted_by_hand(read_records(path), "random")
    assert all(each.low <= each.value <= each.high for each in own.figures.values())
    assert (other.player, other.games, own.costliest) == ("tips", 12, ())
    assert analyse(read_records(path), "random", rated_games=0) == [analysis]


def test_interval_counts_a_deal_once_and_covers_the_true_rate():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(400):
        # Each deal has a rate of its own, and three games of ten asks.
        hits = rng.binomial(10, rng.beta(1, 3, 60).repeat(3))
        rate = mean_of(np.arange(60).repeat(3), hits, np.full(180, 10), is_share=True)
        covered += rate.low < 0.25 < rate.high
    assert 370 <= covered <= 392
    never = mean_of(np.arange(50), np.zeros(50), np.ones(50), is_share=True)
    assert never.low == 0
    assert never.high > 0.05


@pytest.mark.parametrize("games", [3, 12])
@pytest.mark.parametrize("policy", ["hard", from_text(lambda prompt: "?")], ids=["bot", "text"])
def test_a_win_share_has_the_interval_of_its_match(policy, games, tmp_path):
    path, rules = tmp_path / "games.jsonl", Rules(players=3, ranks=5, hand_size=3)
    result = evaluate(policy, "easy", rules, games, record=path)
    share = analyse(path, result.policy, rated_games=0)[0].players[0].figures["win_share"]
    wanted = result.win_share, result.low, result.high, games
    assert dataclasses.astuple(share) == pytest.approx(wanted)


def test_adjusting_a_file_gives_what_the_match_does_for_black_boxes(tmp_path):
    path = tmp_path / "games.jsonl"
    result = evaluate(Wayward(), HeadsUp(), games=8, record=path, adjust=True)
    own, other = analyse(path, "Wayward", adjust=True, rated_games=0)[0].players
    assert own.figures["win_share"].value == result.win_share
    assert vars(own.adjusted) == pytest.approx(vars(result.adjusted))
    assert own.adjusted.win_share + other.adjusted.win_share == pytest.approx(1)


def test_a_weak_player_loses_more_by_its_asks_and_the_costliest_can_be_found(tmp_path):
    path = tmp_path / "games.jsonl"
    evaluate("random", "master", games=8, record=path)
    master, weak = analyse(path, "master", rated_games=8, workers=2)[0].players
    assert master.player == "master (sample)"
    assert weak.figures["loss_per_ask"].value > 2 * abs(master.figures["loss_per_ask"].value)
    assert [each.cost for each in weak.costliest] == sorted(
        (e.cost for e in weak.costliest), reverse=True
    )
    worst = weak.costliest[0]
    record = read_records(path)[worst.game - 1]
    view = Game.replay(record.rules, record.deck, record.actions[: worst.ask]).view(worst.seat)
    assert record.players[worst.seat] == "random"
    assert view.parse_ask(worst.played) == record.actions[worst.ask] != view.parse_ask(worst.best)


def test_each_set_of_rules_is_analysed_apart_and_an_unfinished_game_has_no_result():
    small = bot_record(Rules(ranks=4, hand_size=3), players=["Zoe\u0308", "b"])
    begun = Record(small.rules, small.deck, small.actions[:2], ["Zo\u00eb", "c"])
    records = [small, bot_record(Rules(players=3, max_asks=6), players=["b", "c", "d"]), begun]
    first, second = analyse(records, rated_games=1)
    assert (first.games, first.unfinished, second.games) == (2, 1, 1)
    assert [(each.player, each.games) for each in first.players] == [
        ("Zo\u00eb", 2),
        ("b", 1),
        ("c", 1),
    ]
    assert first.players[0].figures["win_share"].count == 1
    assert "win_share" not in first.players[2].figures
    [only] = analyse(records, "d", ["b"], rated_games=0)
    assert [each.player for each in only.players] == ["d", "b"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda line: line.replace('"actions":[', '"actions":[255,'),
        lambda line: line.replace("]}", ",0]}"),
        lambda line: line.replace('"deck":[', '"deck":[0,'),
        lambda line: line.replace('"players":2', '"players":2.0'),
        lambda line: line.replace('"medium",', ""),
        lambda line: line.replace('"format_version":1', '"format_version":2'),
        lambda line: line[:99],
    ],
)
def test_a_damaged_line_is_refused_as_the_careful_reader_does(damage, tmp_path):
    line, path = bot_record(Rules()).to_json(), tmp_path / "games.jsonl"
    path.write_text(f"{line}\n\n{damage(line)}\n")
    with pytest.raises(Refusal, match="line 3") as careful:
        read_records(path)
    with pytest.raises(Refusal) as quick:
        analyse(path)
    assert str(quick.value) == str(careful.value)


def test_a_file_as_an_editor_saves_it_gives_the_same(tmp_path):
    records = [bot_record(Rules(), seed) for seed in range(3)]
    text = "".join(f"{record.to_json()} \r\n\r\n" for record in records)
    (tmp_path / "saved.jsonl").write_bytes(text.encode("utf-8-sig"))
    write_records(tmp_path / "packed.jsonl.gz", records)
    for name in ("saved.jsonl", "packed.jsonl.gz"):
        assert analyse(tmp_path / name, rated_games=0) == analyse(records, rated_games=0)


def test_bad_arguments_are_refused():
    record = bot_record(dataclasses.replace(Rules(), ranks=6))
    for arguments, options, message in [
        ([[record], "medum"], {}, 'Did you mean "medium"'),
        ([[]], {}, "holds no games"),
        ([["line"]], {}, "Record objects"),
        ([[record]], {"adjust": 1}, "True, False or a value function"),
    ]:
        with pytest.raises(Refusal, match=message):
            analyse(*arguments, **options)


@pytest.mark.parametrize("order", [1, -1])
def test_a_block_of_games_without_an_ask_changes_no_habit(monkeypatch, order):
    monkeypatch.setattr("gofish_agents.records.storage._LINES_AT_ONCE", 1)
    played = bot_record(Rules())
    both = [played, Record(played.rules, played.deck, [], played.players)][::order]
    alone, joined = (analyse(each, rated_games=0)[0].players[0] for each in ([played], both))
    assert joined.figures["hit_rate"] == alone.figures["hit_rate"]
