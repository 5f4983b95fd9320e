import json
import os
import signal
import subprocess
import sys

import filelock
import pytest
import tomli_w

from sweep_fixtures import TINY, train_in_this_process

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_pictures")]


@pytest.fixture(autouse=True)
def config(user_folder):
    (user_folder / "a.toml").write_text(tomli_w.dumps(TINY))


def test_a_sweep_trains_once_and_prints_a_table_or_json(gofish, tmp_path, monkeypatch):
    train_in_this_process(monkeypatch)
    line = "sweep a.toml --out s --seeds 2 --first-seed 5 --steps 2.56e2 --set width=3 --refill 2"
    code, out, err = gofish(*line.split())
    assert code == 0
    assert "Win share against random" in out
    assert "a/seed-6: finished (2 of 2)." in err
    stored = (tmp_path / "s/a/seed-5/config.toml").read_text().splitlines()
    assert {"width = 3", "refill = 2"} <= set(stored)

    code, out, err = gofish(*line.split(), "--json")
    assert (code, err) == (0, "2 of 2 runs in s are finished.\n")
    assert json.loads(out) == json.loads((tmp_path / "s/comparison.json").read_text())
    assert json.loads(out)["configs"][0]["final"][0]["steps"] == 256


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.toml other/a.toml --out s", 'would both be called "a"'),
        ("b.toml --out s", "no config file at b.toml"),
        ("a.toml --out a.toml", "a.toml is a file"),
        ("a.toml --out s --seeds 0", "from 1 to 1,000 seeds"),
        ("a.toml --out s --set seed=1", "use --seeds and --first-seed"),
    ],
)
def test_a_mistake_is_one_line(gofish, arguments, message):
    code, out, err = gofish("sweep", *arguments.split())
    assert (code, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_a_configs_seed_is_not_replaced_unasked(gofish, user_folder):
    (user_folder / "b.toml").write_text("seed = 7")
    assert "b.toml has seed = 7" in gofish("sweep", "b.toml", "--out", "s").err


def test_ray_without_its_extra_says_what_to_install(gofish, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    code, _, err = gofish("sweep", "a.toml", "--out", "s", "--ray", "auto")
    assert code == 2
    assert 'pip install ".[ray]"' in err


@pytest.mark.skipif(os.name != "posix", reason="uses a named pipe")
def test_a_killed_sweep_takes_its_worker_with_it(tmp_path):
    os.mkfifo(tmp_path / "training")
    (tmp_path / "stuck.py").write_text(
        "import threading\n"
        "from gofish_env import Policy\n"
        "class Stuck(Policy):\n"
        "    model = 'stuck'\n"
        "    def act_batch(self, views, rng):\n"
        f"        open({str(tmp_path / 'training')!r}, 'w').close()\n"
        "        threading.Event().wait(300)\n"
    )
    line = "sweep a.toml --out s --seeds 1 --set opponents=stuck:Stuck"
    with subprocess.Popen([sys.executable, "-m", "gofish_app", *line.split()]) as sweep:
        try:
            subprocess.run(["cat", "training"], check=True, timeout=300)
            lock = filelock.FileLock(tmp_path / "s/a/seed-0/.lock")
            with pytest.raises(filelock.Timeout):
                lock.acquire(blocking=False)
        finally:
            sweep.send_signal(signal.SIGKILL)
    with lock.acquire(timeout=60):
        assert not (tmp_path / "s/a/seed-0/report.json").exists()
