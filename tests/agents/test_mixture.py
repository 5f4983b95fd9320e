import copy
import json
import pickle

import gymnasium
import numpy as np
import pytest

from every_game import every_deck
from gofish_agents import Mixture, best_response, evaluate, load, play_tournament, read_records
from gofish_agents.fingerprints import fingerprint
from gofish_env import Game, GameBatch, Policy, RecurrentPolicy, Refusal, Rules, sample_actions
from gofish_env.turns import play_turns

TINY = Rules(ranks=3, suits=3, hand_size=2)


class Rigid(Policy):
    """Takes its first or its last legal ask, which tells the two apart."""

    thread_safe = True

    def __init__(self, end):
        self.end, self.name = end, ("first", "last")[end]

    def probabilities(self, views):
        return np.eye(views.rules.num_actions)[self.act_batch(views, None)]

    def act_batch(self, views, rng):
        mask = views.action_mask
        return mask.shape[1] - 1 - mask[:, ::-1].argmax(axis=1) if self.end else mask.argmax(axis=1)


class Counting(RecurrentPolicy):
    def initial_state(self, count):
        return np.full((count, 2), 7)

    def act_with_state(self, views, state, rng):
        made = [sum(e.kind == "ask" and e.seat == view.seat for e in view.log) for view in views]
        assert (state[:, 0] - 7).tolist() == made
        return views.action_mask.argmax(axis=1), state + 1


def rigid(first=3, last=1):
    return Mixture({Rigid(0): first, Rigid(1): last})


def style_of(game, seat):
    """0 or 1, if the seat played one of the two all game."""
    replay, fits = Game(game.rules, deck=game.deck), {0, 1}
    for action in game.actions:
        if replay.mover == seat:
            fits &= {end for end in fits if replay.legal_actions()[-end] == action}
        replay.step(action)
    (style,) = fits
    return style


@pytest.mark.parametrize("as_opponent", [False, True])
def test_match_draws_a_member_for_each_game_and_seat(as_opponent, tmp_path):
    sides = ("random", rigid()) if as_opponent else (rigid(), "random")
    evaluate(*sides, Rules(players=3, ranks=8, hand_size=5), games=240, record=tmp_path / "games")
    styles = [
        [style_of(each.replay(), seat) for seat in range(3) if each.players[seat] != "random"]
        for each in read_records(tmp_path / "games")
    ]
    assert np.mean(styles) == pytest.approx(0.25, abs=0.08)
    assert not as_opponent or np.mean([a != b for a, b in styles]) == pytest.approx(0.375, abs=0.1)


def test_called_with_its_state_it_keeps_its_member_and_the_members_states():
    for mix, wanted in ((rigid(), 0.25), (Mixture({Counting(): 1, Rigid(1): 1}), 0.5)):
        batch = GameBatch(Rules(ranks=7, hand_size=5), 100, 0, autoreset=False, keep_log=True)
        lineups, rng = np.zeros((100, 2), np.int64), np.random.default_rng(0)
        play_turns(batch, np.arange(100), lineups, [mix], rng)
        styles = [style_of(batch.game(slot), seat) for slot in range(100) for seat in (0, 1)]
        assert np.mean(styles) == pytest.approx(wanted, abs=0.1)


def test_stopped_match_resumes_with_the_same_members(tmp_path):
    class Flaky(Policy):
        calls_left = None

        def act_batch(self, views, rng):
            if Flaky.calls_left is not None and (left := Flaky.calls_left.pop()):
                raise left
            return sample_actions(views.action_mask, rng)

    whole = evaluate(Flaky(), rigid(), games=200)
    Flaky.calls_left = [TimeoutError(), *[None] * 20]
    with pytest.raises(TimeoutError):
        evaluate(Flaky(), rigid(), games=200, record=tmp_path / "games")
    Flaky.calls_left = None
    options = {"record": tmp_path / "games", "resume": True, "allow_changes": True}
    assert evaluate(Flaky(), rigid(), games=200, **options) == whole


@pytest.mark.slow
def test_responder_must_infer_the_member():
    """Against a plain search over the responder's views, on every deck."""
    rules, members, weights = Rules(ranks=4, suits=2, hand_size=2), [Rigid(0), Rigid(1)], [0.6, 0.4]
    decks = every_deck(rules).decks

    def best(nodes, seat):
        """`nodes` are (game, member, chance), all with one view of the seat."""
        game = nodes[0][0]
        if game.over:
            return sum(each.win_shares[seat] * chance for each, _, chance in nodes)
        totals = []
        for action in game.legal_actions() if game.mover == seat else [None]:
            after = []
            for each, member, chance in nodes:
                each = each.copy()
                each.step(each.legal_actions()[-member] if action is None else action)
                after.append((each, member, chance))
            totals.append(by_view(after, seat))
        return max(totals)

    def by_view(nodes, seat):
        groups = {}
        for node in nodes:
            groups.setdefault(node[0].view(seat).log, []).append(node)
        return sum(best(group, seat) for group in groups.values())

    nodes = [(Game(rules, deck=d), m, weights[m] / len(decks)) for d in decks for m in (0, 1)]
    found = best_response(Mixture(dict(zip(members, weights, strict=True))), rules)
    assert found.seat_shares[1] == pytest.approx(by_view(nodes, 1))
    told = np.dot(weights, [best_response(member, rules).win_share for member in members])
    assert found.win_share < told - 0.0005


