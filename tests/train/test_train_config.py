import re
import runpy
from pathlib import Path

import pytest

from gofish_env import Rules
from gofish_env.rules import RULE_FIELDS, RuleField
from gofish_train import TrainConfig, load_config

ROOT = Path(__file__).parents[2]
DATA = Path(__file__).parent / "data"
CLEAN = 'players = 3\nopponents = ["easy", "hard"]\nsteps = 200000\n'


def written(tmp_path, content):
    path = tmp_path / "run.toml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def test_overrides_beat_the_file_and_the_file_beats_the_defaults(tmp_path):
    config = load_config(written(tmp_path, CLEAN), steps=7, preset="five_card")
    assert (config.steps, config.opponents, config.width) == (7, ("easy", "hard"), 32)
    assert config.rules == Rules.preset("five_card", players=3)


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.rstrip(),
        CLEAN.replace("200000", "2e5"),
        CLEAN.replace('["easy", "hard"]', '"easy, hard"'),
    ],
)
def test_file_as_people_save_it_reads_like_a_clean_one(tmp_path, content):
    assert load_config(written(tmp_path, content)) == load_config(written(tmp_path, CLEAN))


def test_resolved_config_reads_back_the_same(tmp_path):
    config = load_config(players=4, hand_size=3, learning_rate=1e-4, start_from='a "run"')
    assert load_config(written(tmp_path, config.to_toml())) == config


def test_line_added_to_a_runs_config_is_a_setting(tmp_path):
    path = written(tmp_path, load_config().to_toml() + "max_asks = 50\n")
    assert load_config(path).rules.max_asks == 50


def test_every_count_may_be_written_with_an_exponent():
    config = load_config(parallel_games=1e3, minibatch=2e3, max_asks=1e2)
    assert (config.parallel_games, config.minibatch, config.rules.max_asks) == (1000, 2000, 100)


def test_two_threads_are_the_default_where_they_are_not_torchs():
    assert load_config().threads == load_config(depth=2).threads == 2
    for settings in ({"network": "flat"}, {"observation": "history"}):
        assert load_config(**settings).threads == 1
        assert load_config(**settings, threads=3).threads == 3


@pytest.mark.parametrize("device", ["auto", "cuda"])
@pytest.mark.parametrize("network", ["shared", "gru"])
def test_device_changes_no_other_setting(device, network):
    on_cpu = load_config(network=network).stored()
    assert load_config(network=network, device=device).stored() == on_cpu | {"device": device}


@pytest.mark.parametrize("setting", ["opponents", "evaluate_against"])
@pytest.mark.parametrize("given", ["hard=9,easy=1", ["hard=9", "easy=1"], [{"hard": 9}, "easy=1"]])
def test_weights_in_a_list_make_one_mixture(setting, given):
    assert getattr(load_config(**{setting: given}), setting) == ("hard=9+easy=1",)


def test_weights_did_nothing_only_in_a_run_of_version_1(tmp_path):
    assert load_config(DATA / "run_with_idle_weights/config.toml").opponents == ("hard", "easy")
    stored = (DATA / "config_version_2.toml").read_text()
    edited = stored.replace('"hard=9+easy=1"', '"hard=3", "easy=1"')
    assert load_config(written(tmp_path, stored)).opponents == ("hard=9+easy=1",)
    assert load_config(written(tmp_path, edited)).opponents == ("hard=3+easy=1",)
    by_hand = 'format_version = 1\nopponents = ["hard=3", "easy=1"]'
    assert load_config(written(tmp_path, by_hand)).opponents == ("hard=3+easy=1",)


def test_setting_beside_a_task_holds_and_a_task_that_would_set_nothing_is_refused(tmp_path):
    config = load_config(task="GoFishPlay2-v0", players=4, must_hold=False, steps=7)
    assert (config.rules, config.steps) == (Rules(players=4, must_hold=False), 7)
    path = written(tmp_path, config.to_toml())
    assert load_config(path, task="GoFishPlay2-v0") == config
    with pytest.raises(ValueError, match="so the task GoFishPlay3-v0 would set none"):
        load_config(path, task="GoFishPlay3-v0")


def test_rule_that_every_table_overrides_is_refused_unless_the_tables_come_later(tmp_path):
    tables = [Rules(3), Rules(4)]
    for idle in ({"players": 2}, {"must_hold": False}, {"preset": "draw_five"}):
        with pytest.raises(ValueError, match=f"{next(iter(idle))} would do nothing"):
            load_config(tables=tables, **idle)
    config = load_config(written(tmp_path, "players = 5"), tables=tables)
    assert load_config(written(tmp_path, config.to_toml())).table_rules == tuple(tables)
    of_version_1 = config.to_toml().replace("format_version = 2", "format_version = 1\nplayers = 5")
    assert load_config(written(tmp_path, of_version_1)).table_rules == tuple(tables)


