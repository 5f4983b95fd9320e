"""What `start_from` takes from a run, and what it refuses."""

import shutil

import pytest
import torch

from gofish_env import Refusal
from gofish_train import load_config, train
from gofish_train.starts import read_starts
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


def relabelled(source, folder, **settings):
    """A checkpoint that says it has these settings, for what is decided before weights are read."""
    saved = torch.load(source.folder / "checkpoint.pt")
    saved["config"] |= settings
    folder.mkdir()
    torch.save(saved, folder / "checkpoint.pt")
    return folder


def test_run_brings_the_settings_that_its_policy_file_does(shared, tmp_path):
    from_run = settings_of(run(tmp_path / "a", start_from=shared.folder))
    assert from_run == settings_of(run(tmp_path / "b", start_from=shared.folder / "policy.onnx"))
    wanted = {"width": 8, "depth": 2, "observation": "memory", "learning_rate": 0.001}
    assert from_run.items() >= (wanted | {"reward": "books"}).items()
    alone = shutil.copy(shared.folder / "policy.onnx", tmp_path)
    assert settings_of(run(tmp_path / "c", start_from=alone))["reward"] == "win"
    assert run(tmp_path / "a", start_from=shared.folder, steps=2048).steps == 2048


@pytest.mark.parametrize("settings", [{}, {"critic": "hands", "opponents": "self"}])
def test_run_brings_its_weights_whether_or_not_its_critic_fits(shared, tmp_path, settings):
    taken = run(tmp_path, start_from=shared.folder, **UNMOVED, **settings).policy
    torch.testing.assert_close(taken.weights, shared.policy.weights, atol=1e-20, rtol=0)
    assert taken.play == ("sample" if settings else "greedy")


def test_gru_brings_its_shape_and_the_defaults_of_a_gru(shared, tmp_path):
    config = load_config(**QUICK, start_from=relabelled(shared, tmp_path / "gru", **GRU))
    settled = read_starts(config, allow_changes=False)[0].stored()
    assert settled.items() >= (GRU | {"optimizer": "soap", "entropy": 0.01}).items()


@pytest.mark.parametrize(
    ("stored", "settings", "cause"),
    [
        ({}, {"width": 16}, "it has width = 8"),
        ({}, {"network": "gru"}, "it has network = 'shared'"),
        ({}, {"observation": "hand"}, 'it read "memory"'),
        (GRU, {"observation": "history"}, 'it read "since_last"'),
        ({"network": "not_imported:Net"}, {}, "it has network = 'not_imported:Net'"),
    ],
)
def test_setting_that_the_run_does_not_fit_is_refused(shared, tmp_path, stored, settings, cause):
    source = relabelled(shared, tmp_path / "source", **stored)
    with pytest.raises(Refusal, match=cause):
        run(tmp_path / "run", start_from=source, **settings)
    assert not (tmp_path / "run").exists()


def test_sweep_takes_the_same_settings_from_a_run(shared, tmp_path):
    (job,) = plan_jobs({"a": load_config(**QUICK, start_from=shared.folder)}, [0], tmp_path)
    assert (job.config.depth, job.config.learning_rate) == (2, 0.001)
