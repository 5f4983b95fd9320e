import pickle
import random
import runpy
from collections import Counter

import numpy as np
import pyspiel
import pytest
from open_spiel.python.algorithms import best_response as spiel_best_response
from open_spiel.python.algorithms import ismcts, mcts

from gofish_agents import openspiel
from gofish_agents.solving.exact import best_response
from gofish_env import Encoding, Game, Rules
from playing import ROOT, finished_game

SMALL = Rules(ranks=3, suits=3, hand_size=2)


def state_of(game):
    state = openspiel.load_game(game.rules).new_initial_state()
    cards, actions = iter(game.deck), game.actions
    while actions or state.is_chance_node():
        state.apply_action(next(cards) if state.is_chance_node() else actions.pop(0))
    return state


@pytest.mark.parametrize(
    "name",
    [
        "gofish_env(ranks=3,suits=3,hand_size=2)",
        "gofish_env(players=3,ranks=4,hand_size=2,refill=2,refill_at_once=true,after_miss=asked)",
        "gofish_env(max_asks=3)",
        "gofish_env(ranks=3,suits=3,hand_size=3,must_hold=false,ends=first_out)",
        "gofish_env(players=3,ranks=4,hand_size=2,go_again=never,refill=0,ends=empty_pond)",
    ],
)
def test_the_game_passes_openspiels_own_checks(name):
    pyspiel.random_sim_test(pyspiel.load_game(name), num_sims=2, serialize=True, verbose=False)


def test_the_openspiel_game_is_the_engines_game():
    game = finished_game(Rules.preset("draw_five", players=3), seed=0)
    state = state_of(game)
    assert state.is_terminal()
    assert state.returns() == pytest.approx((3 * game.win_shares - 1) / 2)
    assert state.view(1) == game.view(1)
    assert state.observation_tensor(1) == pytest.approx(Encoding(game.rules).encode(game.view(1)))
    assert pickle.loads(pickle.dumps(state)).view(2) == game.view(2)


def test_an_information_state_hides_the_other_hand_and_forgets_nothing():
    one, other = (
        Game(SMALL, deck=deck)
        for deck in ([0, 1, 0, 1, 2, 0, 1, 2, 2], [0, 2, 0, 1, 2, 0, 1, 1, 2])
    )
    for game in (one, other):
        game.step(0)
    assert state_of(one).information_state_string(1) != state_of(other).information_state_string(1)
    for game in (one, other):
        assert state_of(game).information_state_string(0) == (
            "player_0; 0 deal A; 1 deal ?; 0 deal A; 1 deal ?; 0 ask A of 1 gets 0; 0 draw 3"
        )


def test_chance_cannot_deal_a_card_that_is_gone():
    state = openspiel.load_game(SMALL).new_initial_state()
    for _ in range(3):
        state.apply_action(0)
    assert state.chance_outcomes() == [(1, 0.5), (2, 0.5)]
    with pytest.raises(ValueError, match="no such card"):
        state.apply_action(0)


@pytest.mark.slow
def test_openspiels_best_response_has_our_exact_value():
    rules = Rules(ranks=2, suits=4, hand_size=2)
    game, ours = openspiel.load_game(rules), best_response("random", rules)
    policy, root = openspiel.to_openspiel("random", game), game.new_initial_state()
    values = [
        spiel_best_response.BestResponsePolicy(game, seat, policy).value(root) for seat in range(2)
    ]
    assert (np.array(values) + 1) / 2 == pytest.approx(ours.seat_shares, abs=1e-12)
    assert ours.exploitability > 0.001


@pytest.mark.slow
def test_the_cfr_example_lowers_exploitability():
    example = runpy.run_path(str(ROOT / "examples" / "openspiel_cfr.py"))
    rules = Rules(ranks=2, suits=4, hand_size=2)
    solved = example["solve"](rules, iterations=20)
    before, after = (best_response(policy, rules).exploitability for policy in ("random", solved))
    assert after < before / 10
    with pytest.raises(ValueError, match="was made for"):
        best_response(solved, SMALL)


def test_is_mcts_plays_a_game_on_resampled_states():
    game = openspiel.load_game(Rules(ranks=4, suits=3, hand_size=3))
    rng = np.random.RandomState(0)
    bot = ismcts.ISMCTSBot(game, mcts.RandomRolloutEvaluator(1, rng), 2.0, 10, random_state=rng)
    bot.set_resampler(lambda state, seat: state.resample_from_infostate(seat, rng.uniform))
    state = state_of(Game(game.rules, seed=0))
    worlds = [state.resample_from_infostate(0, rng.uniform) for _ in range(20)]
    assert {each.information_state_string(0) for each in worlds} == {
        state.information_state_string(0)
    }
    assert len({each.information_state_string(1) for each in worlds}) > 5
    while not state.is_terminal():
        chance = state.is_chance_node()
        state.apply_action(rng.choice(state.legal_actions()) if chance else bot.step(state))
    assert sum(state.returns()) == 0


def replay_on_openspiels_go_fish(rules, seed):
    """Play both games side by side, and say how many asks matched and what ended the replay."""
    ours, chooser = Game(rules, seed=seed), random.Random(seed)
    parameters = {"players": rules.players, "end_on_first_out": rules.ends == "first_out"}
    theirs = pyspiel.load_game("go_fish", parameters).new_initial_state()
    if ours.books.any():
        return 0, "dealt book"
    dealt = rules.players * rules.hand_size
    for seat in range(rules.players):
        for rank in ours.deck[seat : dealt : rules.players]:
            theirs.apply_action(rank)
    pond = iter(ours.deck[dealt:])
    while True:
        if not ours.over and np.count_nonzero(ours.hands.sum(axis=1)) == 1:
            return ours.asks, "nobody to ask"
        while theirs.is_chance_node():
            theirs.apply_action(next(pond))
        assert theirs.player_cards() == ours.hands.tolist()
        assert theirs.player_books() == ours.books.tolist()
        if ours.over and ours.hands[ours.last_outcome.seat].any():
            # OpenSpiel counts a seat as out only when its own book empties its hand.
            assert (rules.ends, theirs.is_terminal()) == ("first_out", False)
            return ours.asks, "asked seat out"
        assert theirs.is_terminal() == ours.over
        if ours.over:
            best = np.flatnonzero(np.array(theirs.returns()) == max(theirs.returns()))
            assert best.tolist() == ours.winners
            return ours.asks, "end"
        assert theirs.current_player() == ours.mover
        asks = {a: rules.target_and_rank(ours.mover, a) for a in ours.legal_actions()}
        translated = {a: target * rules.ranks + rank for a, (target, rank) in asks.items()}
        assert sorted(translated.values()) == theirs.legal_actions()
        action = chooser.choice(list(asks))
        ours.step(action)
        theirs.apply_action(translated[action])


@pytest.mark.parametrize("players", [2, 3, 4])
@pytest.mark.parametrize("ends", ["all_books", "first_out"])
def test_openspiels_own_go_fish_matches_ask_for_ask(ends, players):
    rules = Rules.preset("five_card", players=players, ends=ends)
    asks, endings = zip(*(replay_on_openspiels_go_fish(rules, s) for s in range(12)), strict=True)
    assert sum(asks) > 500
    assert Counter(endings)["end"] >= 5


def test_openspiels_own_go_fish_replaces_a_dealt_book():
    theirs = pyspiel.load_game("go_fish").new_initial_state()
    for rank in (0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7):
        theirs.apply_action(rank)
    assert (theirs.player_books(), theirs.player_counts(0)) == ([1, 0], 7)
