"""What `start_from` takes from a run, and what it refuses."""

import shutil

import pytest
import torch

from gofish_env import Refusal
from gofish_train import load_config, train
from gofish_train.sweep.plan import plan_jobs
from small_runs import SMALL

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_pictures")]

QUICK = {name: value for name, value in SMALL.items() if name != "width"} | {"steps": 1}
UNMOVED = {"learning_rate": 1e-30, "seed": 5}
GRU = {"network": "gru", "observation": "since_last", "history_length": 4, "width": 4}


def run(out, **settings):
    return train(load_config(**QUICK | settings), out, resume=True, progress=False)


def settings_of(run):
    return load_config(run.folder / "config.toml").stored() | {"start_from": None}


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    return run(tmp_path_factory.mktemp("shared"), width=8, depth=2, observation="memory")


@pytest.fixture(scope="module")
def gru(tmp_path_factory):
    return run(tmp_path_factory.mktemp("gru"), **GRU, rollout_steps=4)


def test_run_brings_the_settings_that_its_policy_file_does(shared, tmp_path):
    from_run = settings_of(run(tmp_path / "a", start_from=shared.folder))
    assert from_run == settings_of(run(tmp_path / "b", start_from=shared.folder / "policy.onnx"))
    wanted = {"width": 8, "depth": 2, "observation": "memory", "learning_rate": 0.001}
    assert from_run.items() >= (wanted | {"reward": "books"}).items()
    alone = shutil.copy(shared.folder / "policy.onnx", tmp_path)
    assert settings_of(run(tmp_path / "c", start_from=alone))["reward"] == "win"


@pytest.mark.parametrize("settings", [{}, {"critic": "hands", "opponents": "self"}])
def test_run_brings_its_weights_whether_or_not_its_critic_fits(shared, tmp_path, settings):
    taken = run(tmp_path, start_from=shared.folder, **UNMOVED, **settings).policy
    torch.testing.assert_close(taken.weights, shared.policy.weights, atol=1e-20, rtol=0)
    assert taken.play == ("sample" if settings else "greedy")


def test_gru_brings_its_shape_and_its_own_defaults_and_resumes_with_them(gru, tmp_path):
    tuned = run(tmp_path, start_from=gru.folder, rollout_steps=4)
    assert settings_of(tuned).items() >= (GRU | {"optimizer": "soap", "entropy": 0.01}).items()
    assert run(tmp_path, start_from=gru.folder, rollout_steps=4, steps=128).steps == 128


@pytest.mark.parametrize(
    ("source", "settings", "cause"),
    [
        ("shared", {"width": 16}, "it has width = 8"),
        ("shared", {"network": "gru"}, "it has network = 'shared'"),
        ("shared", {"observation": "hand"}, 'it read "memory"'),
        ("gru", {"observation": "history"}, 'it read "since_last"'),
    ],
)
def test_setting_that_the_run_does_not_fit_is_refused(request, tmp_path, source, settings, cause):
    with pytest.raises(Refusal, match=cause):
        run(tmp_path / "run", start_from=request.getfixturevalue(source).folder, **settings)
    assert not (tmp_path / "run").exists()


def test_code_that_the_run_names_is_not_imported_unasked(shared, tmp_path):
    folder = shutil.copytree(shared.folder, tmp_path / "source")
    saved = torch.load(folder / "checkpoint.pt")
    saved["config"]["network"] = "elsewhere:Net"
    torch.save(saved, folder / "checkpoint.pt")
    with pytest.raises(Refusal, match="it has network = 'elsewhere:Net'"):
        run(tmp_path / "run", start_from=folder)


def test_sweep_takes_the_same_settings_from_a_run(shared, tmp_path):
    (job,) = plan_jobs({"a": load_config(**QUICK, start_from=shared.folder)}, [0], tmp_path)
    assert (job.config.depth, job.config.learning_rate) == (2, 0.001)
