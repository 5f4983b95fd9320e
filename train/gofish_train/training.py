"""A whole run: train, evaluate, save, report."""

from __future__ import annotations

import json
import shlex
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch

from gofish_agents import BOTS, Policy, Result, evaluate, load
from gofish_agents.evaluation.reports import results_json
from gofish_env.checks import Refusal
from gofish_env.files import write_atomically
from gofish_env.seeding import derive_seed
from gofish_train.config import TrainConfig
from gofish_train.learner import Learner, passed_multiple
from gofish_train.run.checkpoint import read_checkpoint, write_checkpoint
from gofish_train.run.curve import draw_curve
from gofish_train.run.display import Display
from gofish_train.run.folder import RunFolder
from gofish_train.run.interrupts import deferred_interrupt
from gofish_train.run.log import RunLog


@dataclass(frozen=True)
class Run:
    """A finished run. `results` has its score against each bot, on deals that it never saw."""

    folder: Path
    policy: Policy
    results: tuple[Result, ...]
    steps: int
    seconds: float


def train(
    config: TrainConfig | None = None,
    out: str | Path | None = None,
    *,
    resume: bool = False,
    progress: bool = True,
) -> Run:
    """Train a policy in the folder `out`, or in a new one under runs/.

    With `resume`, go on from the last checkpoint in `out`, if it has one.
    """
    config = TrainConfig() if config is None else config
    if not isinstance(config, TrainConfig):
        raise Refusal(f"config must be a TrainConfig, as load_config gives, not {config!r}.")
    if resume and out is None:
        raise Refusal("say which run to resume, with --out.")
    if out is not None:
        RunFolder(out).check_usable(config, resume)
    # Whatever can be refused is, before a folder is made.
    learner = Learner(config, [load(name) for name in config.opponents])
    judges = [load(name) for name in config.evaluate_against]
    for judge in judges:
        judge.check_rules(config.rules)
    if config.start_from and not (out and RunFolder(out).checkpoint.exists()):
        source = read_checkpoint(RunFolder(config.start_from).checkpoint)
        learner.take_weights(source["learner"], config.start_from)
    folder = RunFolder.create_numbered(config) if out is None else RunFolder(out)
    with folder.locked(), torch_threads(config.threads):
        folder.check_usable(config, resume)
        with closing(_open_run(learner, folder)) as log:
            with Display(config.total_steps, learner.steps, progress) as display:
                _train_legs(learner, judges, folder, log, display)
            display.say("Scoring the policy against every bot.")
            return _finish(learner, folder, log)


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _open_run(learner: Learner, folder: RunFolder) -> RunLog:
    # The log follows the first checkpoint: with the log alone, starting over would lose a policy.
    begun = folder.checkpoint.exists() or folder.progress.exists()
    saved = read_checkpoint(folder.checkpoint) if begun else {}
    if saved:
        learner.restore(saved["learner"])
    if learner.steps > learner.config.total_steps:
        raise Refusal(
            f"{folder.path} has already trained for {learner.steps:,} steps: steps cannot be less."
        )
    if not learner.finished:
        folder.report.unlink(missing_ok=True)
        write_atomically(folder.config, learner.config.to_toml())
    return RunLog(folder, saved.get("progress", []), saved.get("evaluations", []))


def _train_legs(
    learner: Learner, judges: list[Policy], folder: RunFolder, log: RunLog, display: Display
) -> None:
    config = learner.config
    start = f"Resuming at step {learner.steps:,} of" if learner.steps else "Training for"
    started = time.perf_counter() - log.seconds
    with deferred_interrupt() as interrupted:
        display.say(f"{start} {config.total_steps:,} steps in {folder.path} ({config.rules}).")
        while not learner.finished and not interrupted.is_set():
            before = learner.steps
            figures = learner.play_leg(display.show_steps)
            log.add_progress(learner.steps, time.perf_counter() - started, figures)
            if learner.finished or passed_multiple(config.evaluate_every, before, learner.steps):
                _evaluate(learner, judges, folder, log, display)
            rows = {"progress": log.progress, "evaluations": log.evaluations}
            write_checkpoint(folder.checkpoint, {"learner": learner.state(), **rows})
            log.write()
    display.show_steps(learner.steps)
    if interrupted.is_set():
        _save_policy(learner, folder)
        command = f"gofish train --resume --out {shlex.quote(str(folder.path))}"
        display.say(f"Saved at step {learner.steps:,}. To go on: {command}")
        raise KeyboardInterrupt


def _save_policy(learner: Learner, folder: RunFolder) -> Policy:
    policy = learner.policy(str(folder.path))
    write_atomically(folder.policy, policy.model)
    return policy


def _evaluate(
    learner: Learner, judges: list[Policy], folder: RunFolder, log: RunLog, display: Display
) -> None:
    config, policy = learner.config, _save_policy(learner, folder)
    # Other deals than the final report's, which a choice made on this curve cannot then flatter.
    seed = derive_seed(config.seed, "learning curve")
    for judge in judges:
        result = evaluate(policy, judge, config.rules, config.evaluation_games, seed)
        log.add_evaluation(learner.steps, result)
        display.show_result(learner.steps, result)


def _finish(learner: Learner, folder: RunFolder, log: RunLog) -> Run:
    config, policy = learner.config, _save_policy(learner, folder)
    log.write()
    draw_curve(log, config.rules, folder.curve)
    results = [evaluate(policy, bot, config.rules, config.final_games, config.seed) for bot in BOTS]
    report = results_json(results) | {"steps": learner.steps, "seconds": log.seconds}
    # Written last: it marks the run as finished.
    write_atomically(folder.report, json.dumps(report, indent=2) + "\n")
    return Run(folder.path, policy, tuple(results), learner.steps, log.seconds)
