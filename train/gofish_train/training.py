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
from gofish_agents.networks.policy_file import NetworkPolicy
from gofish_env.checks import Refusal
from gofish_env.files import write_atomically
from gofish_env.policy import require_rules
from gofish_env.seeding import derive_seed
from gofish_train.config import TrainConfig, load_config
from gofish_train.learner import Learner, passed_multiple
from gofish_train.run.checkpoint import read_checkpoint, write_checkpoint
from gofish_train.run.curve import draw_curve
from gofish_train.run.display import Display
from gofish_train.run.folder import RunFolder
from gofish_train.run.interrupts import deferred_interrupt, exit_on_sigterm
from gofish_train.run.log import RunLog
from gofish_train.run.trained_with import HARDWARE, check_same_run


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
        _check_folder(RunFolder(out), config, resume)
    # Whatever can be refused is, before a folder is made.
    policies = {
        name: load(name) for name in dict.fromkeys(config.opponents + config.evaluate_against)
    }
    learner = Learner(config, [policies[name] for name in config.opponents])
    judges = [policies[name] for name in dict.fromkeys(config.evaluate_against)]
    for judge in judges:
        require_rules(judge, config.rules)
    if config.start_from and not (out and RunFolder(out).checkpoint.exists()):
        source = read_checkpoint(RunFolder(config.start_from).checkpoint)
        learner.take_weights(source["learner"], config.start_from)
    folder = RunFolder.create_numbered(config) if out is None else RunFolder(out)
    with exit_on_sigterm(), folder.locked(), torch_threads(config.threads):
        _check_folder(folder, config, resume)
        with closing(_open_run(learner, folder)) as log:
            with Display(config.total_steps, learner.steps, progress) as display:
                trainer = _Trainer(learner, judges, folder, log, display)
                trainer.train_legs()
            return trainer.finish()


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _check_folder(folder: RunFolder, config: TrainConfig, resume: bool) -> None:
    folder.check_usable(resume)
    may_change = ("steps", *HARDWARE)
    remedy = f"a resumed run may change only {', '.join(may_change)}"
    check_same_run(folder, config, may_change, remedy)


def _open_run(learner: Learner, folder: RunFolder) -> RunLog:
    # These follow the first checkpoint: with them alone, starting over would lose a policy.
    begun = any(file.exists() for file in (folder.checkpoint, folder.progress, folder.report))
    saved = read_checkpoint(folder.checkpoint) if begun else {}
    if saved:
        learner.restore(saved["learner"])
    if learner.steps > learner.config.total_steps:
        raise Refusal(
            f"{folder.path} has already trained for {learner.steps:,} steps: steps cannot be less."
        )
    if not learner.finished or load_config(folder.config) != learner.config:
        write_atomically(folder.config, learner.config.to_toml())
    return RunLog(folder, saved.get("progress", []), saved.get("evaluations", []))


@dataclass
class _Trainer:
    """Takes a run from where its folder left it to its end."""

    learner: Learner
    judges: list[Policy]
    folder: RunFolder
    log: RunLog
    display: Display
    #: The steps and the policy of the last export.
    _exported: tuple[int, NetworkPolicy] | None = None

    def train_legs(self) -> None:
        learner, config, folder = self.learner, self.learner.config, self.folder
        start = f"Resuming at step {learner.steps:,} of" if learner.steps else "Training for"
        started = time.perf_counter() - self.log.seconds
        with deferred_interrupt() as interrupted:
            say = self.display.say
            say(f"{start} {config.total_steps:,} steps in {folder.path} ({config.rules}).")
            while not learner.finished and not interrupted.is_set():
                self._train_leg(started)
            self.display.show_steps(learner.steps)
            if interrupted.is_set():
                if learner.steps:
                    self._save_policy()
                command = f"gofish train --resume --out {shlex.quote(str(folder.path))}"
                say(f"Saved at step {learner.steps:,}. To go on: {command}")

    def _train_leg(self, started: float) -> None:
        learner, config, log = self.learner, self.learner.config, self.log
        before = learner.steps
        figures = learner.play_leg(self.display.show_steps)
        log.add_progress(learner.steps, time.perf_counter() - started, figures)
        due = learner.finished or passed_multiple(config.evaluate_every, before, learner.steps)
        if due:
            self._evaluate()
        state = {
            "config": config.model_dump(exclude_none=True),
            "learner": learner.state(),
            "progress": log.progress,
            "evaluations": log.evaluations,
        }
        write_checkpoint(self.folder.checkpoint, state)
        if due:
            self._save_policy()
        log.write()

    def _policy(self) -> NetworkPolicy:
        if self._exported is None or self._exported[0] != self.learner.steps:
            self._exported = self.learner.steps, self.learner.policy(str(self.folder.path))
        return self._exported[1]

    def _save_policy(self) -> None:
        write_atomically(self.folder.policy, self._policy().model)

    def _evaluate(self) -> None:
        config, steps = self.learner.config, self.learner.steps
        # Not the final report's deals, which a choice made on this curve cannot then flatter.
        seed = derive_seed(config.seed, "learning curve")
        for judge in self.judges:
            result = evaluate(self._policy(), judge, config.rules, config.evaluation_games, seed)
            self.log.add_evaluation(steps, result)
            self.display.show_result(steps, result)

    def finish(self) -> Run:
        config, steps, folder, log = self.learner.config, self.learner.steps, self.folder, self.log
        self.display.say("Scoring the policy against every bot.")
        self._save_policy()
        log.write()
        with log.dispensable(folder.curve) as path:
            draw_curve(log, config.rules, path)
        policy, games = self._policy(), config.final_games
        results = [evaluate(policy, bot, config.rules, games, config.seed) for bot in BOTS]
        report = results_json(results) | {"steps": steps, "seconds": log.seconds}
        # Written last: its steps mark the run as finished.
        write_atomically(folder.report, json.dumps(report, indent=2) + "\n")
        return Run(folder.path, policy, tuple(results), steps, log.seconds)
