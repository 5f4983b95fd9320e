import re
import subprocess
import sys

import pytest

from playing import ROOT


def lower_bound(printed, against):
    return float(re.search(rf"against {against} .*\[([\d.]+)%", printed)[1])


def test_aec_loop_plays_a_game_to_the_end(run_example):
    printed = run_example("aec_loop.py")
    assert "Game over" in printed
    assert sum(map(float, re.findall(r"earned (\S+)", printed))) == 0
    assert printed.count("earned") == 3


def test_custom_bot_beats_medium(run_example):
    assert lower_bound(run_example("custom_bot.py"), "medium") > 100 / 3


def test_custom_bot_loads_by_name(gofish, monkeypatch, user_folder):
    monkeypatch.chdir(ROOT / "examples")
    assert "Collector" in gofish("eval", "custom_bot:Collector", "--games", 10).out


@pytest.mark.slow
def test_stock_sb3_beats_random(run_example):
    assert lower_bound(run_example("stock_sb3.py", "150000"), "random") > 100 / 3


@pytest.mark.slow
def test_clone_of_hard_beats_medium(run_example):
    pytest.importorskip("torch")
    printed = run_example("clone_hard.py", "--games=300", "--updates=200", "--eval-games=2000")
    assert lower_bound(printed, "medium") > 50


@pytest.mark.slow
@pytest.mark.parametrize(("script", "tables"), [("speed.py", 6), ("footprint.py", 3)])
def test_benchmark_prints_its_tables(script, tables):
    pytest.importorskip("pyspiel")
    pytest.importorskip("shimmy")
    command = [sys.executable, ROOT / "benchmarks" / script, "--short"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert len(re.findall(r"^\|---.*\n\| .*\d", done.stdout, re.MULTILINE)) == tables


@pytest.mark.slow
def test_self_play_loop_beats_random(run_example, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    printed = run_example("self_play.py", "--steps=40000", "--games=600")
    assert lower_bound(printed, "random") > 60


@pytest.mark.slow
def test_psro_lowers_the_exploitability(run_example, user_folder):
    printed = run_example("psro.py", "1", "--steps=100000", "--suits=3")
    first, last = map(float, re.findall(r"is ([\d.]+) points", printed))
    assert last < first / 2
    assert (user_folder / "psro.png").is_file()


@pytest.mark.slow
def test_network_learns_to_predict_the_hands(run_example):
    printed = run_example("predict_hands.py", "1e5")
    right, always_no = map(float, re.findall(r"([\d.]+)%", printed.splitlines()[-1]))
    assert right > always_no + 2
