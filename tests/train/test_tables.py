"""One network that trains at several tables, and one that is tried at a table it never saw."""

import csv
import json
import shutil
from unittest import mock

import numpy as np
import pytest
from PIL import Image

from gofish_agents import BOTS, evaluate, load
from gofish_agents.neural.policy_file import NetworkPolicy
from gofish_env import Refusal, Rules
from gofish_env.signatures import played_positions
from gofish_train import load_config, train
from gofish_train.sweep import run_sweep
from gofish_train.trainer import Trainer
from small_runs import LEAGUE, SMALL, flags
from sweep_fixtures import train_in_this_process

TABLES = [{"players": 2}, {"players": 3, "must_hold": False}]
TWO, THREE, FOUR = (
    Rules(ranks=3, suits=3, hand_size=2, **table) for table in (*TABLES, {"players": 4})
)
SETTINGS = SMALL | LEAGUE | {"tables": TABLES, "evaluate_against": "hard,search:1"}
slow = pytest.mark.slow


def small_run(out, settings=None, **options):
    return train(load_config(**SETTINGS | (settings or {})), out, progress=False, **options)


def rows(path):
    return list(csv.DictReader(path.read_text().splitlines()))


@pytest.fixture(scope="module")
def iterations():
    return []


@pytest.fixture(scope="module")
def run(tmp_path_factory, iterations):
    return small_run(tmp_path_factory.mktemp("run"), callback=iterations.append)


def test_tables_override_the_rules_above_them_in_any_spelling(tmp_path):
    wanted = (Rules(3, ranks=9), Rules.preset("draw_five", players=4, ranks=9, must_hold=False))
    top, file = "ranks = 9\nplayers = 4\n", tmp_path / "config.toml"
    for text in (
        'tables = [{ players = 3 }, { preset = "draw_five", must_hold = false }]',
        '[[tables]]\nplayers = 3\n[[tables]]\npreset = "draw_five"\nmust_hold = false',
    ):
        file.write_text(top + text)
        assert load_config(file).table_rules == wanted
    for tables in (wanted, [{"players": np.int64(3), "ranks": 9.0}, wanted[1]]):
        file.write_text(load_config(tables=tables).to_toml())
        assert load_config(file).table_rules == wanted


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tables": []}, "should list 1 to 256 tables"),
        ({"tables": TABLES, "parallel_games": 3}, "each with two parallel_games"),
        ({"tables": {"players": 3}}, "should be a list of rules"),
        ({"tables": [2, 3]}, "should be a list of rules"),
        ({"tables": [{"player": 3}]}, 'Did you mean "players"'),
        ({"tables": [{"steps": 3}]}, "other settings go above"),
        ({"tables": [{"players": "3"}]}, "players must be a whole number"),
        ({"tables": [{"must_hold": "no"}]}, "must_hold must be"),
        ({"tables": [{"preset": ["classic"]}]}, "preset"),
        ({"tables": [{}, {"hand_size": 7}]}, r"lists \(classic, 2 players\) twice"),
        ({"tables": TABLES, "network": "flat"}, "several tables need"),
        ({"tables": TABLES, "observation": "history"}, "several tables need"),
    ],
    ids=str,
)
def test_bad_tables_are_refused(settings, message):
    with pytest.raises(Refusal, match=message):
        load_config(**settings)


@slow
def test_every_table_is_scored_and_named(run, iterations):
    assert [(each.rules, each.against) for each in run.results] == [
        (rules, bot) for rules in (TWO, THREE) for bot in BOTS
    ]
    report = json.loads((run.folder / "report.json").read_text())
    assert [Rules(**table["rules"]) for table in report["tables"]] == [TWO, THREE]
    assert report.items() >= report["tables"][0].items()
    again = evaluate(run.folder, "hard", THREE, 100, report["seed"])
    assert report["tables"][1]["results"][BOTS.index("hard")]["win_share"] == again.win_share
    last, scores = iterations[-1], rows(run.folder / "evaluations.csv")[-4:]
    assert {f"{s['against']} at {s['rules']}": float(s["win_share"]) for s in scores} == {
        name: result.win_share for name, result in last["results"].items()
    }
    assert last["results"][f"hard at {THREE}"].rules == THREE
    assert last["win_share"] == np.mean([last[f"win_share at {each}"] for each in (TWO, THREE)])
    for rules, shown in zip((TWO, THREE), repr(run).split("\n\n"), strict=True):
        assert f"({rules})" in shown
        assert f"{last['results'][f'search:1 at {rules}'].win_share:.1%}" in shown
    assert Image.open(run.folder / "curve.png").size == (840, 960)


