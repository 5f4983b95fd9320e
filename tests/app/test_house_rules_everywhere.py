import json

import pytest

from gofish_agents import load, read_records
from gofish_env import Rules
from gofish_train import load_config
from onnx_models import save_most_held
from playing import ROOT

HOUSE = Rules(must_hold=False, ends="empty_pond", go_again="hit", refill=0)


def test_flags_reach_the_report_and_the_records(gofish, tmp_path):
    path = tmp_path / "games.jsonl"
    flags = "--no-must-hold --ends empty_pond --go-again hit --refill 0 --against random --games 80"
    printed = json.loads(gofish("eval", "random", *flags.split(), "--json", "--record", path).out)
    assert Rules(**printed["rules"]) == HOUSE
    games = [record.replay() for record in read_records(path)]
    assert {(game.rules, game.terminated) for game in games} == {(HOUSE, True)}
    assert any(game.books.sum() < HOUSE.ranks for game in games)


def test_policy_file_keeps_them_and_plays_no_other_rules(tmp_path):
    policy = load(save_most_held(tmp_path / "policy.onnx", HOUSE))
    assert policy.rules == HOUSE
    with pytest.raises(
        ValueError, match="refill=0, must_hold=False, ends=empty_pond, go_again=hit"
    ):
        policy.check_rules(Rules())


def test_config_keeps_them(tmp_path):
    path = tmp_path / "run.toml"
    path.write_text(load_config(**vars(HOUSE)).to_toml())
    assert load_config(path).rules == HOUSE


def test_files_from_before_the_house_rules_open_without_them():
    stored = [
        *read_records(ROOT / "tests/agents/records/data/records_v1.jsonl"),
        load(ROOT / "tests/agents/neural/data/policy_v1.onnx"),
        load_config(ROOT / "tests/train/data/run_version_1/config.toml"),
    ]
    house_rules = {(each.rules.must_hold, each.rules.ends, each.rules.go_again) for each in stored}
    assert house_rules == {(True, "all_books", "hit_or_lucky")}
