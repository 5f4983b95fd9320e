"""A player is known by its contents, by its asks, or by what its user states."""

import os
import string
import subprocess
import sys
import zlib
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest

from gofish_agents import (
    Mixture,
    analyse,
    benchmark,
    evaluate,
    from_function,
    from_text,
    load,
    read_records,
)
from gofish_env import Policy, Refusal, Rules, sample_actions
from onnx_models import save_most_held
from tables import Counting

FILES = Path(__file__).parent / "neural" / "data"
SMALL = Rules(players=3, ranks=6, hand_size=3)


@pytest.fixture
def play(tmp_path):
    """Records a match, or takes its games from the file."""

    def play(policy, rules=None, games=12, **options):
        path = tmp_path / "games.jsonl"
        return evaluate(policy, "hard", rules, games, record=path, resume=True, **options)

    return play


def fingerprint(policy, rules=None):
    result = evaluate(policy, "random", rules, games=1)
    return result.fingerprints[result.policy]


def refused(cause="has other weights, code or settings"):
    return pytest.raises(Refusal, match=f"{cause}.*--allow-changes")


class Wrapped(Policy):
    name = "wrapped"

    def __init__(self, inner):
        self._name = inner

    def act_batch(self, views, rng):
        return load(self._name).act_batch(views, rng)


class Swerving(Policy):
    """Takes the first legal ask, but the last in about one position of `every`."""

    def __init__(self, every):
        self.every = every

    def act_batch(self, views, rng):
        masks, rows = views.action_mask, np.column_stack([views.hand, views.books, views.asks])
        swerves = np.array([zlib.crc32(row.tobytes()) % self.every == 0 for row in rows])
        return np.where(swerves, masks.cumsum(axis=1).argmax(axis=1), masks.argmax(axis=1))


class Fickle(Policy):
    def __init__(self, model=None):
        self.model, self.asks = model, 0

    def act_batch(self, views, rng):
        self.asks += len(views)
        return sample_actions(views.action_mask, np.random.default_rng(self.asks))


@pytest.mark.parametrize(
    ("name", "stored"),
    {
        "random": "25316cba1ee6469f",
        "hard": "0e0524025c639f30",
        "tips": "ddbeb6b6955c1bb8",
        "search:7": "8f359b268ff49ffc",
        "expert": "58c3255d3ffa6f8b",
        "master-v1": "b9853adf4affef62",
        "population-test": "677bf9a396945e29",
        "hard=0.7+master-v1=0.3": "4cdc057f8c23d330",
        FILES / "policy_v2_state.onnx": "ab32424e990b102d",
    }.items(),
    ids=lambda each: Path(each).name,
)
def test_what_is_known_by_its_contents_keeps_the_fingerprint_that_files_hold(name, stored):
    assert fingerprint(name) == stored


def test_so_does_a_mixture_that_has_a_member_twice():
    hard = load("hard")
    twice = Mixture({"easy": 1, hard: 1, Mixture({hard: 1, "tips": 2}): 1})
    assert fingerprint(twice) == "b8090b5870cef246"


def test_a_file_is_known_by_its_weights_and_not_its_path(tmp_path):
    for name in ("a.onnx", "b.onnx"):
        save_most_held(tmp_path / name, Rules())
    one, other = load(tmp_path / "a.onnx"), load(tmp_path / "b.onnx")
    assert fingerprint(one) == fingerprint(other) != fingerprint(load(other, play="sample"))


def test_a_wrapper_whose_name_picks_another_model_is_refused(play):
    first = play(Wrapped("hard"))
    with refused():
        play(Wrapped("random"))
    assert play(Wrapped("hard")) == first


class Noisy(Policy):
    def __init__(self, model, noise):
        self.model, self.noise = model, noise

    def act_batch(self, views, rng):
        asks = [load(each).act_batch(views, rng) for each in ("random", self.model)]
        return np.where(rng.random(len(views)) < self.noise, *asks)


