import csv
import errno
import io
import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tomllib
from pathlib import Path
from unittest import mock

import pytest
import torch
from numba.core import event
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from gofish_agents import BOTS, evaluate, load, save_onnx
from gofish_env import Refusal
from gofish_train import load_config, opponents, train, training
from gofish_train.run.folder import RunFolder
from gofish_train.trainer import Trainer
from small_runs import LEAGUE, SMALL

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_pictures")]

STORED_RUN = Path(__file__).parent / "data" / "run_version_1"


def small_run(out, resume=False, **settings):
    return train(load_config(**SMALL | settings), out, resume=resume, progress=False)


def crashed_run(out, resume=False, **settings):
    with (
        mock.patch.object(Trainer, "train_iteration", side_effect=MemoryError),
        pytest.raises(MemoryError),
    ):
        small_run(out, resume, **settings)


def column(path, name):
    return [row[name] for row in csv.DictReader(path.read_text().splitlines())]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    return small_run(tmp_path_factory.mktemp("runs") / "finished")


@pytest.fixture(scope="module")
def with_league(tmp_path_factory):
    return small_run(tmp_path_factory.mktemp("runs"), **LEAGUE)


@pytest.fixture
def copy_of_finished(finished, tmp_path):
    return shutil.copytree(finished.folder, tmp_path / "copy")


def test_run_folder_holds_the_config_logs_picture_policy_and_report(finished):
    folder = RunFolder(finished.folder)
    assert {"torch", "pytorch-optimizer"} <= {*tomllib.loads(folder.config.read_text())["versions"]}
    assert column(folder.progress, "steps") == ["2048", "4096", "6144"]
    assert column(folder.evaluations, "steps") == ["4096", "6144"]
    board = EventAccumulator(str(folder.tensorboard)).Reload()
    assert [point.step for point in board.Scalars("win_share/hard")] == [4096, 6144]
    assert Image.open(folder.curve).size == (840, 480)
    report = json.loads(folder.report.read_text())
    assert [result["against"] for result in report["results"]] == list(BOTS)
    again = evaluate(finished.folder, "hard", games=100, seed=report["seed"])
    assert report["results"][BOTS.index("hard")]["win_share"] == again.win_share


def test_learning_rate_falls_over_the_whole_run_not_over_each_iteration(finished):
    rates = list(map(float, column(RunFolder(finished.folder).progress, "learning_rate")))
    assert rates == pytest.approx([0.012 * left / 6 for left in (5, 3, 1)])


def test_same_seed_gives_the_same_policy_and_another_seed_another(finished, tmp_path):
    assert small_run(tmp_path / "same").policy.model == finished.policy.model
    assert small_run(tmp_path / "other", seed=1).policy.model != finished.policy.model


def test_resumed_run_and_its_league_end_as_if_never_stopped(with_league, tmp_path, monkeypatch):
    train_iteration = Trainer.train_iteration

    def crash(trainer, on_progress):
        figures = train_iteration(trainer, on_progress)
        if trainer.steps > 4096:
            raise MemoryError
        return figures

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "train_iteration", crash)
        with pytest.raises(MemoryError):
            small_run(tmp_path, **LEAGUE)
    resumed = small_run(tmp_path, resume=True, **LEAGUE)
    assert resumed.policy.model == with_league.policy.model
    for log in ("progress.csv", "evaluations.csv"):
        assert column(tmp_path / log, "win_share") == column(with_league.folder / log, "win_share")


def test_finished_run_can_be_given_more_steps_and_keeps_its_report_meanwhile(copy_of_finished):
    report = (copy_of_finished / "report.json").read_bytes()
    crashed_run(copy_of_finished, resume=True, steps=8192)
    assert (copy_of_finished / "report.json").read_bytes() == report
    assert small_run(copy_of_finished, resume=True, steps=8192).steps == 8192
    assert column(copy_of_finished / "progress.csv", "steps")[-2:] == ["6144", "8192"]
    assert json.loads((copy_of_finished / "report.json").read_text())["steps"] == 8192


def test_run_that_died_before_its_first_checkpoint_takes_other_settings(tmp_path):
    crashed_run(tmp_path, steps=1)
    small_run(tmp_path, resume=True, steps=1, minibatch=256)
    assert load_config(tmp_path / "config.toml").minibatch == 256


def test_new_run_does_not_list_what_a_dead_one_kept(tmp_path):
    with (
        mock.patch.object(Trainer, "state", side_effect=MemoryError),
        pytest.raises(MemoryError),
    ):
        small_run(tmp_path, keep_every=1024)
    dead = set(contents(tmp_path / "policies").values())
    assert len(dead) == 2
    assert small_run(tmp_path, resume=True, steps=2048, seed=1).kept == []
    assert set(contents(tmp_path / "policies").values()) == dead


