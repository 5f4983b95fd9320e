import errno
import os
import signal
import sys
import traceback
from unittest import mock

import pytest

from gofish_app import cli

pytestmark = pytest.mark.usefixtures("user_folder")

BUILT = """
from gofish_env import Policy
class bot(Policy):
    def __init__(self): len(5)
    def act_batch(self, views, rng): pass
"""
TERMINATED = """
import signal
def bot(observations, masks):
    signal.raise_signal(signal.SIGTERM)
"""


@pytest.mark.parametrize(
    ("source", "line"),
    [
        ("def bot(observations, masks):\n    return observations + masks", 2),
        ("import os\nimport a_missing_package", 2),
        ("import os\nos.no_such_thing", 2),
        ("open('weights.npy')", 1),
        ("import gofish_env\ngofish_env.Rules(players=11)", 2),
        ("x = 1\ndef (", 2),
        (BUILT, 4),
    ],
)
def test_mistake_in_a_users_policy_shows_its_file_and_line(gofish, user_folder, source, line):
    (user_folder / "mine.py").write_text(source)
    with pytest.raises(ValueError) as raised:  # noqa: PT011
        gofish("eval", "mine:bot", "--games", 2)
    assert f'mine.py", line {line}' in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize("columns", ["40", "80"])
def test_help_cuts_no_summary_short(gofish, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", columns)
    shown = " ".join(gofish("--help").out.split())
    for command in cli.app.registered_commands:
        assert f"{command.name} {command.callback.__doc__.splitlines()[0]}" in shown


def test_error_of_the_system_is_one_line_with_its_path(gofish):
    done = gofish("replay", "lost.jsonl", "--terminal")
    assert (done.code, done.err) == (2, "error: lost.jsonl: No such file or directory.\n")


def test_closed_pipe_stops_no_work(gofish, user_folder, monkeypatch):
    pipes = [os.pipe(), os.pipe()]
    for reading_end, _ in pipes:
        os.close(reading_end)
    with os.fdopen(pipes[0][1], "w") as out, os.fdopen(pipes[1][1], "w", buffering=1) as err:
        monkeypatch.setattr(sys, "stdout", out)
        monkeypatch.setattr(sys, "stderr", err)
        done = gofish("tournament", "hard", "easy", "--games", 2)
    assert done.code == 0
    assert len(list((user_folder / "tournament").iterdir())) == 5


def test_closed_pipe_on_windows_is_no_error(user_folder, monkeypatch):
    monkeypatch.setattr(cli, "sys", mock.Mock(platform="win32"))
    with (user_folder / "out").open("w") as file:
        closed = mock.Mock(fileno=file.fileno, **{"write.side_effect": OSError(errno.EINVAL, "")})
        assert cli._Output(closed).write("text") == 4


@pytest.mark.parametrize("on_ctrl_c", [signal.default_int_handler, signal.SIG_IGN])
def test_sigterm_unwinds_and_leaves_no_partial_file(gofish, user_folder, on_ctrl_c):
    (user_folder / "mine.py").write_text(TERMINATED)
    on_sigterm, usual = signal.getsignal(signal.SIGTERM), signal.signal(signal.SIGINT, on_ctrl_c)
    try:
        done = gofish("eval", "mine:bot", "--record", "out/games.jsonl")
    finally:
        signal.signal(signal.SIGINT, usual)
    assert done.code == 143
    assert list((user_folder / "out").iterdir()) == []
    assert signal.getsignal(signal.SIGTERM) is on_sigterm
