import json
import os
import select
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import tomli_w
from local_ray import local_ray, ray

import own_training
import sweep_fixtures
from gofish_train import load_config, train
from gofish_train.sweep import run_sweep
from sweep_fixtures import FUSE, SABOTAGED, TINY


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Ray on loopback. Any web request of its processes would come to `proxy` instead."""
    home = tmp_path_factory.mktemp("ray")
    with socket.create_server(("127.0.0.1", 0)) as proxy, pytest.MonkeyPatch.context() as patch:
        for name in ("http_proxy", "https_proxy"):
            patch.setenv(name, f"http://127.0.0.1:{proxy.getsockname()[1]}")
        patch.setenv("no_proxy", "127.0.0.1,localhost")
        patch.setenv(FUSE, str(home / "fuse"))
        patch.setenv("PYTHONPATH", str(Path(sweep_fixtures.__file__).parent), prepend=os.pathsep)
        with local_ray(cpus=1) as address:
            yield SimpleNamespace(address=address, home=home, proxy=proxy)


def results(run):
    names = ("policy.onnx", "config.toml", "evaluations.csv")
    report = json.loads((run / "report.json").read_text()) | {"seconds": None}
    return [report, *((run / name).read_bytes() for name in names)]


def test_ray_gives_the_local_results_with_no_shared_files_and_a_killed_worker(cluster):
    home = cluster.home
    rival = train(load_config(**TINY), home / "fuse/rival", progress=False).folder
    with_files = {"opponents": [str(rival)], "evaluate_against": [str(rival / "policy.onnx")]}
    settings = {"sabotaged": SABOTAGED, "files": TINY | with_files | {"start_from": str(rival)}}
    for name, each in settings.items():
        (home / f"{name}.toml").write_text(tomli_w.dumps(each))
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv(FUSE)
        configs = {name: load_config(**each) for name, each in settings.items()}
        run_sweep(configs, [0], home / "local", workers=1)

    # The first run kills its worker and deletes the rival, before the second needs that.
    line = (
        f"sweep sabotaged.toml files.toml --out ray --seeds 1 --workers 1 --ray {cluster.address}"
    )
    command = [sys.executable, "-m", "gofish_app", *line.split(), "--json"]
    ended = subprocess.run(command, cwd=home, capture_output=True, text=True, timeout=900)
    assert ended.returncode == 0, ended.stderr
    assert "sabotaged/seed-0: its worker died, so it will be tried again." in ended.stderr
    assert not rival.exists()
    assert [config["name"] for config in json.loads(ended.stdout)["configs"]] == list(settings)
    for name in settings:
        assert results(home / "ray" / name / "seed-0") == results(home / "local" / name / "seed-0")
    for name in ("comparison.csv", "curves.csv"):
        assert (home / "ray" / name).read_bytes() == (home / "local" / name).read_bytes()


def test_a_begun_run_goes_on_on_ray_and_a_failed_one_is_named(cluster, tmp_path):
    config = load_config(**TINY)
    run = train(config, tmp_path / "begun/seed-0", progress=False)
    (run.folder / "report.json").unlink()
    configs = {"cheating": load_config(**TINY | {"opponents": "sweep_fixtures:Cheat"})}
    with pytest.raises(ValueError, match=r'1 of 2 runs failed.*policy "Cheat" broke the rules'):
        run_sweep(configs | {"begun": config}, [0], tmp_path, ray="auto")
    # Trained anew, it would have taken another time, and would have a single log.
    assert json.loads((run.folder / "report.json").read_text())["seconds"] == run.seconds
    assert len(list((run.folder / "tensorboard").iterdir())) == 2
    assert ray.is_initialized()


def test_own_code_travels_and_the_callback_stays_here(cluster, tmp_path, monkeypatch):
    code = tmp_path / "code"  # on no path that the cluster's processes have
    (code / "lab").mkdir(parents=True)
    (code / "lab/__init__.py").touch()
    (code / "lab/nets.py").write_text("from lab_parts import Net, last_two")
    (code / "lab_parts.py").write_text(Path(own_training.__file__).read_text())
    monkeypatch.syspath_prepend(code)
    own = {"network": "lab.nets:Net", "observation": "lab.nets:last_two", "steps": 1536}
    config = load_config(**TINY | own, reward=lambda step: step.win_reward)
    iterations = []

    def two_iterations(iteration):
        shutil.rmtree(code, ignore_errors=True)
        iterations.append((iteration["config"], iteration["seed"], iteration["steps"]))
        return iteration["steps"] < 1024

    run_sweep({"own": config}, [0, 1], tmp_path / "ray", ray="auto", callback=two_iterations)
    assert sorted(iterations) == [("own", seed, steps) for seed in (0, 1) for steps in (512, 1024)]
    alone = train(config, tmp_path / "alone", callback=lambda iteration: iteration["steps"] < 1024)
    assert (tmp_path / "ray/own/seed-0/policy.onnx").read_bytes() == alone.policy.model


def test_the_cluster_keeps_to_loopback(cluster):
    assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
    assert select.select([cluster.proxy], [], [], 0)[0] == [], "something made a web request"


@pytest.mark.parametrize("address", ["local", "", "127.0.0.1", "127.0.0.1:x"])
def test_a_malformed_address_is_refused(address, tmp_path):
    with pytest.raises(ValueError, match="a Ray address is HOST:PORT"):
        run_sweep({"a": load_config(**TINY)}, [0], tmp_path, ray=address)


def test_an_address_without_a_cluster_is_refused(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(ValueError, match=f"no Ray cluster answers at {address}"):
            run_sweep({"a": load_config(**TINY)}, [0], tmp_path, ray=address)