@pytest.mark.parametrize("model", ["master", "run", "run/policy.onnx"])
def test_a_model_attribute_that_names_a_policy_states_nothing(play, user_folder, model):
    (user_folder / "run").mkdir()
    save_most_held(user_folder / "run/policy.onnx", Rules())
    play(Noisy(model, 0))
    with refused():
        play(Noisy(model, 1))
    assert play(Noisy(model, 0)).resumed_games == 12


def test_a_stated_folder_is_known_by_its_files(play, tmp_path):
    (folder := tmp_path / "model").mkdir()
    (folder / "weights").write_text("first")
    play(Fickle(str(folder)))
    assert play(Fickle(str(folder))).resumed_games == 12
    (folder / "weights").write_text("other")
    with refused():
        play(Fickle(str(folder)))


def test_games_of_a_player_with_another_name_say_whose_they_are(play):
    play("easy")
    with pytest.raises(Refusal, match='played by "easy", who is none of these players'):
        play("random")


@pytest.mark.parametrize("states_its_path", [False, True])
def test_a_replaced_file_behind_a_session_is_refused_and_a_moved_one_is_not(
    play, tmp_path, states_its_path
):
    def player(name, scores):
        nodes = f"logits = Constant<value = float[13] {{{str(scores)[1:-1]}}}>()"
        graph = f'<ir_version: 8, opset_import: ["": 17]> g () => (float[13] logits) {{{nodes}}}'
        onnx.save(onnx.parser.parse_model(graph), path := tmp_path / name)
        session = onnxruntime.InferenceSession(path)
        policy = from_function(lambda _, masks: (masks * session.run(None, {})[0]).argmax(axis=1))
        policy.model = str(path) if states_its_path else session
        return policy

    play(player("model.onnx", rising := list(range(1, 14))))
    with refused():
        play(player("model.onnx", rising[::-1]))
    assert play(player("moved.onnx", rising)).resumed_games == 12


@pytest.mark.slow
def test_other_code_in_another_process_is_the_same_player_if_it_plays_the_same(play, tmp_path):
    play(Wrapped("hard"))
    script = '''
from gofish_agents import Policy, evaluate, load
class Rewritten(Policy):
    def act_batch(self, views, rng):
        """With a docstring, and another name."""
        return load("hard").act_batch(views, rng)  # and a comment
print(evaluate(Rewritten(), games=12, record="games.jsonl", resume=True).resumed_games)
'''
    env = os.environ | {"PYTHONHASHSEED": "5"}
    assert subprocess.check_output([sys.executable, "-c", script], env=env, cwd=tmp_path) == b"12\n"


def test_the_fingerprint_of_a_policys_asks_never_changes():
    assert fingerprint(Swerving(5)) == "play-8e62-eb2f5d341c5357be"
    assert fingerprint(Counting(), SMALL) == "play-b484-6211e0c9075c3785"


def test_one_ask_that_rounding_flips_makes_no_other_player_but_one_in_a_hundred_does(play):
    never = Swerving(2**32)
    rare = next(e for e in map(Swerving, range(1500, 1599)) if fingerprint(e) != fingerprint(never))
    play(never)
    assert play(rare).resumed_games == 12
    with refused():
        play(Swerving(100))


def test_a_mixture_is_known_by_its_weights_and_by_its_rarest_member(play):
    def mixture(rare, weight):
        return Mixture({"hard": 1, Wrapped(rare): weight}, name="mixed")

    play(mixture("easy", 0.001))
    for other in mixture("medium", 0.001), mixture("easy", 0.002):
        with refused():
            play(other)
    assert play(mixture("easy", 0.001)).resumed_games == 12