@slow
@pytest.mark.parametrize(
    "settings", [{}, {"opponents": "self", "critic": "hands", "magnet": 0.1}], ids=str
)
def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path, settings):
    whole = small_run(tmp_path / "whole", settings)
    assert small_run(tmp_path / "broken", settings, callback=lambda _: False).steps < whole.steps
    spelled_out = settings | {"tables": [TWO, THREE]}
    assert small_run(tmp_path / "broken", spelled_out, resume=True).policy.model == (
        whole.policy.model
    )


@slow
@pytest.mark.parametrize("has_checkpoint", [True, False])
@pytest.mark.parametrize("tables", [None, TABLES[::-1], [TWO, FOUR], [TWO, THREE, FOUR]], ids=str)
def test_a_resume_at_other_tables_is_refused(run, tmp_path, tables, has_checkpoint):
    folder, config = shutil.copytree(run.folder, tmp_path / "run"), SETTINGS | {"tables": tables}
    if not has_checkpoint:
        (folder / "checkpoint.pt").unlink()
        (folder / "config.toml").write_text(load_config(**config).to_toml())
    with pytest.raises(Refusal, match="was trained with tables = "):
        small_run(folder, config, resume=True)


@slow
def test_a_reward_that_changed_at_one_table_is_a_change(tmp_path):
    def paying(bonus):
        return lambda step: step.win_reward * (bonus if step.win_reward.shape[1] == 3 else 1)

    small_run(tmp_path, {"reward": paying(1), "steps": 1})
    with pytest.raises(Refusal, match=r"the reward .* gives other values"):
        small_run(tmp_path, {"reward": paying(2)}, resume=True)


@slow
def test_a_network_learns_each_of_its_tables():
    tables = [{"players": 3}, {"players": 4, "ranks": 8, "hand_size": 4, "ends": "first_out"}]
    config = load_config(tables=tables, steps=150_000, parallel_games=256, minibatch=512)
    trainer = Trainer(config, [load("medium")])
    before = trainer.policy("before")
    while not trainer.finished:
        trainer.train_iteration(lambda steps: None)
    for rules in config.table_rules:
        first, last = (
            evaluate(each, "medium", rules, 2400) for each in (before, trainer.policy(""))
        )
        assert max(first.high, last.par) < last.low


@slow
def test_a_run_and_its_snapshots_play_in_place_the_games_of_their_logits(run):
    trainer = Trainer(load_config(**SETTINGS), [load("hard")])
    with mock.patch.object(NetworkPolicy, "_logits", side_effect=AssertionError):
        for _ in range(2):
            trainer.train_iteration(lambda steps: None)
        assert trainer.league.snapshots
        policies = load(run.folder, play="sample"), *trainer.league.snapshots
        in_place = [evaluate(each, "hard", THREE, 300) for each in policies]
    with mock.patch.object(NetworkPolicy, "plays_in_place", False):
        assert [evaluate(each, "hard", THREE, 300) for each in policies] == in_place


@slow
def test_transfer_plays_the_same_weights_at_a_table_that_is_otherwise_refused(run, tmp_path):
    with pytest.raises(Refusal, match=r"cannot play .*4 players.*transfer=True"):
        evaluate(run.folder, rules=FOUR)
    unmoved = {"tables": [FOUR], "start_from": run.folder, "learning_rate": 1e-30, "steps": 1}
    there, views = small_run(tmp_path, unmoved).policy, played_positions(FOUR)
    (logits,) = there._run(there.encoding.encode(views))
    assert load(run.folder, transfer=True).logits(views) == pytest.approx(logits, abs=1e-4)


