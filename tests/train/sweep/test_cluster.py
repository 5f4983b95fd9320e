"""What a sweep asks of Ray, on a mock. tests/integrations has the real one."""

import pickle
import runpy
import sys
from unittest import mock

import pytest

from gofish_train import load_config
from gofish_train.sweep.plan import Job


def node(alive=True, **resources):
    return {"Alive": alive, "Resources": resources}


@pytest.fixture
def ray(monkeypatch):
    ray = mock.Mock()
    ray.nodes.return_value = [node(CPU=4.0)]
    ray.get.return_value = None, {}
    monkeypatch.setitem(sys.modules, "ray", ray)
    return ray


@pytest.fixture
def start(ray, tmp_path):
    def workers_with_a_run(**settings):
        workers = runpy.run_module("gofish_train.sweep.cluster")["RayWorkers"](tmp_path, "auto")
        workers.start(Job("a", load_config(**settings), {}))
        return workers

    return workers_with_a_run


@pytest.mark.parametrize(
    ("device", "nodes", "gpus"),
    [
        ("cpu", [node(CPU=4, GPU=1)], 0),
        ("cuda", [node(CPU=4, GPU=1)], 1),
        ("auto", [node(CPU=4), node(CPU=4, GPU=1)], 1),
        ("auto", [node(CPU=4), node(alive=False, CPU=4, GPU=1), node(CPU=1, GPU=1)], 0),
    ],
)
def test_a_run_reserves_what_it_uses_and_retires_its_worker(ray, start, device, nodes, gpus):
    ray.nodes.return_value = nodes
    start(device=device, threads=2)
    assert ray.remote.call_args.kwargs["max_calls"] == 1
    options = ray.remote.return_value.return_value.options
    options.assert_called_once_with(name="a/seed-0", num_cpus=2, num_gpus=gpus)


def test_the_callback_finds_the_runs_files_in_the_sweeps_folder(start, tmp_path):
    workers, seen = start(), []
    workers._mailbox = mock.Mock()
    workers._on_iteration = lambda job, _: seen.append(job.folder(tmp_path).policy.read_bytes())
    workers._answer("a/seed-0", pickle.dumps(({}, {"a/seed-0/policy.onnx": b"current"})))
    assert seen == [b"current"]


def test_a_wait_that_gives_nothing_is_repeated(ray, start):
    answers = iter([False, False, True])
    ray.wait.side_effect = lambda tasks, timeout: (tasks, []) if next(answers) else ([], tasks)
    job, error, lost = start().wait()
    assert (job.name, error, lost) == ("a", None, False)


@pytest.mark.parametrize(
    ("settings", "nodes", "needs"),
    [
        ({"threads": 6}, [[node(CPU=4), node(CPU=4)]], "6 CPU and 0 GPU"),
        ({"device": "cuda", "threads": 1}, [[node(CPU=4)]], "1 CPU and 1 GPU"),
        ({"threads": 1}, [[node(CPU=4)], [node(alive=False, CPU=4)]], "1 CPU and 0 GPU"),
    ],
)
def test_a_run_that_no_node_fits_fails_instead_of_waiting(ray, start, settings, nodes, needs):
    ray.nodes.side_effect = nodes
    ray.wait.side_effect = lambda tasks, timeout: ([], tasks)
    assert f"it needs {needs} on one node" in start(**settings).wait().error
    ray.cancel.assert_called_once()
