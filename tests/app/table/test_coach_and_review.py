import numpy as np
import pytest

from gofish_agents import evaluate, load, read_records
from gofish_agents.analysis.decisions import chances_through
from gofish_agents.records import Record
from gofish_app.table import review
from gofish_app.table.coach import Memory, Option, advise, table_memory
from gofish_app.table.menu import Menu
from gofish_app.table.names import display_name, display_names
from gofish_app.table.review import Review
from gofish_env import Game, Rules
from gofish_env.rules import RANK_WORDS
from gofish_env.text.ask_reader import Ask
from playing import HOUSE_TABLES
from tables import Cheat, Crash, HeadsUp, Mistaken, Wayward, bot_record

# Seat 0 holds A 2 3 and seat 1 holds 2 4 5. The pond starts with two 6s.
SMALL = Rules(ranks=6, suits=3, hand_size=3)
DECK = [0, 1, 1, 3, 2, 4, 5, 5, 5, 4, 4, 3, 3, 2, 2, 1, 0, 0]


def test_table_memory_says_who_holds_and_who_lacks():
    view = Game.replay(SMALL, DECK, [0]).view(1)
    assert table_memory(view) == [Memory(holds=(0,), lacks=()), Memory(holds=(), lacks=(0,))]


def test_odds_at_the_deal_are_those_of_a_shuffled_deck():
    advice = advise(Game(SMALL, deck=DECK).view(0))
    # Two other copies among 15 unseen cards, of which the other seat holds 3.
    expected = pytest.approx(1 - 12 / 15 * 11 / 14, abs=1e-4)
    assert [(o.rank, o.odds, o.probability) for o in advice.options] == [
        (rank, expected, None) for rank in range(3)
    ]


def test_advice_puts_the_policys_choice_first():
    # Seat 0 asks for aces, and seat 1 draws one: `medium` is sure to ask for it back.
    deck = [0, 1, 1, 3, 2, 4, 5, 0, 5, 5, 4, 4, 3, 3, 2, 2, 1, 0]
    view = Game.replay(SMALL, deck, [0, 3, 2]).view(1)
    best, *others = advise(view, load("medium")).options
    assert best == Option(target=0, rank=0, odds=1, probability=1, favourite=True)
    assert [(o.probability, o.favourite) for o in others] == [(0, False)] * 3
    assert [o.odds for o in others] == sorted((o.odds for o in others), reverse=True)


def test_a_policy_without_probabilities_shows_one_ask():
    advice = advise(Game(seed=0).view(0), Wayward())
    assert [o.favourite for o in advice.options].count(True) == 1
    assert all(o.probability is None and o.odds > 0 for o in advice.options)
    assert "no probabilities" in advice.note


@pytest.mark.parametrize(
    ("policy", "note"),
    [(HeadsUp(), "two-player games only"), (Cheat(), "legal ask"), (Crash(), "Crash failed")],
)
def test_a_policy_that_cannot_advise_leaves_the_odds_and_a_note(policy, note):
    advice = advise(Game(Rules(players=3), seed=0).view(0), policy)
    assert note in advice.note
    assert advice.options
    assert all(o.odds > 0 and not o.favourite for o in advice.options)


def test_a_bug_in_a_coach_shows_its_traceback_in_the_terminal_only(caplog):
    assert advise(Game(seed=0).view(0), Mistaken()).note == (
        "Mistaken failed, and the terminal has the details."
    )
    assert "tables.py" in caplog.text
    assert "could not be broadcast" in caplog.text


def test_expert_under_other_rules_suggests_a_policy_that_every_menu_has():
    note = advise(Game(SMALL, deck=DECK).view(0), load("expert")).note
    assert "Choose master" in note
    assert "search" not in note


def test_a_favourite_that_is_sure_to_miss_is_explained():
    hard, record = load("hard"), bot_record(Rules(), bot="hard")
    remarks = set()
    for step in range(len(record.actions)):
        game = Game.replay(record.rules, record.deck, record.actions[:step])
        view = game.view(game.mover)
        advice = advise(view, hard)
        misses = [o for o in advice.options if o.favourite and o.odds == 0]
        assert bool(advice.remark) == bool(misses)
        if len(misses) == 1:
            is_known = view.known[view.seat, misses[0].rank] > 0
            assert ("without giving anything away" in advice.remark) == is_known
            remarks.add(advice.remark)
    assert any("sure to miss. That fishes without giving" in remark for remark in remarks)


def test_the_coach_says_nothing_false_where_anyone_may_bluff():
    record = bot_record(Rules(players=3, ranks=8, must_hold=False), bot="random")
    game, anything, remarks = Game(record.rules, deck=record.deck), load("random"), []
    for action in record.actions:
        view, hands = game.view(game.mover), game.hands
        for hand, memory in zip(hands, table_memory(view), strict=True):
            assert all(hand[rank] >= memory.holds.count(rank) for rank in memory.holds)
            assert not any(hand[rank] for rank in memory.lacks)
        advice = advise(view, anything)
        assert {o.rank for o in advice.options} == set(np.flatnonzero(view.book_owners < 0))
        assert not any(hands[o.target, o.rank] for o in advice.options if o.odds == 0)
        if advice.remark:
            rank = RANK_WORDS.index(advice.remark.split()[3].removesuffix("s"))
            assert ("a bluff" in advice.remark) == (view.hand[rank] == 0)
            remarks.append(advice.remark)
        game.step(action)
    assert all(words in "".join(remarks) for words in ("a bluff", "hints"))
    assert "shows" not in "".join(remarks)


