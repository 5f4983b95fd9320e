"""Runs on a Ray cluster. Files travel with the task and its result, so no disk is shared."""

import asyncio
import functools
import logging
import pickle
import socket
import tempfile
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import ray

import gofish_env
from gofish_env.utils.checks import Refusal
from gofish_env.utils.files import write_atomically
from gofish_train.config import TrainConfig
from gofish_train.run.folder import RunFolder
from gofish_train.sweep.plan import MAX_CONFIGS, MAX_SEEDS, Files, Job, make_importable, own_sources
from gofish_train.sweep.workers import Ending, OnIteration, attempt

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
    def __init__(self, root: Path, address: str, on_iteration: OnIteration | None = None) -> None:
        self._root, self._on_iteration = root, on_iteration
        self._own_sources = functools.cache(own_sources)  # the same code for every run
        self._tasks: dict[Any, tuple[Job, Resources]] = {}
        self._connected_here = not (address == "auto" and ray.is_initialized())
        if self._connected_here:
            _connect(address)
        # The sweep does the retrying, so that it can say so. A worker keeps its GPU's memory until
        # it exits, and `max_calls` cannot be set for one task.
        self._train = ray.remote(max_retries=0, max_calls=1)(_train_in_scratch)
        self._mailbox: Any = _open_mailbox() if on_iteration else None
        #: With a callback, holds the promise of the next iteration that any run ends.
        self._next_iteration = [self._mailbox.take.remote()] if self._mailbox else []

    def start(self, job: Job) -> None:
        needs = _needs(job.config)
        task: Any = self._train.options(name=job.path, num_cpus=needs["CPU"], num_gpus=needs["GPU"])
        files = job.inputs | _read_run(job.path, self._root)
        sources = self._own_sources() if job.runs_own_code else {}
        sent = job.path, job.pickled(), files, sources, self._mailbox, gofish_env.__version__
        self._tasks[task.remote(*sent)] = job, needs

    def wait(self) -> Ending:
        timeout = 0
        while True:
            for ready in ray.wait([*self._tasks, *self._next_iteration], timeout=timeout)[0]:
                if ready in self._tasks:
                    return self._collect(ready)
                self._answer(*ray.get(ready))
            # Ray keeps a task that no node fits waiting for ever, and nodes may leave at any time.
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

    def _answer(self, path: str, message: bytes) -> None:
        # There is no such job if its worker has died since.
        job = next((job for job, _ in self._tasks.values() if job.path == path), None)
        goes_on = False
        if job and self._on_iteration:
            figures, files = pickle.loads(message)
            self._keep(job, files)  # the callback may read them
            goes_on = self._on_iteration(job, figures)
        self._next_iteration = [self._mailbox.answer_and_take.remote(goes_on)]

    def _collect(self, task: Any) -> Ending:
        job, _ = self._tasks.pop(task)
        try:
            error, files = ray.get(task)
        except _LOSSES:
            return Ending(job, lost=True)
        except ray.exceptions.RayError as fault:
            return Ending(job, f"Ray could not run it. Is gofish-env on every node? {fault}")
        if error is None:
            self._keep(job, files)
        return Ending(job, error)

    def _keep(self, job: Job, files: Files) -> None:
        with job.folder(self._root).locked():
            _write_files(files, self._root)

    def close(self) -> None:
        for task in self._tasks:
            ray.cancel(task, force=True)
        if self._mailbox:
            ray.kill(self._mailbox)
        if self._connected_here:
            ray.shutdown()


def _open_mailbox() -> Any:
    """An actor, on the sweep's own node, through which runs wait for the callback's word."""

    # Local, so that Ray pickles it whole and its process need not import torch.
    class Mailbox:
        def __init__(self) -> None:
            self._iterations: asyncio.Queue[Any] = asyncio.Queue()

        async def report(self, path: str, message: bytes) -> bool:
            answer = asyncio.get_running_loop().create_future()
            self._iterations.put_nowait((answer, path, message))
            return await answer

        async def take(self) -> tuple[str, bytes]:
            self._answer, path, message = await self._iterations.get()
            return path, message

        async def answer_and_take(self, goes_on: bool) -> tuple[str, bytes]:
            self._answer.set_result(goes_on)
            return await self.take()

    here = ray.util.scheduling_strategies.NodeAffinitySchedulingStrategy(
        ray.get_runtime_context().get_node_id(), soft=True
    )
    options = {"num_cpus": 0, "max_concurrency": MAX_CONFIGS * MAX_SEEDS + 1}
    return ray.remote(scheduling_strategy=here, **options)(Mailbox).remote()


def _live_nodes() -> list[Resources]:
    return [node["Resources"] for node in ray.nodes() if node["Alive"]]


def _fits(needs: Resources, nodes: list[Resources]) -> bool:
    return any(all(node.get(name, 0) >= need for name, need in needs.items()) for node in nodes)


def _needs(config: TrainConfig) -> Resources:
    """For the device "auto", a GPU if a node can give one, lest the run take another's."""
    with_gpu: Resources = {"CPU": config.threads, "GPU": 1}
    finds_one = config.device == "auto" and _fits(with_gpu, _live_nodes())
    return with_gpu | {"GPU": int(finds_one or config.device.startswith("cuda"))}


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


def _train_in_scratch(
    path: str, pickled_job: bytes, files: Files, sources: Files, mailbox: Any, version: str
) -> tuple[str | None, Files]:
    if gofish_env.__version__ != version:
        return f"a node has gofish-env {gofish_env.__version__}, and the sweep has {version}.", {}

    def report(figures: dict[str, Any]) -> bool:
        return ray.get(mailbox.report.remote(path, pickle.dumps((figures, _read_run(path, root)))))

    with tempfile.TemporaryDirectory(prefix="gofish-sweep-") as scratch:
        root = Path(scratch, "sweep")
        root.mkdir()
        _write_files(files, root)
        try:
            make_importable(sources, Path(scratch, "sources"))  # the worker exits after this run
        except Refusal as refusal:
            return str(refusal), {}
        return attempt(pickled_job, root, report if mailbox else None), _read_run(path, root)


def _read_run(path: str, root: Path) -> Files:
    """The run's files in an order that is safe to write: config, checkpoint, ..., report."""
    folder = RunFolder(root / path)
    files = [file for file in folder.path.rglob("[!.]*") if file.is_file()]
    files.sort(
        key=lambda file: (file != folder.config, file != folder.checkpoint, file == folder.report)
    )
    return {
        f"{path}/{file.relative_to(folder.path).as_posix()}": file.read_bytes() for file in files
    }


def _write_files(files: Files, root: Path) -> None:
    for path, content in files.items():
        write_atomically(root / path, content)
