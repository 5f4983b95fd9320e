import functools
import warnings

import numpy as np
import pettingzoo
import pytest
from pettingzoo.test import api_test, render_test, seed_test, state_test
from pettingzoo.utils import wrappers

from gofish_env import IllegalAction, Rules, gofish_v0
from playing import ENCODINGS, PRESETS, ask, first_illegal, first_legal, stacked, trace

# PettingZoo warns of Dict observations and waiting seats' masks for all games but its own.
conformance = pytest.mark.filterwarnings("ignore::UserWarning:pettingzoo.test")
needs_registry = pytest.mark.skipif(not hasattr(pettingzoo, "make"), reason="older PettingZoo")


def env_at(game, **settings):
    env = gofish_v0.env(rules=game.rules, **settings)
    env.reset(seed=0, options={"deck": game.deck})
    return env


@conformance
@pytest.mark.parametrize("observation", ENCODINGS)
@pytest.mark.parametrize(("preset", "players"), list(zip(PRESETS, (2, 3, 4), strict=True)))
def test_pettingzoo_api_seed_and_render_tests_pass(preset, players, observation):
    make = functools.partial(
        gofish_v0.env, preset=preset, players=players, observation=observation, on_illegal="raise"
    )
    api_test(make(), num_cycles=200)
    seed_test(make)
    render_test(make)


@conformance
@pytest.mark.parametrize(
    "settings",
    [
        {"players": 10, "reward": "books"},
        {"players": 3, "max_asks": 7},
        {"ranks": 2, "suits": 2, "hand_size": 2, "reward": "books"},
    ],
    ids=str,
)
def test_pettingzoo_api_test_passes_at_the_edges(settings):
    api_test(gofish_v0.env(**settings), num_cycles=200)


@conformance
def test_pettingzoo_wrappers_fit():
    env = wrappers.OrderEnforcingWrapper(wrappers.AssertOutOfBoundsWrapper(gofish_v0.env()))
    api_test(env, num_cycles=200)


@conformance
@pytest.mark.filterwarnings("ignore:An illegal ask")
def test_pettingzoo_state_test_passes():
    state_test(gofish_v0.env(players=3), gofish_v0.parallel_env(players=3), num_cycles=20)


@needs_registry
def test_registry_makes_the_same_environment():
    made = pettingzoo.make("aec", "gofish_env/gofish-v0", players=3, max_cycles=50)
    direct = gofish_v0.env(players=3, max_asks=150)
    assert made.unwrapped.rules == direct.rules
    made.reset(seed=4)
    direct.reset(seed=4)
    assert trace(made) == trace(direct)


def test_last_gives_what_was_earned_since_the_seat_last_acted():
    env = env_at(stacked(["A 2 3", "A 2 4"], pond="9", suits=2), reward="books")
    earned = []
    for action in (0, 1, 2):
        env.step(action)
        earned.append((env.agent_selection, env.last()[1]))
    assert earned == [("player_0", 1.0), ("player_0", 1.0), ("player_1", -2.0)]


def test_dealt_book_is_paid_with_the_first_step():
    env = env_at(stacked(["A 2 3", "4 4 5"], pond="9", suits=2), reward="books")
    assert env.last()[1] == 0
    env.step(0)
    assert env.rewards == {"player_0": -1.0, "player_1": 1.0}


def test_seat_that_sits_out_stays_in_and_every_seat_gets_a_last_step():
    env = env_at(stacked(["A A 2 2", "3 4 5 6", "3 4 5 6"], ranks=6, suits=2))
    for action in (2, 3, 4):
        env.step(action)
        assert not any(env.terminations.values())
    env.step(5)
    endings = {}
    for agent in env.agent_iter():
        _, endings[agent], terminated, truncated, _ = env.last()
        assert (terminated, truncated) == (True, False)
        assert {type(terminated), type(truncated), type(endings[agent])} == {bool, float}
        env.step(None)
    assert endings == {"player_0": -0.5, "player_1": 1.0, "player_2": -0.5}


def test_truncation_is_not_termination_and_pays_no_win():
    env = env_at(stacked(["A 2", "A 3"], suits=2, max_asks=1))
    env.step(0)
    assert env.last()[1:4] == (0.0, False, True)


def test_observe_shows_each_seat_its_own_cards_and_only_the_mover_a_mask():
    game = stacked(["A 2", "3 3", "K Q"])
    env = env_at(game)
    for seat, agent in enumerate(env.agents):
        seen = env.observe(agent)
        assert np.array_equal(env.layout["hand"].read(seen["observation"]) * 4, game.hands[seat])
        assert seen["action_mask"].any() == (seat == 0)
        assert (seen["observation"].dtype, seen["action_mask"].dtype) == (np.float32, np.int8)


def test_observations_are_the_callers():
    env = env_at(stacked(["A 2", "3 3"]))
    first = env.observe("player_0")
    kept = {name: array.copy() for name, array in first.items()}
    env.step(0)
    env.observe("player_0")
    assert all(np.array_equal(first[name], kept[name]) for name in kept)


