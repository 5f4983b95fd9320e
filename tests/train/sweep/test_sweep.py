import csv
import io
import json
import re
import shutil
import sys
import threading
from contextlib import redirect_stderr
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import filelock
import pytest
from PIL import Image
from rich.console import Console
from scipy import stats

from gofish_agents import from_text, save_onnx
from gofish_train import load_config, train, training
from gofish_train.run.checkpoint import read_checkpoint
from gofish_train.sweep import run_sweep
from gofish_train.sweep.plan import plan_jobs
from gofish_train.sweep.results import Score
from own_training import OBJECTS, Counting
from sweep_fixtures import FUSE, SABOTAGED, TINY, train_in_this_process

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_pictures")]

# Markup to Rich, broken mathematics to Matplotlib and a formula to a spreadsheet.
ODD_NAME = "=[red]$x^$"
STORED_RUN = Path(__file__).parents[1] / "data" / "run_version_1"
SEEDS = [3, 4]
STOPPED = SABOTAGED | {"opponents": "sweep_fixtures:Scheduler"}


def tiny(**changes):
    return load_config(**TINY | changes)


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    """A sweep in which a config fails, a worker is killed and SIGTERM comes. Then the rest."""
    home = tmp_path_factory.mktemp("sweep")
    out, rival = home / "out", train(tiny(), home / "rival", progress=False).folder
    cheating = {"cheating": tiny(opponents="sweep_fixtures:Cheat")}
    configs = {
        "sabotaged": tiny(**SABOTAGED),
        ODD_NAME: tiny(opponents=rival, evaluate_against=["random", rival], start_from=str(rival)),
    }
    iterations = []

    def watch(iteration):
        iterations.append(iteration)
        return iteration["config"] != "own"

    own = {"own": tiny(**OBJECTS | {"steps": 1024, "reward": lambda step: step.win_reward})}
    (home / "fuse").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(FUSE, str(home / "fuse"))
        with redirect_stderr(io.StringIO()) as said, pytest.raises(SystemExit) as stop:
            run_sweep(
                cheating | configs | own | {"stopped": tiny(**STOPPED)},
                SEEDS,
                out,
                workers=1,
                callback=watch,
            )
        train_in_this_process(patch)
        patch.setattr(training, "draw_curve", lambda *_: b"")
        with pytest.raises(ValueError, match="runs failed") as failure:
            run_sweep(cheating | configs, SEEDS, out, progress=False)
    reported = {path.parts[-3] for path in out.glob("*/*/report.json")}
    comparison = run_sweep(configs, SEEDS, out, progress=False)
    return SimpleNamespace(
        home=home,
        iterations=iterations,
        own=own,
        out=out,
        configs=configs,
        comparison=comparison,
        failure=failure.value,
        reported=reported,
        said=said.getvalue(),
        exit_code=stop.value.code,
    )


@pytest.fixture
def out(swept, tmp_path):
    return shutil.copytree(swept.out, tmp_path / "out")


@pytest.fixture
def started(monkeypatch):
    return train_in_this_process(monkeypatch)


def test_a_killed_workers_run_ends_as_gofish_train_would_have(swept, tmp_path):
    assert not (swept.home / "fuse").exists(), "no worker was killed"
    alone = train(tiny(seed=3, steps=SABOTAGED["steps"]), tmp_path, progress=False)
    assert (swept.out / "sabotaged/seed-3/policy.onnx").read_bytes() == alone.policy.model
    assert (swept.out / "sabotaged/seed-4/policy.onnx").read_bytes() != alone.policy.model


def test_sigterm_lets_the_runs_save_their_iteration(swept):
    run = swept.out / "stopped/seed-3"
    assert swept.exit_code == 143
    assert read_checkpoint(run / "checkpoint.pt")["learner"]["steps"] == 512
    assert (run / "policy.onnx").exists()
    assert list(swept.out.rglob("*.partial")) == []


