"""Each example learns with the real library, where an illegal ask would raise."""

import json
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import ask_scorer
import pytest

from gofish_agents import evaluate

EXAMPLES = Path(ask_scorer.__file__).parent


def run_python(*arguments, cwd):
    command = [sys.executable, *map(str, arguments)]
    ended = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=900)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


def test_the_untrained_network_is_at_par(tmp_path):
    arguments = SimpleNamespace(out=tmp_path / "policy.onnx", games=3)
    ask_scorer.save_and_score(ask_scorer.AskScorer(), arguments)
    result = evaluate(arguments.out, "random", games=3000)
    assert result.low < result.par < result.high


@pytest.mark.parametrize(
    ("example", "steps"), [("rllib_ppo", 4096), ("torchrl_ppo", 2048), ("tianshou_dqn", 4096)]
)
def test_learns_to_beat_random(example, steps, tmp_path):
    options = ["--steps", steps, "--games", 1500, "--out", "policy.onnx"]
    printed = run_python(EXAMPLES / f"{example}.py", *options, cwd=tmp_path)
    command = "gofish_app eval policy.onnx --against random --games 1500 --json"
    (result,) = json.loads(run_python("-m", *command.split(), cwd=tmp_path))["results"]
    assert result["low"] > 0.6  # par is 1/3
    assert f"{result['win_share']:.1%} [" in printed