@slow
@pytest.mark.parametrize("settings", [{"network": "flat"}, {"observation": "history"}], ids=str)
def test_no_other_network_transfers(settings):
    policy = Trainer(load_config(**SMALL | settings), [load("hard")]).policy("mine")
    with pytest.raises(Refusal, match="Only a shared network that reads no history"):
        evaluate(load(policy, transfer=True), rules=FOUR)


@slow
def test_a_sweep_compares_configs_table_by_table(run, tmp_path, monkeypatch):
    train_in_this_process(monkeypatch)
    quick = SMALL | {"steps": 1, "opponents": run.folder}
    configs = {
        "both": load_config(**quick, tables=[FOUR, THREE]),
        "one": load_config(**quick, **TABLES[1]),
    }
    with pytest.raises(Refusal, match=r"both: .*cannot play"):
        run_sweep(configs, [0, 1], tmp_path)
    results = run_sweep(configs, [0, 1], tmp_path, workers=1, progress=False, transfer=True)
    panels = {key: [entry.name for entry in each] for key, each in results.panels().items()}
    assert panels == {(FOUR, "hard"): ["both"], (THREE, "hard"): ["both", "one"]}
    for entry in results.entries:
        folder = tmp_path / entry.name / "seed-1"
        final = evaluate(folder, "easy", entry.rules, 100, seed=1)
        assert entry.final["easy"].win_shares[1] == final.win_share
        [point] = entry.curves["hard"]
        [row] = (r for r in rows(folder / "evaluations.csv") if r.get("rules") != str(FOUR))
        assert (point.win_shares[1] == float(row["win_share"])) == (entry.rules == THREE)
    assert {(row["config"], row["rules"]) for row in rows(tmp_path / "curves.csv")} == {
        (entry.name, str(entry.rules)) for entry in results.entries
    }


@slow
def test_replay_transfers_its_coach_only_when_told(run, gofish, user_folder, monkeypatch):
    monkeypatch.setattr("builtins.input", mock.Mock(side_effect=EOFError))
    evaluate("easy", "easy", FOUR, 4, record="games.jsonl")
    words = "replay", "games.jsonl", "--terminal", "--coach", run.folder
    assert "was made for" in gofish(*words).out
    assert "was made for" not in (told := gofish(*words, "--transfer")).out
    assert told.code == 0


@slow
def test_the_command_trains_and_resumes_at_tables(gofish, user_folder):
    tables = "tables=[{players = 2}, {players = 3, must_hold = false}]"
    first = gofish("train", *flags(SMALL | {"steps": 1}), "--set", tables)
    assert "2-tables-1 (2 tables)" in first.err
    resumed = gofish("train", "--resume", "--out", "runs/2-tables-1", "--steps", 2048)
    assert f"against hard at {THREE} [" in resumed.err
    assert resumed.out.count("win share") == 2


@slow
@pytest.mark.parametrize(
    "arguments",
    [
        ["eval", "RUN", "--games", 4],
        ["eval", "hard", "--against", "RUN", "--games", 4],
        ["tournament", "RUN", "hard", "--games", 4],
        ["tournament", "easy", "hard", "--against", "RUN", "--games", 4],
        ["exploit", "RUN", "--steps", 1, "--start", "target", "--games", 4],
        ["play", "RUN", "--terminal", "--coach", "RUN"],
        ["train", "--opponents", "RUN", "--steps", 1, "--set", "final_games=4"],
    ],
    ids=str,
)
def test_a_command_transfers_only_when_told(run, gofish, user_folder, monkeypatch, arguments):
    monkeypatch.setattr("builtins.input", mock.Mock(side_effect=EOFError))
    words = [run.folder if word == "RUN" else word for word in arguments]
    words += ["--players", 4, "--ranks", 3, "--suits", 3, "--hand-size", 2]
    refused = gofish(*words)
    assert (refused.code, "add --transfer" in refused.err) == (2, True)
    assert gofish(*words, "--transfer").code == 0
