"""A whole sweep: plan, train what is not finished, compare."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from gofish_agents.worker_pool import cores
from gofish_env.utils.checks import Refusal, whole_number
from gofish_env.utils.files import check_path, write_atomically
from gofish_env.utils.signals import sigterm_as_interrupt
from gofish_train.config import TrainConfig
from gofish_train.run.display import Messages
from gofish_train.run.folder import lock_folder
from gofish_train.sweep.picture import draw_comparison
from gofish_train.sweep.plan import Job, plan_jobs
from gofish_train.sweep.results import SweepResults, check_outputs, gather_results
from gofish_train.sweep.workers import LocalWorkers, OnIteration, Workers
from gofish_train.training import Callback, check_callback, goes_on

ATTEMPTS = 3

Say = Callable[[str], None]


def run_sweep(
    configs: Mapping[str, TrainConfig],
    seeds: Iterable[int],
    out: str | Path,
    *,
    workers: int | None = None,
    ray: str | None = None,
    progress: bool = True,
    callback: Callback | None = None,
    trust: bool = False,
    allow_changes: bool = False,
) -> SweepResults:
    """Train each config under each seed in `out`/NAME/seed-N, and write their comparison.

    Finished runs are kept. At most `workers` train at once, in new processes or on the Ray cluster
    at the address `ray`. A script that calls this needs an `if __name__ == "__main__"` guard.

    `callback` and `trust` are `train`'s. The callback runs in this process, and its figures also
    have the name of the "config".
    """
    check_callback(callback)
    root = check_path(out)
    jobs = plan_jobs(configs, seeds, root, trust, allow_changes)
    if workers is not None:
        whole_number("workers", workers, 1)
    if root.exists() and not root.is_dir():
        raise Refusal(f"{root} is a file, and a sweep needs a folder.")
    check_outputs(root)
    say = Messages(progress).say

    def on_iteration(job: Job, figures: dict[str, Any]) -> bool:
        return goes_on(callback, figures | {"config": job.name, "folder": root / job.path})

    with sigterm_as_interrupt(), lock_folder(root):
        for job in jobs:
            job.check_folder(root)
        waiting = [job for job in jobs if not job.is_finished(root)]
        say(f"{len(jobs) - len(waiting)} of {len(jobs)} runs in {root} are finished.")
        if waiting:
            at_once = workers or (_runs_that_fit(waiting) if ray is None else len(waiting))
            with closing(
                _open_workers(root, ray, None if callback is None else on_iteration)
            ) as pool:
                for path, content in {k: v for j in waiting for k, v in j.inputs.items()}.items():
                    write_atomically(root / path, content)
                _train_all(waiting, pool, at_once, say)
        results = gather_results(jobs, root)
        results.write(root)
        draw_comparison(results, root / "comparison.png")
    return results


def _runs_that_fit(jobs: list[Job]) -> int:
    return max(cores() // max(job.config.threads for job in jobs), 1)


def _open_workers(root: Path, address: str | None, on_iteration: OnIteration | None) -> Workers:
    if address is None:
        return LocalWorkers(root, on_iteration)
    from gofish_train.sweep.cluster import RayWorkers  # Ray is an extra

    return RayWorkers(root, address, on_iteration)


def _train_all(jobs: list[Job], pool: Workers, at_once: int, say: Say) -> None:
    """A run that fails does not stop the others: the failures are raised together at the end."""
    queue, running, finished = deque(jobs), 0, 0
    attempts: Counter[str] = Counter()
    failures = []
    while queue or running:
        while queue and running < at_once:
            job = queue.popleft()
            attempts[job.path] += 1
            pool.start(job)
            running += 1
            say(f"{job.path}: started.")
        job, error, lost = pool.wait()
        running -= 1
        if lost and attempts[job.path] < ATTEMPTS:
            say(f"{job.path}: its worker died, so it will be tried again.")
            queue.appendleft(job)
        elif lost or error is not None:
            reason = f"its worker died {ATTEMPTS} times, perhaps out of memory." if lost else error
            failures.append(f"{job.path}: {reason}")
            say(f"{job.path}: failed: {reason}")
        else:
            finished += 1
            say(f"{job.path}: finished ({finished} of {len(jobs)}).")
    if failures:
        raise Refusal(
            f"{len(failures)} of {len(jobs)} runs failed, and the others are kept. "
            f"The first was {failures[0]}"
        )