@pytest.mark.parametrize("name", ["policies/1024.onnx", "policies/7.onnx", "policy.onnx"])
def test_nothing_else_is_saved_as_a_runs_policy(finished, tmp_path, name):
    crashed_run(tmp_path)
    (tmp_path / "policies").mkdir()
    (tmp_path / "policies/1024.onnx").write_bytes(finished.policy.model)
    before = contents(tmp_path)
    with pytest.raises(Refusal, match="the policy of a training run"):
        save_onnx(
            finished.policy.model,
            tmp_path / name,
            rules=finished.policy.rules,
            observation="belief",
        )
    assert contents(tmp_path) == before


def test_steps_and_keep_every_that_are_left_out_stay_the_runs(tmp_path):
    config = load_config(**SMALL | {"steps": 4096, "keep_every": 2048})
    train(config, tmp_path, progress=False, callback=lambda _: False)
    config = load_config(**{name: SMALL[name] for name in SMALL.keys() - {"steps"}})
    run = train(config, tmp_path, resume=True, progress=False)
    assert (run.steps, len(run.kept)) == (4096, 2)


def test_run_whose_weights_did_nothing_goes_on_as_it_was_trained(tmp_path):
    folder = shutil.copytree(STORED_RUN.with_name("run_with_idle_weights"), tmp_path / "run")
    with pytest.raises(Refusal, match=r"trained with opponents = \('hard', 'easy'\)"):
        train(load_config(folder / "config.toml", opponents="hard=9,easy=1"), folder, resume=True)
    run = train(load_config(folder / "config.toml"), folder, resume=True, progress=False)
    assert (run.steps, run.changed) == (4096, ())
    assert load_config(folder / "config.toml").opponents == ("hard", "easy")


@pytest.mark.parametrize(
    ("released", "line", "edited"),
    [
        (False, "seed = 0", "seed = 5"),
        (False, "gamma = 1.0", "gamma = 0.5"),
        (True, "seed = 0", "seed = 5"),
        (True, "hand_size = 2", "hand_size = 3"),
        (True, "play = 'greedy'", "play = 'sample'"),
    ],
)
def test_editing_a_runs_config_does_not_rewrite_its_past(
    finished, tmp_path, released, line, edited
):
    folder = shutil.copytree(STORED_RUN if released else finished.folder, tmp_path / "run")
    config = folder / "config.toml"
    config.write_text(config.read_text().replace('"', "'").replace(line, edited))
    before = contents(folder)
    with pytest.raises(Refusal, match=f"was trained with {line}, not"):
        train(load_config(config), folder, resume=True, progress=False)
    assert contents(folder) == before


def test_rule_spelled_out_as_the_preset_has_it_is_no_change(finished, copy_of_finished):
    assert small_run(copy_of_finished, resume=True, refill=1).results[0].win_share == (
        finished.results[0].win_share
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "already holds a run"),
        ({"resume": True, "width": 9}, "was trained with width = 8, not 9"),
        ({"resume": True, "steps": 1024}, "already trained for 6,144 steps"),
    ],
)
def test_existing_run_is_never_overwritten(copy_of_finished, settings, message):
    before = contents(copy_of_finished)
    with pytest.raises(ValueError, match=message):
        small_run(copy_of_finished, **settings)
    assert contents(copy_of_finished) == before