def test_own_objects_reach_a_worker_and_its_iterations_the_callback(swept, tmp_path):
    (iteration,) = [iteration for iteration in swept.iterations if iteration["config"] == "own"]
    assert (iteration["seed"], iteration["steps"], iteration["folder"]) == (
        3,
        512,
        swept.out / "own/seed-3",
    )
    config = swept.own["own"].model_copy(update={"seed": 3})
    alone = train(config, tmp_path, progress=False, callback=lambda iteration: False)
    assert (iteration["folder"] / "policy.onnx").read_bytes() == alone.policy.model


def test_seeds_stopped_at_different_points_are_compared_and_go_on_later(started, tmp_path):
    configs = {"a": tiny(steps=1024, evaluate_against=["random", Counting()])}
    stopped = run_sweep(
        configs, [0, 1], tmp_path, callback=lambda iteration: iteration["seed"] == 1
    )
    for against in ("hard", "Counting"):
        score = stopped.entries[0].final[against]
        assert (score.steps, len(score.win_shares)) == ((512 + 1024) / 2, 2)
    assert run_sweep(configs, [0, 1], tmp_path).entries[0].final["hard"].steps == 1024
    assert started == ["a/seed-0", "a/seed-1", "a/seed-0"]


def test_a_fault_in_a_users_policy_keeps_its_traceback(started, tmp_path):
    with pytest.raises(ValueError, match=r'(?s)sweep_fixtures\.py", line.*int\("seven"\)'):
        run_sweep({"a": tiny(opponents="sweep_fixtures:Buggy")}, [0], tmp_path)


def test_a_closed_output_does_not_stop_a_sweep(swept, out, monkeypatch):
    with io.StringIO() as closed:
        monkeypatch.setattr(sys, "stderr", closed)
    assert run_sweep({"sabotaged": swept.configs["sabotaged"]}, SEEDS, out).seeds == (3, 4)


def test_a_run_with_the_report_of_fewer_steps_is_not_finished(swept, out):
    (job,) = plan_jobs({"sabotaged": swept.configs["sabotaged"]}, [3], out)
    assert job.is_finished(out)
    report = job.folder(out).report
    report.write_text(json.dumps(json.loads(report.read_text()) | {"steps": 512}))
    assert not job.is_finished(out)


def test_a_failed_run_is_named_and_the_others_go_on(swept):
    assert str(swept.failure).startswith("2 of 4 runs failed")
    assert 'cheating/seed-3: failed: policy "Cheat" broke the rules' in swept.said
    assert 'cheating/seed-3: policy "Cheat" broke the rules' in str(swept.failure)
    assert swept.reported == {*swept.configs, "own"}


def test_a_run_that_keeps_losing_its_worker_is_given_up(started, tmp_path):
    with pytest.raises(ValueError, match="doomed/seed-0: its worker died 3 times"):
        run_sweep({"doomed": tiny()}, [0], tmp_path)
    assert started == ["doomed/seed-0"] * 3


def test_only_what_is_not_finished_is_trained(swept, out, started):
    policy = (out / ODD_NAME / "seed-3/policy.onnx").read_bytes()
    shutil.rmtree(out / ODD_NAME / "seed-3")
    (out / "sabotaged/seed-4/report.json").unlink()
    (out / "sabotaged/seed-4/evaluations.csv").write_text("damaged")
    comparison = run_sweep(swept.configs, SEEDS, out)
    assert started == [f"{ODD_NAME}/seed-3", "sabotaged/seed-4"]
    assert (out / ODD_NAME / "seed-3/policy.onnx").read_bytes() == policy
    assert [e.final for e in comparison.entries] == [e.final for e in swept.comparison.entries]


def test_the_comparison_holds_the_runs_own_figures(swept):
    written = json.loads((swept.out / "comparison.json").read_text())
    assert (written["format_version"], written["seeds"]) == (1, SEEDS)
    runs = [swept.out / f"sabotaged/seed-{seed}" for seed in SEEDS]
    reports = [json.loads((run / "report.json").read_text())["results"] for run in runs]
    for final, *results in zip(written["configs"][0]["final"], *reports, strict=True):
        shares = [result["win_share"] for result in results]
        assert (final["against"], final["win_shares"]) == (results[0]["against"], shares)
        assert (final["worst"], final["best"]) == (min(shares), max(shares))
        assert final["mean"] == pytest.approx(sum(shares) / 2)
        if shares[0] == shares[1]:
            assert final["low"] is final["high"] is None
            continue
        margin = stats.t.ppf(0.975, 1) * stats.sem(shares)
        assert final["low"] == pytest.approx(max(final["mean"] - margin, 0))
        assert final["high"] == pytest.approx(min(final["mean"] + margin, 1))
    curves = [csv.DictReader((run / "evaluations.csv").read_text().splitlines()) for run in runs]
    assert [(point["steps"], point["win_shares"]) for point in written["configs"][0]["curve"]] == [
        (int(rows[0]["steps"]), [float(row["win_share"]) for row in rows])
        for rows in zip(*curves, strict=True)
    ]


