"""A user's own network, observation, reward, opponents and callback in a run."""

import csv
import json
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from unittest import mock

import numpy as np
import pytest
import torch
from torch import nn

from gofish_agents import BOTS, evaluate, from_function, load
from gofish_env import GameBatch, Refusal
from gofish_train import load_config, train
from gofish_train.opponents import load_opponents
from gofish_train.trainer import Trainer
from own_training import NAMES, OBJECTS, Counting, Net, last_two
from small_runs import LEAGUE, SMALL

pytestmark = pytest.mark.slow


def small(**settings):
    return load_config(**SMALL | settings)


def own(**settings):
    return small(**LEAGUE | {"opponents": ["hard", "own_training:Counting"]} | settings)


@pytest.fixture(scope="module")
def iterations():
    return []


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory, iterations):
    return train(
        own(**NAMES), tmp_path_factory.mktemp("own"), progress=False, callback=iterations.append
    )


def test_callback_gets_each_iterations_row_and_scores(unbroken, iterations):
    rows = list(csv.DictReader((unbroken.folder / "progress.csv").read_text().splitlines()))
    assert [{name: str(iteration[name]) for name in rows[0]} for iteration in iterations] == rows
    assert [list(iteration["results"]) for iteration in iterations] == [[], ["hard"], ["hard"]]
    assert (iterations[0]["folder"], iterations[1]["results"]["hard"].games) == (
        unbroken.folder,
        100,
    )


def test_stopped_run_is_scored_and_resumes_to_the_unbroken_policy(unbroken, tmp_path):
    stopped = train(own(**OBJECTS), tmp_path, progress=False, callback=lambda iteration: np.False_)
    report = json.loads((tmp_path / "report.json").read_text())
    assert (stopped.steps, report["steps"], len(report["results"])) == (2048, 2048, len(BOTS))
    resumed = train(load_config(tmp_path / "config.toml"), tmp_path, resume=True, progress=False)
    assert resumed.policy.model == unbroken.policy.model != stopped.policy.model
    curves = [(run.folder / "evaluations.csv").read_text() for run in (resumed, unbroken)]
    assert curves[0] == curves[1]


def test_callback_finds_the_current_policy_in_the_folder(tmp_path):
    files = []
    run = train(
        small(), tmp_path, progress=False, callback=lambda _: files.append(load(tmp_path).model)
    )
    assert (len(set(files)), files[-1]) == (3, run.policy.model)


def test_run_shows_itself_briefly_and_names_stay_text(tmp_path):
    bot = from_function(lambda _, masks: masks.argmax(axis=1), name="<b>ot")
    run = train(small(steps=1, evaluate_against=bot, max_asks=2), tmp_path / "<i>", progress=False)
    page = run._repr_html_()
    assert "<b>ot" not in page
    assert "<i>" not in page
    for text in ("&lt;b&gt;ot", f"{run.results[3].win_share:.1%}", "stalled", "data:image/png"):
        assert text in page
    assert "<b>ot" in str(run)
    assert len(repr(run)) < 1500


