"""A whole sweep: plan, train what is not finished, compare."""

from __future__ import annotations

from collections import ChainMap, Counter, deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gofish_agents.worker_pool import cores
from gofish_env.utils.checks import Refusal, whole_number
from gofish_env.utils.files import check_path, write_atomically
from gofish_env.utils.signals import sigterm_as_interrupt
from gofish_train.config import TrainConfig
from gofish_train.run.display import Messages
from gofish_train.run.folder import lock_folder
from gofish_train.run.result import Callback, check_callback, goes_on
from gofish_train.sweep.picture import draw_comparison
from gofish_train.sweep.results import SweepResults, check_outputs, gather_results
from gofish_train.sweep.workers import LocalWorkers, OnIteration

if TYPE_CHECKING:
    from gofish_train.sweep.cluster import RayWorkers
    from gofish_train.sweep.plan import Job

    Workers = LocalWorkers | RayWorkers

ATTEMPTS = 3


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
    transfer: bool = False,
) -> SweepResults:
    """Train each config under each seed, and compare the configs.

    Each run goes into `out/NAME/seed-N`. Finished runs are kept and stopped ones go on, so the same
    call resumes a sweep. Runs train in new processes, so a script must call this under
    `if __name__ == "__main__":`. A notebook need not.

    Args:
        configs: Up to 40 configs by name. A name becomes a folder's. A config that does not set
            `threads` gets 1.
        seeds: Up to 1,000 different seeds, such as `range(3)`. They replace each config's `seed`.
        out: The sweep's folder.
        workers: The most runs that train at once. None takes the cores divided by `threads`, or on
            Ray as many as fit.
        ray: The address of a Ray cluster, `"HOST:PORT"` or `"auto"`, which uses the script's own
            connection if it has one. None trains on this machine.
        progress: Say when each run starts and ends.
        callback: As for `train`, and its dict also has the name of the `"config"`. It runs in this
            process, while its run waits. Returning False stops only that run.
        trust: Let an opponent's policy file import the observation that it names.
        allow_changes: Go on although your own code has been edited or an opponent replaced since
            some runs were trained. The comparison then names what changed.
        transfer: As for `train`.

    Returns:
        The comparison, which is also written to `out` as JSON, CSV and a picture.

    Raises:
        Refusal: Before anything trains, if a config, its code or its opponents differ from its
            stored runs, or if a file that no sweep wrote would be replaced. After the other runs
            have ended, if any run failed.

    Examples:
        >>> from gofish_train import load_config
        >>> from gofish_train.sweep import run_sweep
        >>> quick = {"steps": 1, "evaluation_games": 100, "final_games": 100}
        >>> configs = {name: load_config(reward=name, **quick) for name in ("books", "win")}
        >>> results = run_sweep(configs, [0, 1], "runs/rewards", workers=1, progress=False)
        >>> [(entry.name, len(entry.final["hard"].win_shares)) for entry in results.entries]
        [('books', 2), ('win', 2)]
    """
    # It imports torch, which reading a sweep's results does not need.
    from gofish_train.sweep.plan import plan_jobs

    check_callback(callback)
    root = check_path(out)
    permissions = {"trust": trust, "allow_changes": allow_changes, "transfer": transfer}
    jobs = plan_jobs(configs, seeds, root, **permissions)
    if workers is not None:
        whole_number("workers", workers, 1)
    if ray is not None and any(":" in job.config.device for job in jobs):
        raise Refusal('Ray chooses the GPU of each run: write device = "cuda", without a number.')
    if root.exists() and not root.is_dir():
        raise Refusal(f"{root} is a file, and a sweep needs a folder.")
    check_outputs(root)
    say = Messages(progress).say

    def on_iteration(job: Job, figures: dict[str, Any]) -> bool:
        return goes_on(callback, figures | {"config": job.name, "folder": root / job.path})

    with sigterm_as_interrupt(), lock_folder(root):
        changed = {job.path: job.check_folder(root) for job in jobs}
        waiting = [job for job in jobs if not job.is_finished(root)]
        say(f"{len(jobs) - len(waiting)} of {len(jobs)} runs in {root} are finished.")
        if waiting:
            fit_here = max(cores() // max(job.config.threads for job in waiting), 1)
            at_once = workers or (fit_here if ray is None else len(waiting))
            watch = None if callback is None else on_iteration
            with closing(_open_workers(root, ray, watch)) as pool:
                for path, content in ChainMap(*(job.inputs for job in waiting)).items():
                    write_atomically(root / path, content)
                _train_all(waiting, pool, at_once, say)
        # Checked again, since a worker may have imported code that was edited while the sweep ran.
        changed |= {job.path: job.check_folder(root, has_just_run=True) for job in waiting}
        results = gather_results(jobs, root, changed)
        results = replace(results, picture=draw_comparison(results))
        results.write(root)
    return results


def _open_workers(root: Path, address: str | None, on_iteration: OnIteration | None) -> Workers:
    if address is None:
        return LocalWorkers(root, on_iteration)
    from gofish_train.sweep.cluster import RayWorkers  # Ray is an extra

    return RayWorkers(root, address, on_iteration)


def _train_all(jobs: list[Job], pool: Workers, at_once: int, say: Callable[[str], None]) -> None:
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