@pytest.mark.parametrize("name", ["policy.onnx", "config.toml"])
@pytest.mark.parametrize("resume", [False, True])
def test_folder_of_other_files_is_left_alone(tmp_path, resume, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(ValueError, match="holds files and no run"):
        small_run(tmp_path, resume)
    assert contents(tmp_path) == {tmp_path / name: b"mine"}


def test_second_process_is_kept_out(copy_of_finished):
    with RunFolder(copy_of_finished).locked(), pytest.raises(ValueError, match="another process"):
        small_run(copy_of_finished, resume=True)


@pytest.mark.filterwarnings("ignore:flock")
def test_lock_left_by_another_host_says_what_to_delete(copy_of_finished):
    pytest.importorskip("fcntl")
    lock = copy_of_finished / ".lock"
    lock.write_text("4242\nanother-host\n")
    with mock.patch("fcntl.flock", side_effect=OSError(errno.ENOSYS, "no locks on this disk")):
        with pytest.raises(Refusal) as refused, RunFolder(copy_of_finished).locked():
            pass
        assert str(refused.value).endswith(f"delete {lock}.")
        lock.unlink()
        with RunFolder(copy_of_finished).locked():
            assert lock.exists()


def test_checkpoint_with_nan_weights_says_so(copy_of_finished, tmp_path):
    state = torch.load(copy_of_finished / "checkpoint.pt")
    state["learner"]["weights"]["value_net.bias"][0] = torch.nan
    torch.save(state, copy_of_finished / "checkpoint.pt")
    with pytest.raises(Refusal, match="weights that are not finite"):
        small_run(copy_of_finished, resume=True, steps=8192)
    with pytest.raises(Refusal, match="weights that are not finite"):
        small_run(tmp_path / "next", start_from=copy_of_finished)


@pytest.mark.parametrize(
    ("network", "weight", "steps"),
    [
        ("shared", torch.nan, 1),
        ("shared", torch.nan, 2048),
        ("shared", 1e30, 2048),
        ("flat", torch.nan, 1),
    ],
)
def test_run_that_diverges_says_so_and_saves_nothing_of_it(tmp_path, network, weight, steps):
    def overshoot(optimizer):
        for weights in optimizer.param_groups[0]["params"]:
            weights.data.copy_(weight * torch.randn_like(weights))

    whole_rollout = {"minibatch": 1024} if network == "shared" else {}
    with (
        mock.patch.object(torch.optim.Adam, "step", overshoot),
        pytest.raises(Refusal, match="diverged"),
    ):
        small_run(tmp_path, network=network, steps=steps, **whole_rollout)
    assert not RunFolder(tmp_path).has_trained()


def test_run_outlives_a_closed_output_and_files_that_are_held_open(tmp_path, monkeypatch, caplog):
    replace = os.replace

    def as_on_windows(draft, path):
        if Path(path).suffix in (".csv", ".png"):
            raise PermissionError(errno.EACCES, "Access is denied")
        replace(draft, path)

    monkeypatch.setattr(os, "replace", as_on_windows)
    reader, writer = os.pipe()
    os.close(reader)
    with io.TextIOWrapper(io.FileIO(writer, "w"), write_through=True) as unread:
        monkeypatch.setattr(sys, "stderr", unread)
        train(load_config(**SMALL | {"steps": 1}), tmp_path)
    assert (tmp_path / "report.json").exists()
    assert caplog.text.count(f"Cannot write {tmp_path / 'progress.csv'} (Access is denied") == 1


def test_each_policy_is_loaded_and_exported_once(tmp_path):
    with (
        mock.patch.object(opponents, "load", wraps=load) as loads,
        mock.patch.object(Trainer, "policy", autospec=True, side_effect=Trainer.policy) as exports,
    ):
        small_run(tmp_path, steps=1, opponents="hard,hard", evaluate_against="hard,hard")
    assert (loads.call_count, exports.call_count) == (1, 1)
    assert column(tmp_path / "evaluations.csv", "against") == ["hard"]


@pytest.mark.parametrize(("damage", "message"), [(b"PK", "is damaged"), (None, "no checkpoint")])
def test_run_without_a_sound_checkpoint_is_refused_and_kept(copy_of_finished, damage, message):
    checkpoint = copy_of_finished / "checkpoint.pt"
    checkpoint.write_bytes(damage) if damage else checkpoint.unlink()
    before = contents(copy_of_finished)
    with pytest.raises(ValueError, match=message):
        small_run(copy_of_finished, resume=True, steps=8192)
    assert contents(copy_of_finished) == before


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"opponents": "hrad"}, 'Did you mean "hard"'),
        ({"evaluate_against": "expert"}, "expert covers"),
        ({"device": "abacus"}, 'cannot use the device "abacus"'),
        ({"start_from": "nowhere"}, "no checkpoint"),
    ],
)
def test_bad_setting_is_refused_before_a_folder_is_made(tmp_path, settings, message):
    with pytest.raises(ValueError, match=message):
        small_run(tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    "settings",
    [{"network": "flat"}, {"observation": "since_last"}, {"critic": "hands", "depth": 3}],
)
def test_each_kind_of_network_trains_to_a_policy_file(tmp_path, settings):
    small_run(tmp_path, players=3, steps=2048, **settings)
    assert load(tmp_path).encoding.name == settings.get("observation", "belief")
    assert evaluate(tmp_path, tmp_path, games=30).games == 30