def test_the_interval_over_seeds_is_students():
    score = Score("hard", 1, 1, (0.50, 0.52, 0.54))
    assert (score.low, score.high) == pytest.approx((0.47032, 0.56968), abs=1e-5)
    alike = Score("hard", 1, 10, (0.5, 0.5))
    assert (alike.low, alike.high) == (None, None)


def test_an_opponent_from_a_file_is_copied_in_and_gets_a_panel(swept):
    (copy,) = (swept.out / "inputs").glob("*.onnx")
    assert copy.read_bytes() == (swept.home / "rival/policy.onnx").read_bytes()
    with pytest.raises(ValueError, match="the policy of a training run"):
        save_onnx(copy, copy, rules=tiny().rules, observation="belief")
    against = f"inputs/{copy.name} (greedy)"
    assert [name for _, name in swept.comparison.panels()] == ["random", against]
    entry = swept.comparison.entries[1]
    assert entry.final[against] == entry.curves[against][-1]


def test_a_configs_name_stays_text(swept):
    for name in ("comparison.csv", "curves.csv"):
        rows = csv.DictReader((swept.out / name).read_text().splitlines())
        assert {row["config"] for row in rows} == {"sabotaged", f"'{ODD_NAME}"}
    console = Console(width=120, record=True)
    console.print(swept.comparison.tables())
    assert ODD_NAME in console.export_text()
    assert ODD_NAME in repr(swept.comparison)
    marked = replace(swept.comparison, entries=(replace(swept.comparison.entries[0], name="<i>"),))
    assert "&lt;i&gt;" in marked._repr_html_()
    with Image.open(swept.out / "comparison.png") as picture:
        colours = {colour[:3] for _, colour in picture.getcolors(2**24)}
    assert {(0x00, 0x72, 0xB2), (0xD5, 0x5E, 0x00)} <= colours


def test_one_seed_claims_no_interval(swept, out):
    comparison = run_sweep(swept.configs, [4], out)
    assert comparison.to_json()["configs"][0]["final"][0]["low"] is None
    assert comparison.entries[0].final["hard"].win_shares == (
        swept.comparison.entries[0].final["hard"].win_shares[1],
    )


@pytest.mark.parametrize("change", [{"width": 8}, {"steps": 2048}])
def test_a_changed_config_is_refused_before_anything_trains(out, started, change):
    changed = tiny(**SABOTAGED | change)
    with pytest.raises(ValueError, match=f"seed-3 was trained with {next(iter(change))} = "):
        run_sweep({"new": tiny(), "sabotaged": changed}, SEEDS, out)
    assert started == []


def test_a_run_takes_one_thread_unless_its_config_asks_for_more(tmp_path):
    jobs = plan_jobs({"plain": tiny(), "asking": tiny(threads=2)}, [0], tmp_path)
    assert [job.config.threads for job in jobs] == [1, 2]


def test_new_seeds_keep_the_defaults_that_the_first_began_under(tmp_path):
    folder = shutil.copytree(STORED_RUN, tmp_path / "a/seed-0")
    stored = load_config(folder / "config.toml").stored()
    left_out = {
        name: stored.pop(name) for name in ("learning_rate", "adapt_opponents", "opponents")
    }
    for job in plan_jobs({"a": load_config(**stored)}, [0, 1], tmp_path):
        assert job.config.stored().items() >= left_out.items()
        assert job.check_folder(tmp_path) == []