def test_a_policy_agrees_with_its_own_game_and_differs_where_its_advice_says():
    hard, watched = load("hard"), Review(bot_record(Rules(players=3), bot="random"))
    assert Review(bot_record(Rules(players=3), bot="hard")).differences(hard) == []
    positions = [watched.position(step, hard) for step in range(watched.asks)]
    differing = [
        step
        for step, at in enumerate(positions)
        if at.played not in [Ask(o.target, o.rank) for o in at.advice.options if o.favourite]
    ]
    assert 0 < len(differing) < watched.asks
    assert watched.differences(hard) == differing


def test_one_seats_view_has_no_advice_on_the_others_hands():
    record, hard = bot_record(Rules(players=3), bot="random"), load("hard")
    seated = Review(record, seat=1)
    positions = [seated.position(step, hard) for step in range(seated.asks)]
    assert all((at.advice is not None) == (at.mover == 1) for at in positions)
    own = [step for step in Review(record).differences(hard) if positions[step].mover == 1]
    assert seated.differences(hard) == own


def test_an_unfinished_record_says_so():
    unfinished = Review(Record(SMALL, DECK, [0], ["a", "b"]))
    assert "before the end" in unfinished.verdict
    assert unfinished.position(1).played is None


def test_a_game_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(review, "MAX_ASKS", 5)
    with pytest.raises(ValueError, match="a replay shows 5"):
        Review(bot_record(Rules()))


def test_names_are_told_apart_and_made_safe_to_print():
    names = ["hard", "hard", " ", "\x1b[2J\ud800x"]
    shown = Review(bot_record(Rules(players=4), players=names)).names
    assert shown == ["hard #0", "hard #1", "seat #2", "[2J x"]
    assert display_name("a" * 500 + "/run") == "…" + "a" * 35 + "/run"


@pytest.mark.parametrize("name", ["علی\u200cپور", "👩\u200d👩\u200d👧", "🏴\U000e0067\U000e007f"])
def test_joiners_stay_in_a_name_and_direction_overrides_go(name):
    assert display_name(name) == name
    assert display_name(f"{name}\u202e\u2028") == name


def test_names_that_only_look_the_same_are_numbered_too():
    assert display_names(["Zo\u00e9", "Zoe\u0301"]) == ["Zo\u00e9 #0", "Zo\u00e9 #1"]


def test_long_names_keep_the_part_that_tells_them_apart():
    rates = ("0.0003", "0.001")
    shown = display_names([f"runs/lr={rate}/{'width=64,' * 6}/seed-1" for rate in rates])
    for name, rate in zip(shown, rates, strict=True):
        assert name.startswith(f"runs/lr={rate}…")
        assert name.endswith("/seed-1")


def kinds_of_comment(watched, coach):
    positions = (watched.position(step, coach) for step in watched.rated_steps())
    return {at.step: watched.comment(at, "Coach").kind for at in positions}


def test_an_ask_costs_the_same_whoever_coaches_and_only_the_players_own_are_judged():
    record = bot_record(Rules(players=3, ranks=6, hand_size=3), bot="random")
    everyone, yours = Review(record), Review(record, you=1)
    costly = {step for step in range(everyone.asks) if everyone.rating(step)}
    # `random` stars every ask, the costly ones too.
    for name, other_kinds in [("random", {"agrees"}), ("hard", {"agrees", "differs"})]:
        kinds = kinds_of_comment(everyone, load(name))
        assert {step for step, kind in kinds.items() if kind == "costs"} == costly
        assert set(kinds.values()) == {"costs", *other_kinds}
    own = [step for step in range(everyone.asks) if everyone.position(step).mover == 1]
    assert yours.rated_steps() == own
    assert {step for step in costly if yours.rating(step)} == costly.intersection(own) != costly


def test_a_coach_that_samples_does_not_differ_from_its_own_game(tmp_path):
    evaluate("master", "master", games=2, record=tmp_path / "games.jsonl")
    watched, master = Review(read_records(tmp_path / "games.jsonl")[0]), load("master")
    assert watched.differences(master) == []
    positions = (watched.position(step, master) for step in range(watched.asks))
    said = {watched.comment(at, "Master").text for at in positions}
    assert {"Master agrees.", "Master might make this ask too."} <= said
    assert not any("instead" in words for words in said)


@pytest.mark.parametrize("rules", [Rules(), Rules(players=5, ranks=5, hand_size=2)], ids=str)
def test_the_chances_of_a_game_end_in_its_result(rules):
    record = bot_record(rules)
    chances = chances_through(record)
    assert chances.shape == (len(record.actions) + 1, rules.players)
    assert np.flatnonzero(chances[-1]).tolist() == record.replay().winners
    assert chances.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("rules", [Rules(players=7), *HOUSE_TABLES[1:3]], ids=str)
def test_master_coaches_and_the_value_network_reviews_at_any_table(rules):
    menu, record = Menu(), bot_record(rules)
    assert list(menu.refusals(rules)) == ["expert"]
    assert Review(record).position(0, coach := menu.adviser(menu.coach)).advice.note is None
    assert Review(record).differences(coach)
    assert chances_through(record).sum(axis=1) == pytest.approx(np.ones(len(record.actions) + 1))