def test_a_policy_that_uses_the_global_generator_is_known_and_leaves_it_as_it_was(play):
    def choose(observations, masks):
        return (masks * (1 + np.random.random(masks.shape))).argmax(axis=1)  # noqa: NPY002

    play(from_function(choose))
    before = np.random.get_state()[1:3]  # noqa: NPY002
    assert play(from_function(choose)).resumed_games == 12
    np.testing.assert_equal(np.random.get_state()[1:3], before)  # noqa: NPY002


def test_a_policy_that_does_not_repeat_itself_is_known_only_by_its_stated_model(play):
    assert play(Fickle()).fingerprints["Fickle"] == "unknown"
    with refused("states no model"):
        play(unstated := Fickle())
    assert unstated.asks <= 32
    with refused("nothing was stored"):
        play(Fickle("first"))
    play(Fickle("first"), games=24, allow_changes=True)
    with refused():
        play(Fickle("second"), games=24)
    assert (play(same := Fickle("first"), games=24).resumed_games, same.asks) == (24, 0)


def reader(template, calls, **options):
    def reply(prompt):
        calls.append(prompt)
        return string.Template(template).substitute(rank="2")

    return from_text(reply, **{"concurrency": 1, "retries": 0} | options)


class Passing(Policy):
    """Hands its views on, to a player that none of its attributes is."""

    def __init__(self, inner):
        self.act = lambda views, rng: inner.act_batch(views, rng)

    def act_batch(self, views, rng):
        return self.act(views, rng)


@pytest.mark.parametrize("seat", [lambda text: text, Passing, lambda text: {text: 1, "easy": 1}])
def test_a_text_player_is_known_by_its_stated_model_and_no_call_is_spent(play, seat):
    calls = []
    result = play(seat(reader("$rank from seat 1", calls, model="small")), SMALL)
    assert len(calls) == result.stand_ins[0].asks
    calls.clear()
    with refused("states no model"):
        play(seat(reader("$rank from seat 2", calls)), SMALL)
    for change in {"model": "large"}, {"retries": 1}, {"memory": True}:
        with refused():
            play(seat(reader("$rank", calls, **{"model": "small"} | change)), SMALL)
    assert play(seat(reader("$rank", calls, model="small", concurrency=2)), SMALL) == result
    assert not calls


def test_a_stated_policy_must_show_its_text_player_before_any_call_is_spent():
    policy = Passing(text := reader("$rank", calls := []))
    policy.model = "mine"
    with pytest.raises(Refusal, match="Keep that player in an attribute"):
        evaluate(policy, rules=SMALL, games=3)
    assert not calls
    policy.inner = text
    assert evaluate(policy, rules=SMALL, games=3).stand_ins[0].asks == len(calls)


def test_two_players_that_cannot_be_checked_are_two():
    one, other = reader("2", []), reader("3", [])
    assert evaluate(one, other, SMALL, games=3).against == "reply #2"
    assert evaluate(one, one, SMALL, games=3).against == "reply"


def test_an_own_policy_keeps_its_name_in_the_records_of_two_tables(tmp_path):
    joined = []
    for rules in Rules(), SMALL:
        evaluate(Wrapped("easy"), rules=rules, games=3, record=tmp_path / "games.jsonl")
        joined += read_records(tmp_path / "games.jsonl")
    assert len(analyse(joined, "wrapped", rated_games=0)) == 2


def test_an_error_on_the_fixed_positions_says_where_it_came_from():
    with pytest.raises(ZeroDivisionError, match="fixed positions"):
        evaluate(from_function(lambda seen, masks: 1 // 0))


def test_two_runs_that_play_alike_are_one_run_to_the_benchmark(tmp_path):
    save_most_held(one := tmp_path / "a.onnx", Rules())
    model = onnx.load(one)
    model.doc_string = "a setting that is never used"
    onnx.save(model, other := tmp_path / "b.onnx")
    for twins in [one, "easy", other], ["hard", Wrapped("hard")], [Fickle()] * 2:
        with pytest.raises(Refusal, match="would count as two runs"):
            benchmark(twins, "GoFishPlay2-v0")