def test_state_holds_every_hand_and_the_mover():
    game = stacked(["A 2", "3 3", "K Q"], pond="9")
    env = env_at(game)
    env.step(0)
    ask(game, 1, "A")
    state = {name: field.read(env.state()) for name, field in env.state_layout.items()}
    assert np.array_equal(state["hands"] * 4, game.hands)
    assert np.array_equal(state["known"] * 4, game.view(0).known)
    assert state["mover"].tolist() == [0, 1, 0]


def test_reset_keeps_the_settings_and_without_a_seed_continues_the_stream():
    def deals(env):
        env.reset(seed=7, options={"options": 1})
        first = env.game.deck
        env.reset()
        assert env.game.rules == Rules.preset("draw_five", players=3, ranks=9)
        return first, env.game.deck

    env = gofish_v0.env(preset="draw_five", players=3, ranks=9)
    first, second = deals(env)
    assert first != second
    assert deals(env) == (first, second)


def test_spaces_are_the_same_object_each_time():
    env = gofish_v0.env()
    assert env.action_space("player_1") is env.action_space("player_1")
    assert env.observation_space("player_1") is env.observation_space("player_1")


def test_illegal_ask_loses_with_one_warning_that_points_to_the_mask():
    env = gofish_v0.env(players=3)
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        for _ in range(2):
            env.reset(seed=0)
            env.step(first_illegal(env.last()[0]["action_mask"]))
            assert env.rewards == {"player_0": -1.0, "player_1": 0.5, "player_2": 0.5}
            assert all(env.terminations.values())
    assert len(said) == 1
    assert "action_mask" in str(said[0].message)
    assert said[0].filename == __file__


@pytest.mark.filterwarnings("ignore:An illegal ask")
def test_resigning_forfeits_every_unfinished_book():
    env = env_at(stacked(["A 2", "A 3"], suits=2), reward="books")
    env.step(0)
    env.step(5)
    assert env.rewards == {"player_0": -12.0, "player_1": 12.0}


def test_illegal_ask_can_be_replaced_by_a_random_one():
    env = env_at(stacked(["A 2", "3 4"]), on_illegal="random")
    env.step(12)
    assert env.game.actions in ([0], [1])


@pytest.mark.parametrize(
    ("on_illegal", "action"),
    [("raise", 12), *((c, a) for c in ("lose", "random") for a in (13, -1, 0.0, None))],
)
def test_refused_action_changes_nothing(on_illegal, action):
    env, untouched = (env_at(stacked(["A 2", "3 4"]), on_illegal=on_illegal) for _ in range(2))
    with pytest.raises(IllegalAction):
        env.step(action)
    assert trace(env) == trace(untouched)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"seed": 1, "options": {"deck": [0, 1, 0, 1]}}, "over before an agent can move"),
        ({"seed": 1, "options": {"deck": [0, 1]}}, "shape"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_refused_reset_changes_nothing(arguments, message):
    env, untouched = (env_at(stacked(["A 2", "A 2"], ranks=2, suits=2)) for _ in range(2))
    with pytest.raises(ValueError, match=message):
        env.reset(**arguments)
    assert trace(env) == trace(untouched)


@pytest.mark.parametrize(
    "use",
    [
        lambda env: env.step(0),
        lambda env: env.last(),
        lambda env: env.observe("player_0"),
        lambda env: env.state(),
        lambda env: list(env.agent_iter()),
    ],
)
def test_use_before_reset_says_to_reset(use):
    with pytest.raises(RuntimeError, match="call reset"):
        use(gofish_v0.env())


@pytest.mark.parametrize("use", [lambda env: env.step(None), lambda env: env.last()])
def test_use_after_every_agent_has_left_says_to_reset(use):
    env = env_at(stacked(["A", "2"], max_asks=1))
    for action in (0, None, None):
        env.step(action)
    with pytest.raises(RuntimeError, match="call reset"):
        use(env)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gofish_v0.env(num_players=3), 'Did you mean "players"'),
        (lambda: gofish_v0.env(rewards="win"), 'Did you mean "reward"'),
        (lambda: gofish_v0.env(opponents="hard"), 'no setting named "opponents"'),
        (lambda: gofish_v0.env(reward="wins"), "Choose from: win, books"),
        (lambda: gofish_v0.env(on_illegal="ignore"), "Choose from: lose, raise, random"),
        (lambda: gofish_v0.env(render_mode="window"), "no render_mode named"),
        (lambda: gofish_v0.env(rules=Rules(), preset="classic"), "not both"),
        (lambda: gofish_v0.env(max_cycles=5, max_asks=5), "not both"),
        (lambda: gofish_v0.env().observe("player_2"), "Agents: player_0, player_1"),
        (lambda: gofish_v0.env().action_space(0), "Agents: player_0, player_1"),
        (lambda: gofish_v0.env().observation_space(0), "Agents: player_0, player_1"),
    ],
)
def test_bad_settings_say_why(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_ansi_returns_what_human_prints(capsys):
    game = stacked(["A 2", "3 4"])
    quiet, loud = (env_at(game, render_mode=mode) for mode in ("ansi", "human"))
    capsys.readouterr()
    for env in (quiet, loud):
        env.step(first_legal(env.last()[0]["action_mask"]))
    assert capsys.readouterr().out.strip() == quiet.render()
    assert "player_0 asks player_1 for A: go fish." in quiet.render()
