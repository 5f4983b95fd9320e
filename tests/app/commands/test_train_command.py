import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from gofish_train import load_config, train
from gofish_train.run.checkpoint import read_checkpoint
from gofish_train.trainer import Trainer
from small_runs import SMALL, flags

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_pictures")]

LONGER = SMALL | {"steps": 5 * 2048}


def start_training(folder, *more):
    command = [sys.executable, "-m", "gofish_app", "train", "--out", folder, *flags(LONGER), *more]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def wait_for(path, process):
    while not path.exists():
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)


@pytest.fixture(scope="module")
def unbroken_policy(tmp_path_factory):
    return train(load_config(**LONGER), tmp_path_factory.mktemp("run"), progress=False).policy.model


def test_flags_override_the_file_and_runs_get_new_folders(gofish, user_folder):
    Path("mine.toml").write_text('players = 4\nreward = "win"\n')
    for number in (1, 2):
        done = gofish(
            "train",
            "mine.toml",
            *flags(SMALL | {"steps": 1}),
            *["--players", "3", "--steps", "1e0", "--after-miss", "asked"],
        )
        assert done.code == 0
        assert "against hard" in done.err
        assert all(word in done.out for word in ("win share", "tips", f"classic-3p-{number}"))
    config = load_config("runs/classic-3p-2/config.toml")
    assert (config.players, config.reward, config.steps) == (3, "win", 1)
    assert config.rules.after_miss == "asked"
    scored = json.loads(gofish("eval", "runs/classic-3p-2", "--games", 30, "--json").out)
    assert scored["rules"]["players"] == 3


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.toml"], "there is no config file at missing.toml"),
        (["--set", "widht=3"], 'Did you mean "width"?'),
        (["--set", "width"], "--set takes NAME=VALUE"),
        (["--opponents", "medium,hrad"], 'Did you mean "hard"?'),
        (["--players", 1], "players must be a whole number from 2 to 10"),
        (["--steps", 0], "steps should be greater than or equal to 1"),
        (["--steps", 5, "--set", "steps=7"], "steps is given twice, as 5 and 7"),
        (["--set", "width=5", "--set", "width=7"], "width is given twice"),
        (["--players", 4, "--set", "tables=[{players=2}]"], "players would do nothing"),
        (["--resume"], "say which run to resume"),
        (["--resume", "--out", "typo"], "there is no run to resume in typo"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(gofish, user_folder, arguments, message):
    done = gofish("train", *arguments)
    assert (done.code, done.out, done.err.count("\n")) == (2, "", 1)
    assert message in done.err
    assert list(user_folder.iterdir()) == []


def test_weights_in_a_list_are_the_odds_of_the_opponents(gofish, user_folder, monkeypatch):
    given, build = [], Trainer.__init__

    def noting(trainer, config, opponents):
        given.extend(opponents)
        build(trainer, config, opponents)

    monkeypatch.setattr(Trainer, "__init__", noting)
    settings = {name: SMALL[name] for name in SMALL.keys() - {"opponents"}} | {"steps": 1}
    assert gofish("train", *flags(settings), "--opponents", "hard=0.9,easy=0.1").code == 0
    (mixture,) = given
    assert mixture.weights == pytest.approx((0.9, 0.1))


def test_resuming_imports_stored_code_only_on_trust_or_by_name(gofish, user_folder):
    Path("my_reward.py").write_text("def paid(step):\n    return step.book_reward\n")
    settings = SMALL | {"steps": 1, "reward": "my_reward:paid"}
    assert gofish("train", "--out", "run", *flags(settings)).code == 0
    del sys.modules["my_reward"]
    done = gofish("train", "--resume", "--out", "run", "--steps", 2)
    assert (done.code, "my_reward" in sys.modules) == (2, False)
    assert "has reward=my_reward:paid" in done.err
    for permission in (["--trust"], ["--set", "reward=my_reward:paid"]):
        assert gofish("train", "--resume", "--out", "run", *permission).code == 0


def test_without_torch_it_says_what_to_install(gofish, user_folder, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("gofish_train")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "torch", None)
    done = gofish("train")
    assert done.code == 2
    assert ".[train]" in done.err


def test_killed_it_resumes_to_the_same_policy(gofish, tmp_path, unbroken_policy):
    with start_training(tmp_path, "--resume") as process:
        wait_for(tmp_path / "progress.csv", process)
        process.kill()
    assert not (tmp_path / "report.json").exists()
    (tmp_path / ".checkpoint.pt.0badf00d.partial").write_bytes(b"cut short")
    done = gofish("train", "--resume", "--out", tmp_path)
    assert "Resuming at step" in done.err
    assert (tmp_path / "policy.onnx").read_bytes() == unbroken_policy
    assert list(tmp_path.glob("*.partial")) == []


def test_ctrl_c_and_sigterm_save_first(gofish, tmp_path, unbroken_policy, monkeypatch):
    train_iteration = Trainer.train_iteration
    # One stop often sends SIGTERM twice. A second Ctrl-C gives up the iteration.
    for signals, code, steps in (
        ([signal.SIGINT], 130, 2048),
        ([signal.SIGTERM] * 2, 143, 4096),
        ([signal.SIGINT] * 2, 130, 4096),
    ):

        def signalled(trainer, on_progress, signals=signals):
            for number in signals:
                signal.raise_signal(number)
            return train_iteration(trainer, on_progress)

        with monkeypatch.context() as patch:
            patch.setattr(Trainer, "train_iteration", signalled)
            done = gofish("train", "--resume", "--out", tmp_path, *flags(LONGER))
        assert done.code == code
        assert read_checkpoint(tmp_path / "checkpoint.pt")["learner"]["steps"] == steps
        saved = f"Saved at step {steps:,}. To go on: gofish train --resume" in done.err
        assert saved == (signals != [signal.SIGINT] * 2)
        assert gofish("eval", tmp_path, "--games", 10).code == 0
    assert gofish("train", "--resume", "--out", tmp_path).code == 0
    assert (tmp_path / "policy.onnx").read_bytes() == unbroken_policy