def test_mixture_of_one_is_its_member():
    mix = Mixture({"hard": 2, "easy": 0})
    assert best_response(mix, TINY).seat_shares == best_response("hard", TINY).seat_shares
    results = [evaluate(each, "medium", games=100, adjust=True) for each in (mix, "hard")]
    assert results[0].adjusted == results[1].adjusted


def test_every_form_gives_the_same_player():
    mix = Mixture({"hard": 0.75, "easy": 0.25})
    forms = [
        *({"hard": 3, "easy": 1}, "hard=3+easy=1", " hard = 75e-2 + easy = .25", mix.name),
        *(pickle.loads(pickle.dumps(mix)), copy.deepcopy(mix), {"hard": 3e300, "easy": 1e300}),
        Mixture({"hard": 3e300, "easy": 1e300}).name,
    ]
    assert {fingerprint(load(form)) for form in forms} == {fingerprint(mix)}
    assert fingerprint(load("hard=1+easy=1")) != fingerprint(mix)
    assert Mixture({mix: 1, "tips": 1}).weights == (0.375, 0.125, 0.5)


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf, "1", None, True, 1j])
def test_wrong_weight_is_refused(weight):
    with pytest.raises(Refusal, match="the weight of easy must be a number"):
        Mixture({"hard": 1, "easy": weight})


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({}, "a dict from 1 to 256"),
        ({"hard": 0}, "a weight above 0"),
        ({"hrad": 1}, 'Did you mean "hard"'),
        ("hard=1+easy=-1", "at least 0"),
        ("hard=1+easy=lots", "must be a number"),
        ("hard=1+hard=2", "twice"),
    ],
)
def test_bad_mixture_is_refused(given, cause):
    with pytest.raises(Refusal, match=cause):
        load(given)


def test_member_that_cannot_play_the_rules_is_refused():
    with pytest.raises(Refusal, match="expert covers"):
        gymnasium.make("gofish_env:GoFish-v0", players=5, opponents={"hard": 1, "expert": 1})


def test_flags_take_a_mixture_on_either_side(gofish):
    done = gofish(
        "eval", "hard=1+tips=1", "--against", "easy=3+random=1,easy", "--games", 20, "--json"
    )
    report = json.loads(done.out)
    assert report["policy"] == "hard=1+tips=1"
    assert [each["against"] for each in report["results"]] == ["easy=3+random=1", "easy"]


def test_matrix_is_in_the_order_given():
    names = ["easy", "hard", "random"]
    tournament = play_tournament(names, Rules(players=3), games=150)
    assert tournament.policies != names
    for (row, column), share in np.ndenumerate(tournament.matrix):
        pair = names[row], names[column]
        assert share == (1 / 3 if row == column else tournament.results[pair].win_share)


@pytest.mark.parametrize(
    "opponents",
    [
        *("hard=0.9,easy=0.1", ["hard=9", "easy=1", "tips=0"]),
        [{load("hard"): 9}, {"easy": 1}],
    ],
)
def test_weights_in_a_list_hold(opponents):
    envs = gymnasium.make_vec("gofish_env:GoFish-v0", 1000, opponents=opponents, privileged=True)
    met = envs.reset(seed=0)[1]["opponents"]
    assert set(met.ravel()) == {"hard", "easy"}
    assert np.mean(met == "hard") == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("opponents", ["hard=9,easy", "hard=1,hard=2", "hard=5+easy=3,tips=2"])
def test_list_whose_weights_are_unclear_is_refused(opponents):
    with pytest.raises(Refusal, match="every opponent in the list needs one"):
        gymnasium.make("gofish_env:GoFish-v0", opponents=opponents)


def test_weights_in_a_flag_hold_or_are_refused(gofish):
    done = gofish("eval", "tips", "--against", "hard=9,easy=1", "--games", 20, "--json")
    assert [each["against"] for each in json.loads(done.out)["results"]] == ["hard=9+easy=1"]
    for verb in (
        ("eval", "tips", "--table", "hard=9,easy=1"),
        ("tournament", "hard=9", "easy=1"),
        ("benchmark", "hard=9", "easy=1"),
    ):
        assert "the weight of hard would do nothing" in gofish(*verb).err


def test_a_member_with_two_weights_is_refused():
    with pytest.raises(Refusal, match="second weight"):
        Mixture({"hard=9": 1, "easy=1": 1})
