"""Runs on a Ray cluster. Files travel with the task and its result, so no disk is shared."""

from __future__ import annotations

import logging
import socket
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import ray

import gofish_env
from gofish_env.checks import Refusal
from gofish_env.files import write_atomically
from gofish_train.config import TrainConfig
from gofish_train.sweep.plan import Files, Job
from gofish_train.sweep.workers import Ending, attempt

_CONNECT_SECONDS = 10
_POLL_SECONDS = 30
_LOSSES = (
    ray.exceptions.WorkerCrashedError,
    ray.exceptions.NodeDiedError,
    ray.exceptions.LocalRayletDiedError,
    ray.exceptions.OutOfMemoryError,
    ray.exceptions.ObjectLostError,
)

#: Amounts under Ray's names, "CPU" and "GPU".
Resources = dict[str, float]


class RayWorkers:
    def __init__(self, root: Path, address: str) -> None:
        self._root = root
        self._tasks: dict[Any, tuple[Job, Resources]] = {}
        self._connected_here = not (address == "auto" and ray.is_initialized())
        if self._connected_here:
            _connect(address)
        # The sweep does the retrying, so that it can say so. A worker keeps its GPU's memory until
        # it exits, and `max_calls` cannot be set for one task.
        self._train = ray.remote(max_retries=0, max_calls=1)(_train_in_scratch)

    def start(self, job: Job) -> None:
        needs = _needs(job.config)
        task: Any = self._train.options(name=job.path, num_cpus=needs["CPU"], num_gpus=needs["GPU"])
        begun = _read_run(job, self._root)
        self._tasks[task.remote(job, begun, gofish_env.__version__)] = job, needs

    def wait(self) -> Ending:
        # Ray keeps a task that no node fits waiting for ever, and nodes may leave at any time.
        timeout = 0
        while not (ready := ray.wait(list(self._tasks), timeout=timeout)[0]):
            nodes = _live_nodes()
            for task, (job, needs) in self._tasks.items():
                if not _fits(needs, nodes):
                    del self._tasks[task]
                    ray.cancel(task, force=True)
                    return Ending(
                        job,
                        f"it needs {needs['CPU']:g} CPU and {needs['GPU']:g} GPU on one node, and "
                        "no running node has them: change threads or device, or add a node.",
                    )
            timeout = _POLL_SECONDS
        return self._collect(ready[0])

    def _collect(self, task: Any) -> Ending:
        job, _ = self._tasks.pop(task)
        try:
            error, files = ray.get(task)
        except _LOSSES:
            return Ending(job, lost=True)
        except ray.exceptions.RayError as fault:
            return Ending(job, f"Ray could not run it. Is gofish-env on every node? {fault}")
        if error is None:
            with job.folder(self._root).locked():
                _write_files(files, self._root)
        return Ending(job, error)

    def close(self) -> None:
        for task in self._tasks:
            ray.cancel(task, force=True)
        if self._connected_here:
            ray.shutdown()


def _live_nodes() -> list[Resources]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def _fits(needs: Resources, nodes: list[Resources]) -> bool:
    return any(all(node.get(name, 0) >= need for name, need in needs.items()) for node in nodes)


def _needs(config: TrainConfig) -> Resources:
    """For the device "auto", a GPU if a node can give one, lest the run take another's."""
    with_gpu: Resources = {"CPU": config.threads, "GPU": 1}
    if config.device.startswith("cuda") or (
        config.device == "auto" and _fits(with_gpu, _live_nodes())
    ):
        return with_gpu
    return with_gpu | {"GPU": 0}


def _connect(address: str) -> None:
    if address != "auto":
        _check_reachable(address)
    try:
        ray.init(address, logging_level=logging.ERROR)
    except (ConnectionError, RuntimeError, ray.exceptions.RayError) as error:
        raise Refusal(f"cannot join the Ray cluster at {address}: {error}") from None


def _check_reachable(address: str) -> None:
    """Ray itself would go on trying for minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if not host or not port or parts.scheme not in ("", "ray"):
        raise Refusal(f'a Ray address is HOST:PORT, ray://HOST:PORT or auto, not "{address}".')
    try:
        socket.create_connection((host, port), _CONNECT_SECONDS).close()
    except OSError as error:
        raise Refusal(f"no Ray cluster answers at {address} ({error}).") from None


def _train_in_scratch(job: Job, begun: Files, version: str) -> tuple[str | None, Files]:
    if gofish_env.__version__ != version:
        return f"a node has gofish-env {gofish_env.__version__}, and the sweep has {version}.", {}
    with tempfile.TemporaryDirectory(prefix="gofish-sweep-") as scratch:
        root = Path(scratch)
        _write_files(job.inputs | begun, root)
        return attempt(job, root), _read_run(job, root)


def _read_run(job: Job, root: Path) -> Files:
    """The run's files in an order that is safe to write: the config first, the report last."""
    folder = job.folder(root)
    paths = [path for path in folder.path.rglob("[!.]*") if path.is_file()]
    paths.sort(key=lambda path: (path != folder.config, path == folder.report))
    return {f"{job.path}/{p.relative_to(folder.path).as_posix()}": p.read_bytes() for p in paths}


def _write_files(files: Files, root: Path) -> None:
    for path, content in files.items():
        write_atomically(root / path, content)