@pytest.mark.parametrize("name", ["comparison.json", "curves.csv"])
def test_a_strangers_file_is_never_replaced(tmp_path, name):
    (tmp_path / name).write_text("[1]")
    with pytest.raises(ValueError, match=f"would replace .*{name}"):
        run_sweep({"a": tiny()}, [0], tmp_path)
    assert (tmp_path / name).read_text() == "[1]"


def test_stalls_and_stand_ins_go_wherever_the_score_goes(started, tmp_path):
    mute = from_text(lambda prompt: "", name="mute")
    config = tiny(max_asks=2, evaluate_against=mute, evaluation_games=4)
    results = run_sweep({"a": config}, [0, 1], tmp_path)
    score = results.entries[0].final["mute"]
    assert score.truncated == 8
    assert score.stand_ins > 0
    for name in ("comparison.csv", "curves.csv"):
        *_, row = csv.DictReader((tmp_path / name).read_text().splitlines())
        assert (row["truncated"], row["stand_ins"]) == ("8", str(score.stand_ins))
    written = results.to_json()["configs"][0]
    assert (written["final"][0]["truncated"], len(set(written["fingerprints"]))) == (120, 2)
    console = Console(width=200, record=True)
    console.print(results.tables())
    assert re.search(r"(?s)a: 8 of 8 games stalled.*a\s+random\s+ask", console.export_text())


def test_a_changed_opponent_file_is_another_opponent(swept, tmp_path):
    def planned(source):
        shutil.copy(swept.out / source / "policy.onnx", tmp_path / "rival.onnx")
        return plan_jobs({"a": tiny(opponents=tmp_path / "rival.onnx")}, [0], tmp_path)[0].config

    first, second = "sabotaged/seed-3", "sabotaged/seed-4"
    assert planned(first) == planned(first) != planned(second)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("report.json", "{", "damaged: delete its report.json"),
        ("evaluations.csv", "steps,against,games,win_share\n", "damaged: delete its report.json"),
        ("report.json", '{"format_version": 2}', "format version 2"),
    ],
)
def test_results_that_cannot_be_read_are_named(swept, out, name, content, message):
    (out / "sabotaged/seed-4" / name).write_text(content)
    with pytest.raises(ValueError, match=message):
        run_sweep(swept.configs, SEEDS, out)


def test_a_second_sweep_is_kept_out(tmp_path):
    with filelock.FileLock(tmp_path / ".lock"), pytest.raises(ValueError, match="another process"):
        run_sweep({"a": tiny()}, [0], tmp_path)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"configs": {}}, "number of configs"),
        ({"configs": [tiny()]}, "must map names"),
        ({"configs": {"a": tiny(), "A": tiny()}}, '"A" is taken'),
        ({"configs": {"inputs": tiny()}}, '"inputs" is taken'),
        ({"configs": {"../a": tiny()}}, "becomes a folder's"),
        ({"configs": {"a": tiny(opponents="hrad")}}, 'a: no policy named "hrad"'),
        ({"configs": {"a": tiny(start_from="nowhere")}}, "a: there is no checkpoint"),
        ({"configs": {f"c{n}": tiny(max_asks=n) for n in range(1, 26)}}, "at most 24"),
        ({"configs": {"a": tiny(network="nowhere:Net")}}, "a: cannot load"),
        ({"configs": {"a": tiny(reward=partial(print, threading.Lock()))}}, "cannot be sent"),
        ({"callback": "print"}, "callback must be a function"),
        ({"seeds": 3}, r"range\(3\)"),
        ({"seeds": []}, "from 1 to 1,000 seeds"),
        ({"seeds": [1, 1]}, "all different"),
        ({"seeds": range(10**18)}, "from 1 to 1,000 seeds"),
        ({"seeds": [-1]}, "a seed must be"),
        ({"configs": {"a": tiny(device="cuda:1")}, "ray": "auto"}, "Ray chooses the GPU"),
        ({"workers": 0}, "workers must be"),
    ],
)
def test_a_bad_sweep_is_refused_before_a_folder_is_made(tmp_path, arguments, message):
    good = {"configs": {"a": tiny()}, "seeds": [0], "out": tmp_path / "out"}
    with pytest.raises(ValueError, match=message):
        run_sweep(**good | arguments)
    assert not (tmp_path / "out").exists()