def test_run_folder_of_format_1_opens_and_trains_on(tmp_path):
    folder = shutil.copytree(STORED_RUN, tmp_path / "run")
    stored = json.loads((folder / "report.json").read_text())
    reopened = train(load_config(folder / "config.toml"), folder, resume=True, progress=False)
    shares = [result["win_share"] for result in stored["results"]]
    assert [result.win_share for result in reopened.results] == pytest.approx(shares, abs=0.01)
    assert (folder / "policy.onnx").read_bytes() == (STORED_RUN / "policy.onnx").read_bytes()
    train(load_config(folder / "config.toml", steps=8192), folder, resume=True, progress=False)
    assert (folder / "policy.onnx").read_bytes() != (STORED_RUN / "policy.onnx").read_bytes()
    assert column(folder / "progress.csv", "snapshots") == ["1", "1", "1", "1"]
    assert column(folder / "evaluations.csv", "truncated") == ["", "", "0"]
    assert load_config(folder / "config.toml").adapt_opponents


def test_run_that_stored_no_signatures_takes_an_opponents_file_only_on_request(tmp_path):
    folder = shutil.copytree(STORED_RUN, tmp_path / "run")
    config = load_config(folder / "config.toml", evaluate_against=STORED_RUN / "policy.onnx")
    (folder / "config.toml").write_text(config.to_toml())
    with pytest.raises(Refusal, match=r"policy\.onnx in evaluate_against, which cannot be checked"):
        train(config, folder, resume=True)
    assert train(config, folder, resume=True, allow_changes=True).changed == ("evaluate_against",)


def test_setting_left_out_keeps_the_default_that_the_run_began_under(tmp_path):
    folder = shutil.copytree(STORED_RUN, tmp_path / "run")
    stored = load_config(folder / "config.toml").stored()
    left_out = {
        name: stored.pop(name) for name in ("learning_rate", "adapt_opponents", "opponents")
    }
    train(load_config(**stored | {"steps": 7168}), folder, resume=True, progress=False)
    assert load_config(folder / "config.toml").stored().items() >= left_out.items()


def test_setting_that_was_given_and_is_now_left_out_is_a_change(copy_of_finished):
    config = load_config(**{name: SMALL[name] for name in SMALL.keys() - {"width"}})
    with pytest.raises(Refusal, match="was trained with width = 8, not 32"):
        train(config, copy_of_finished, resume=True)


def test_time_spent_compiling_is_told_apart(tmp_path, monkeypatch, capsys):
    train_iteration, now = Trainer.train_iteration, [0.0]

    def compiling(trainer, on_progress):
        with event.trigger_event("numba:compile", {"dispatcher": mock.Mock()}):
            now[0] += 46
        now[0] += 3
        return train_iteration(trainer, on_progress)

    monkeypatch.setattr(Trainer, "train_iteration", compiling)
    monkeypatch.setattr(event, "timer", lambda: now[0])
    monkeypatch.setattr(training, "time", mock.Mock(perf_counter=lambda: now[0]))
    assert train(load_config(**SMALL | {"steps": 1}), tmp_path).seconds == 3
    assert "Compiling took 46 s" in capsys.readouterr().err


def test_soap_is_refused_on_a_device_without_its_decompositions(tmp_path):
    with (
        mock.patch("torch.linalg.eigh", side_effect=NotImplementedError),
        pytest.raises(Refusal, match='choose optimizer = "adam"'),
    ):
        small_run(tmp_path, optimizer="soap")


@pytest.mark.parametrize(("platform", "quoted"), [("linux", "'my run'"), ("win32", '"my run"')])
def test_resume_hint_is_quoted_for_the_shell(user_folder, monkeypatch, capsys, platform, quoted):
    monkeypatch.setattr(training, "sys", mock.Mock(platform=platform))
    with pytest.raises(KeyboardInterrupt):
        train(
            load_config(**SMALL),
            "my run",
            callback=lambda _: signal.raise_signal(signal.SIGINT),
            transfer=True,
        )
    assert f"--out {quoted} --transfer" in capsys.readouterr().err


def test_run_that_another_process_trained_meanwhile_is_not_overwritten(copy_of_finished):
    restore = Trainer.restore

    def overtaken(trainer, state):
        os.utime(copy_of_finished / "checkpoint.pt", (1, 1))
        restore(trainer, state)

    with (
        mock.patch.object(Trainer, "restore", overtaken),
        pytest.raises(Refusal, match="another process has just trained"),
    ):
        small_run(copy_of_finished, resume=True, steps=8192)


def test_reading_a_config_or_a_finished_run_imports_no_torch(finished):
    program = """
import pickle, sys
from gofish_train import Run, load_config
from gofish_train.sweep import Score, SweepResults

run = pickle.load(sys.stdin.buffer)
print(load_config(run.folder / "config.toml").to_toml(), run, run.kept)
print(Score("hard", 1, 1, (0.4, 0.6)).summary(), SweepResults((), ()).to_json())
assert "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], input=pickle.dumps(finished), check=True)
