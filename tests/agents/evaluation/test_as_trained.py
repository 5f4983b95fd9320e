"""An agent that names its task is scored in that task's own environment."""

import json

import gymnasium
import numpy as np
import pytest

from gofish_agents import benchmark, evaluate, from_function, load, save_onnx
from gofish_agents.evaluation import suite
from gofish_env import TASKS, IllegalAction, Refusal, Rules
from gofish_env.envs.task_encodings import task_encoding
from gofish_env.utils.seeding import derive_seed
from onnx_models import linear_model, listening_model

PLAY, EASY, OLD = "GoFishPlay2-v0", "GoFishMemoryEasy-v1", "GoFishMemoryEasy-v0"
GAMES = 48


@pytest.fixture(autouse=True)
def few_games(monkeypatch):
    monkeypatch.setattr(suite, "GAMES", GAMES)


def first_legal(observations, masks):
    return masks.argmax(axis=1)


def last_action(observations, masks):
    return np.full(len(masks), masks.shape[1] - 1)


def in_environment(task, act):
    """What `act` is shown on the benchmark's deals, its win share, and its replaced asks."""
    episodes = -(-GAMES // task.series)
    envs = gymnasium.make_vec(task.id, episodes, opponents=task.scored_against).unwrapped
    envs.reset(seed=derive_seed(suite.SEED, "episodes", 0))
    games, shown, replaced = envs._seat_batch, [], 0
    while not games.over.all():
        observations, masks = games.observe()
        shown.append((observations[~games.over], masks[~games.over]))
        games.step(act(observations, masks))
        replaced += len(games.replaced)
    return shown, games.win_shares(games.all).mean(), replaced


@pytest.mark.parametrize("state_shape", [None, (2, 3)])
@pytest.mark.parametrize("name", [PLAY, EASY, OLD, "GoFishAdapt-v1"])
def test_function_gets_every_step_of_the_environment_and_its_illegal_asks_count(name, state_shape):
    calls = []

    def act(observations, masks, *state):
        calls.append((observations, masks, *state))
        actions = last_action(observations, masks)
        return (actions, state[0] + 1) if state else actions

    results = benchmark(from_function(act, task=name, state_shape=state_shape), name)
    shown, share, replaced = in_environment(TASKS[name], last_action)
    scored = calls[-len(shown) :]  # after the positions by which it is known
    np.testing.assert_equal([call[:2] for call in scored], shown)
    for step, (*_, masks, state) in enumerate(scored if state_shape else ()):
        assert (state.shape, state.dtype) == ((len(masks), 2, 3), np.float32)
        assert (state == step).all()
    [result] = results.to_json()["results"]
    assert (result["win_share"], result["illegal_asks"]) == (pytest.approx(share), replaced)
    assert replaced > 0
    assert f"a random ask stood in for {replaced:,} of" in repr(results)


def test_evaluate_replaces_and_counts_too_and_a_match_does_not(tmp_path):
    result = evaluate(policy := from_function(last_action, task=EASY), games=40)
    assert result.rules == TASKS[EASY].rules
    assert 0 < result.stand_ins[0].random < result.stand_ins[0].asks
    with pytest.raises(IllegalAction):
        evaluate(policy, games=40, record=tmp_path / "games.jsonl")
    with pytest.raises(IllegalAction):
        benchmark(from_function(last_action, "belief"), PLAY)
    with pytest.raises(Refusal, match="was made for"):
        evaluate(policy, rules=Rules(2))
    assert evaluate("hard", from_function(first_legal, task=EASY), games=30).games == 30


def test_state_needs_no_task():
    def act(observations, masks, state):
        return masks.argmax(axis=1), state + 1

    with_state = from_function(act, "hand", state_shape=(4,))
    assert (
        evaluate(with_state, games=50).mean_books
        == evaluate(from_function(first_legal), games=50).mean_books
    )


@pytest.mark.parametrize(
    ("act", "error", "words"),
    [
        (lambda x, masks, state: masks.argmax(1), Refusal, r"must return \(actions, state\)"),
        (lambda x, masks, state: (masks.argmax(1), state[:, :1]), Refusal, "returned a state of"),
        (lambda x, masks, state: (masks.argmax(1) + 99, state), IllegalAction, "actions of policy"),
        (lambda x, masks, state: x @ np.eye(5), ValueError, r"every_ask=True, \d+ values"),
    ],
)
def test_faulty_function_is_named(act, error, words):
    with pytest.raises(error, match=words):
        benchmark(from_function(act, task=EASY, state_shape=(2,)))


def test_setting_that_disagrees_with_the_task_is_refused(tmp_path):
    from_function(first_legal, "since_last", history_length=12, task=f"gofish_env:{OLD}")
    for settings in ({"observation": "memory"}, {"history_length": 32}):
        with pytest.raises(Refusal, match=f"{OLD} has {next(iter(settings))}="):
            from_function(first_legal, task=OLD, **settings)
    with pytest.raises(Refusal, match="no task named"):
        from_function(first_legal, task="GoFish-v0")
    with pytest.raises(Refusal, match="state_shape"):
        from_function(first_legal, task=EASY, state_shape=(0,))
    model, path = listening_model(task_encoding(EASY)), tmp_path / "p.onnx"
    for settings in ({"rules": Rules(2)}, {"every_ask": False}, {"observation": "belief"}):
        with pytest.raises(Refusal, match=f"{EASY} has {next(iter(settings))}="):
            save_onnx(model, path, task=EASY, **settings)
    with pytest.raises(Refusal, match="task= or rules="):
        save_onnx(model, path)
    with pytest.raises(Refusal, match="history_length=12, every_ask=False, 332 values"):
        save_onnx(model, path, task=OLD)
    save_onnx(model, path, task=EASY)
    assert load(path).encoding == task_encoding(EASY)


@pytest.mark.parametrize("name", [PLAY, EASY])
def test_model_without_masks_is_scored_without_them(name, tmp_path):
    encoding = task_encoding(name)
    weights = np.zeros((encoding.size, encoding.rules.num_actions))
    weights[encoding.layout["hand_sizes"].slice, -1] = 100
    for masked in (True, False):
        save_onnx(linear_model(weights), tmp_path / f"{masked}.onnx", task=name, masked=masked)
    masking, bare = (benchmark(tmp_path / f"{n}.onnx", name).scores[0] for n in (True, False))
    _, share, replaced = in_environment(TASKS[name], last_action)
    assert (bare.result.win_share, bare.illegal_asks) == (pytest.approx(share), replaced)
    assert masking.illegal_asks == 0
    in_match = [evaluate(tmp_path / f"{n}.onnx", games=30).mean_books for n in (True, False)]
    assert in_match[0] == in_match[1]


def test_named_function_gets_each_named_tasks_observation(gofish, user_folder):
    source = (
        "SIZES = set()\ndef act(x, masks):\n    SIZES.add(x.shape[1])\n    return 0 * masks[:, 0]\n"
    )
    (user_folder / "sized.py").write_text(source)
    printed = gofish("benchmark", "sized:act", "--task", PLAY, "--task", EASY, "--json").out
    assert all(each["illegal_asks"] > 0 for each in json.loads(printed)["results"])
    assert {task_encoding(name).size for name in (PLAY, EASY)} == __import__("sized").SIZES