def test_default_opponents_suit_the_table():
    assert [load_config(players=n).opponents.count("medium") for n in (2, 3)] == [1, 2]
    assert load_config(opponents="easy").opponents == ("easy",)


def test_file_with_a_comma_in_its_name_is_one_opponent(tmp_path):
    (tmp_path / "a,b.onnx").touch()
    assert load_config(opponents=f"{tmp_path}/a,b.onnx").opponents == (f"{tmp_path}/a,b.onnx",)


def test_new_rule_becomes_a_setting_that_older_files_leave_alone(tmp_path, monkeypatch):
    older, classic, asked = written(tmp_path, load_config().to_toml()), Rules(), []
    monkeypatch.setitem(RULE_FIELDS, "jokers", RuleField(bool, "Play with jokers"))
    monkeypatch.setattr(Rules, "preset", lambda name, **fields: asked.append(fields) or classic)
    load_newer = runpy.run_path(ROOT / "train/gofish_train/config.py")["load_config"]
    load_newer(older)
    load_newer(older, jokers=True)
    assert (asked[0], asked[-1]) == ({"players": 2}, {"players": 2, "jokers": True})
    with pytest.raises(ValueError, match="jokers should be a valid boolean"):
        load_newer(jokers=3)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("stpes = 5", 'no setting named "stpes". Did you mean "steps"?'),
        ("[train]\nepochs = 2", "has a [train] heading, and settings stand at the top level"),
        ("[network]\nwidth = 2", "has a [network] heading"),
        ('[versions]\nnumpy = "2.4"\nmax_asks = 50', '"max_asks" under [versions]'),
        ("steps = 0", "steps should be greater than or equal to 1, not 0"),
        ("steps = true", "steps should be a valid integer, not True"),
        ("steps = 1.5", "steps should be a valid integer, not 1.5"),
        ("entropy = nan", "entropy should be a finite number"),
        ('network = "deep"', "Choose from: shared, flat, gru, ranks. Or name your own"),
        ("reward = 3", "reward should be a valid string, not 3"),
        ('observation = "a:b"\nnetwork = "shared"', 'for "a:b", choose "flat" or a network'),
        ('network = "flat"\ncritic = "hands"', 'needs network = "shared"'),
        ('observation = "memroy"', 'Did you mean "memory"?'),
        ("opponents = []", "one or more policies"),
        ("opponents = [3]", "opponents should be a valid string, not 3"),
        ('opponents = ["hard=9", "easy"]', "every opponent in the list needs one"),
        ('opponents = { "a:b" = 1, "c+d" = 1 }', "cannot hold both code and a path"),
        ("players = 4\ntables = [{ players = 2 }]", "players would do nothing"),
        ("players = 11", "players must be a whole number from 2 to 10"),
        ("ranks = 3", "the largest hand_size that fits is 6"),
        ("parallel_games = 65536\nrollout_steps = 4096", "the limit is 4"),
        ("format_version = 3", "upgrade gofish-env"),
        ("players: 3", "is not valid TOML"),
        (CLEAN.encode("utf-16"), "is not UTF-8"),
        ("#" * 2**21, "larger than a config may be"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_config_gets_one_line_that_names_the_cause(tmp_path, content, message):
    with pytest.raises(ValueError, match=r"\A[^\n]+\Z") as refused:
        load_config(written(tmp_path, content))
    assert message in str(refused.value)


@pytest.mark.parametrize(
    "path", sorted((ROOT / "train/configs").rglob("*.toml")), ids=lambda path: path.stem
)
def test_published_config_loads_and_can_be_run_in_order(path):
    config = load_config(path)
    for folder in config.start_sources:
        if folder.endswith(".onnx"):  # it brings its own shape, and the recipe writes it
            assert f'"{Path(folder).name}"' in (ROOT / "scripts/master/ship.py").read_text()
            continue
        beside, above = (each / f"{Path(folder).name}.toml" for each in path.parents[:2])
        source = load_config(beside if beside.exists() else above)
        for name in ("observation", "network", "width", "depth", "critic"):
            assert getattr(source, name) == getattr(config, name)
    assert "format_version = " in path.read_text()


def test_docstring_describes_every_setting_once():
    described = re.findall(r"^ +(\w+)(?: \(\w+\))?: ", TrainConfig.__doc__, re.MULTILINE)
    assert described == [
        n for n in TrainConfig.model_fields if n not in {*RULE_FIELDS} - {"players"}
    ]


def test_function_as_an_opponent_is_told_how_to_become_a_policy():
    with pytest.raises(ValueError, match=r"gofish_agents\.from_function"):
        load_config(opponents=lambda observations, masks: masks.argmax(axis=1))