def test_training_in_a_notebook_shows_a_bar_and_no_warning(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    monkeypatch.setenv("FORCE_COLOR", "1")  # as ipykernel sets it
    with mock.patch("IPython.display.DisplayHandle") as handle, ThreadPoolExecutor(1) as thread:
        thread.submit(train, small(), tmp_path).result()  # where no signal can be handled
    out, err = capsys.readouterr()
    assert ("6,144 steps: wins" in out, "\x1b" in out, err) == (True, False, "")
    assert handle().update.call_args.args[0]["text/plain"].startswith("100% done; wins")


def test_callback_that_raises_leaves_its_iteration_saved(tmp_path):
    with pytest.raises(ZeroDivisionError):
        train(small(), tmp_path, progress=False, callback=lambda iteration: 1 / 0)
    assert torch.load(tmp_path / "checkpoint.pt")["learner"]["steps"] == 2048


def test_policy_file_is_the_users_network_on_the_users_observation(unbroken):
    policy = load(unbroken.folder, observation=last_two, play="sample")
    weights = torch.load(unbroken.folder / "checkpoint.pt")["learner"]["weights"]
    network = Net(policy.encoding, SMALL["width"]).eval()
    network.load_state_dict({k.split(".module.")[1]: value for k, value in weights.items()})
    views = GameBatch(policy.rules, 20, seed=0, keep_log=True).views()
    logits = network(torch.tensor(last_two(views), dtype=torch.float32))[0].detach()
    odds = logits.masked_fill(torch.tensor(views.action_mask == 0), -torch.inf).softmax(dim=1)
    assert policy.probabilities(views) == pytest.approx(odds.numpy(), abs=1e-5)
    assert evaluate(policy, "hard", games=10).games == 10


def test_own_reward_is_what_is_learned_from():
    trainer = Trainer(small(reward=lambda step: 7 * step.win_reward), [load("random")])
    trainer.train_iteration(lambda steps: None)
    assert np.abs(trainer.model.rollout_buffer.returns).max() == pytest.approx(7)


def test_file_with_an_own_observation_is_an_opponent_on_trust_or_by_its_name(unbroken):
    for settings, trust in (({}, True), ({"observation": last_two}, False)):
        (opponent,), _ = load_opponents(small(opponents=unbroken.folder, **settings), trust)
        assert opponent.encoding.function is last_two
    for settings in ({}, {"observation": lambda views: -last_two(views)}):
        with pytest.raises(Refusal, match="--trust"):
            load_opponents(small(opponents=unbroken.folder, **settings), trust=False)


def test_objects_without_a_module_train_and_must_be_given_again(unbroken, tmp_path):
    objects = {"observation": lambda views: views.hand, "opponents": [Counting(), unbroken.policy]}
    train(small(**objects, steps=1), tmp_path, progress=False)
    stored = tmp_path / "config.toml"
    assert load_config(stored).network == "flat"
    for name in objects:
        with pytest.raises(Refusal, match="give the object again"):
            train(load_config(stored, **{name: objects[name]}), tmp_path, resume=True)
    again = load_config(stored, **objects, steps=2048)
    assert train(again, tmp_path, resume=True, progress=False).steps == 2048


def test_reading_a_config_imports_nothing(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "stranger.py").write_text("def f(x): ...")
    (tmp_path / "a.toml").write_text(small(**dict.fromkeys(NAMES, "stranger:f")).to_toml())
    assert load_config(tmp_path / "a.toml").own_parts == dict.fromkeys(NAMES, "stranger:f")
    assert "stranger" not in sys.modules


class Normed(Net):
    def __init__(self, encoding, width):
        super().__init__(encoding, width)
        first = nn.utils.spectral_norm(nn.Linear(encoding.size, width))
        self.body = nn.Sequential(first, nn.RMSNorm(width))
        self.logits = nn.utils.parametrizations.weight_norm(self.logits)


def test_network_with_normalised_weights_resumes_to_the_unbroken_policy(tmp_path):
    run = partial(train, small(network=Normed, magnet=0.1, steps=4096), progress=False)
    run(tmp_path / "broken", callback=lambda iteration: False)
    assert (
        run(tmp_path / "broken", resume=True).policy.model == run(tmp_path / "whole").policy.model
    )


class Returning(Net):
    def __init__(self, encoding, width, change):
        super().__init__(encoding, width)
        self.change = change

    def forward(self, observations):
        return self.change(*super().forward(observations))


@pytest.mark.parametrize(
    ("network", "message"),
    [
        ("own_training:Missing", "has no attribute 'Missing'"),
        (nn.Linear(2, 2), "must be a class"),
        (Returning, "missing a required argument: 'change'"),
        (lambda encoding: Net(encoding, 3), 'takes no argument "width"'),
        (lambda encoding, width: None, "gave NoneType, not a torch module"),
        (lambda encoding, width: nn.Tanh(), "no parameters to train"),
        (partial(Returning, change=lambda logits, values: logits), "not one Tensor"),
        (partial(Returning, change=lambda logits, values: (values, logits)), r"\[\(3,\), \(3, 3"),
    ],
)
def test_network_that_does_not_fit_is_refused_before_a_folder_is_made(tmp_path, network, message):
    with pytest.raises(Refusal, match=message):
        train(small(network=network), tmp_path / "run")
    assert not (tmp_path / "run").exists()


class SelfMasking(Net):
    def forward(self, observations):
        logits, values = super().forward(observations)
        return logits.masked_fill(observations[:, : SMALL["ranks"]] == 0, -torch.inf), values


def test_network_may_mask_with_infinities():
    trainer = Trainer(small(network=SelfMasking), [load("random")])
    assert trainer.train_iteration(lambda steps: None)["entropy_loss"] < 0


def test_fault_in_a_network_keeps_its_traceback(tmp_path):
    with pytest.raises(ZeroDivisionError):
        train(small(network=partial(Returning, change=lambda *outputs: 1 / 0)), tmp_path)


def test_rollout_of_an_own_observation_is_held_to_the_limit(tmp_path):
    wide = small(observation=lambda views: np.zeros((len(views), 2**21), np.int8))
    with pytest.raises(Refusal, match="the limit is 4"):
        train(wide, tmp_path)
