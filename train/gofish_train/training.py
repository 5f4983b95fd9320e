"""A whole run: train, evaluate, save, report."""

from __future__ import annotations

import itertools
import json
import shlex
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from gofish_agents import BOTS, Policy, Result, evaluate
from gofish_agents.evaluation.reports import results_json
from gofish_agents.evaluation.schedule import describe
from gofish_agents.evaluation.series import score_episodes
from gofish_agents.evaluation.tournament import ByName
from gofish_agents.fingerprints import playing
from gofish_agents.neural.policy_file import NetworkPolicy
from gofish_env.utils.checks import Refusal
from gofish_env.utils.files import write_atomically
from gofish_env.utils.seeding import derive_seed
from gofish_env.utils.signals import sigterm_as_interrupt
from gofish_train.config import TrainConfig, at_table, load_config
from gofish_train.opponents import load_opponents
from gofish_train.run.checkpoint import read_checkpoint, write_checkpoint
from gofish_train.run.code_check import (
    Signatures,
    require_distinct_names,
    take_signatures,
)
from gofish_train.run.compile_timer import CompileTimer, timing_compiles
from gofish_train.run.curve import draw_curve
from gofish_train.run.display import Display
from gofish_train.run.folder import RunFolder
from gofish_train.run.interrupts import deferred_interrupt
from gofish_train.run.log import RunLog, metrics_of
from gofish_train.run.result import Results, Run
from gofish_train.run.settings_check import HARDWARE, Trained
from gofish_train.starts import read_starts
from gofish_train.trainer import Trainer, passed_multiple

#: Takes an iteration's figures, and returns False to stop the run.
Callback = Callable[[dict[str, Any]], Any]


def train(
    config: TrainConfig | None = None,
    out: str | Path | None = None,
    *,
    resume: bool = False,
    progress: bool = True,
    callback: Callback | None = None,
    trust: bool = False,
    allow_changes: bool = False,
    transfer: bool = False,
) -> Run:
    """Train a policy with PPO, keep it in a run folder, and score it against every bot.

    A run is a series of iterations, each of which ends in a checkpoint. Ctrl-C and SIGTERM let the
    current iteration finish and save, and then stop the run.

    Args:
        config: The settings, as `load_config` gives them. None takes the defaults.
        out: The run folder, which must be new or empty unless `resume` is set. None makes the next
            of `runs/classic-2p-1`, `runs/classic-2p-2` and so on, or of `runs/3-tables-1`.
        resume: Go on from the checkpoint in `out`, or start there if it is empty. Only `steps`,
            `keep_every`, `device` and `threads` may differ from what the run was trained with, and
            the first two stay the run's if they are left out.
        progress: Show progress, on standard error or in the notebook.
        callback: A function that is called with a dict after each iteration is saved, with the
            current policy in the folder's `policy.onnx`. The dict has the iteration's row of
            `progress.csv` (`"steps"`, `"seconds"`, `"games"`, `"win_share"`, `"value_loss"` and so
            on), the run's `"folder"` and `"seed"`, and `"results"`: a `Result` by opponent's name
            if the iteration was evaluated, and otherwise an empty dict. With several tables a name
            is such as `"hard at classic, 3 players"`. `"metrics"` has all the figures as floats,
            under names that MLflow and Weights & Biases take. Returning False stops and scores the
            run. An exception ends it unscored.
        trust: Let an opponent's policy file import the observation that it names.
        allow_changes: Resume, or take weights by `start_from`, although your own observation,
            reward or network has been edited or an opponent replaced since that run was trained.
        transfer: Let the runs and files in `opponents` and `evaluate_against` play tables that they
            were not trained at.

    Returns:
        The run, with its policy and its scores.

    Raises:
        Refusal: If `out` holds other files, another run or a run that another process is training,
            if code or opponents have changed, if an opponent, network or device does not fit, or
            if training diverges.

    Examples:
        >>> from gofish_train import load_config, train
        >>> config = load_config(steps=1, evaluation_games=100, final_games=100)
        >>> run = train(config, "runs/first", progress=False)
        >>> run.steps, [result.against for result in run.results]
        (16384, ['random', 'easy', 'medium', 'hard', 'tips'])
    """
    config = TrainConfig() if config is None else config
    if not isinstance(config, TrainConfig):
        raise Refusal(f"config must be a TrainConfig, as load_config gives, not {config!r}.")
    check_callback(callback)
    config.require_objects()
    if resume and out is None:
        raise Refusal("say which run to resume, with --out.")
    given = sorted(config.model_fields_set)
    if out is not None:
        RunFolder(out).check_usable(resume)
        if trained := Trained.read(RunFolder(out)):
            length = {name: getattr(trained.config, name) for name in ("steps", "keep_every")}
            left_out = {name: value for name, value in length.items() if name not in given}
            config = config.model_copy(update=trained.defaults_for(config) | left_out)
            given = list(trained.given)
    # Whatever can be refused is, before a folder is made.
    is_new = not (out and RunFolder(out).checkpoint.exists())
    config, starts = read_starts(config, allow_changes) if is_new else (config, [])
    opponents, judges = load_opponents(config, trust, allow_changes, transfer)
    require_distinct_names(judges)
    trainer = Trainer(config, opponents)
    signatures = take_signatures(config, opponents, judges)
    if out is not None:
        _check_same_run(RunFolder(out), config, signatures, allow_changes)
    judges = list({describe(judge): judge for judge in judges}.values())
    if starts:
        trainer.start_from(starts)
    folder = RunFolder.create_for(config) if out is None else RunFolder(out)
    with (
        sigterm_as_interrupt(),
        folder.locked(),
        torch_threads(trainer.torch_threads),
        playing([*opponents, *judges]),
    ):
        folder.check_usable(resume)  # again, now that no other process can write there
        changed = _check_same_run(folder, config, signatures, allow_changes)
        # Without its checkpoint a trained run is refused: starting over would lose its policy.
        saved = read_checkpoint(folder.checkpoint) if folder.has_trained() else {}
        changed = sorted({*saved.get("changed", ()), *changed})
        origin = {"given": given, "signatures": signatures, "changed": changed}
        with closing(_open_run(trainer, folder, saved)) as log:
            with (
                Display(config.total_steps, trainer.steps, progress) as display,
                timing_compiles(display.say) as compiling,
            ):
                loop = _TrainingLoop(trainer, judges, origin, folder, log, display, compiling)
                loop.train_iterations(callback, _resume_hint(folder, config, transfer))
            return loop.finish()


def check_callback(callback: Any) -> None:
    if callback is not None and (not callable(callback) or isinstance(callback, type)):
        raise Refusal(f"callback must be a function of an iteration's figures, not {callback!r}.")


def goes_on(callback: Callback | None, figures: dict[str, Any]) -> bool:
    """Only False stops a run: a callback that returns nothing just watches."""
    answer = None if callback is None else callback(figures)
    return bool(answer) if isinstance(answer, bool | np.bool_) else True


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _check_same_run(
    folder: RunFolder, config: TrainConfig, signatures: Signatures, allow_changes: bool
) -> list[str]:
    if (trained := Trained.read(folder)) is None:
        return []
    may_change = ("steps", "keep_every", *HARDWARE)
    remedy = f"a resumed run may change only {', '.join(may_change)}"
    return trained.require_same(config, signatures, may_change, remedy, allow_changes)


def _resume_hint(folder: RunFolder, config: TrainConfig, transfer: bool = False) -> str:
    try:
        load_config(**config.stored()).require_objects()
    except Refusal:
        return f"call train with the same config, out={str(folder.path)!r} and resume=True."
    words = ["gofish", "train", "--resume", "--out", str(folder.path)]
    words += ["--trust"] if config.own_parts else []
    words += ["--transfer"] if transfer else []
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


def _open_run(trainer: Trainer, folder: RunFolder, saved: dict[str, Any]) -> RunLog:
    if saved:
        trainer.restore(saved["learner"])
    if trainer.steps > trainer.config.total_steps:
        raise Refusal(
            f"{folder.path} has already trained for {trainer.steps:,} steps: steps cannot be less."
        )
    folder.set_aside_kept_after(trainer.steps)
    if not trainer.finished or load_config(folder.config).stored() != trainer.config.stored():
        write_atomically(folder.config, trainer.config.to_toml())
    return RunLog(folder, saved.get("progress", []), saved.get("evaluations", []))


@dataclass
class _TrainingLoop:
    """Takes a run from where its folder left it to its end."""

    trainer: Trainer
    judges: list[Policy]
    #: What the checkpoint and the report say of the settings and code that made them.
    origin: dict[str, Any]
    folder: RunFolder
    log: RunLog
    display: Display
    compiling: CompileTimer
    #: The steps and the policy of the last export.
    _exported: tuple[int, NetworkPolicy] | None = None

    def train_iterations(self, callback: Callback | None, resume_hint: str) -> None:
        trainer, config, folder = self.trainer, self.trainer.config, self.folder
        start = f"Resuming at step {trainer.steps:,} of" if trainer.steps else "Training for"
        started = time.perf_counter() - self.log.seconds
        with deferred_interrupt() as interrupted:
            say = self.display.say
            tables = f"{count} tables" if (count := len(config.table_rules)) > 1 else config.rules
            say(f"{start} {config.total_steps:,} steps in {folder.path} ({tables}).")
            while not trainer.finished and not interrupted.is_set():
                figures = self._train_iteration(started, callback is not None)
                if not goes_on(callback, figures) and not trainer.finished:
                    say(f"The callback stopped the run at step {trainer.steps:,}.")
                    if not figures["results"]:
                        self._evaluate()  # so that the curve ends where the run does
                    break
            if interrupted.is_set():
                if trainer.steps:
                    self._save_policy()
                say(f"Saved at step {trainer.steps:,}. To go on: {resume_hint}")

    def _train_iteration(self, started: float, is_watched: bool) -> dict[str, Any]:
        """Returns the figures for a callback, which may read the policy's file."""
        trainer, config, log = self.trainer, self.trainer.config, self.log
        before = trainer.steps
        figures = trainer.train_iteration(self._after_update)
        log.add_progress(
            trainer.steps, time.perf_counter() - started - self.compiling.seconds, figures
        )
        due = trainer.finished or passed_multiple(config.evaluate_every, before, trainer.steps)
        results = self._evaluate() if due else {}
        state = {
            "config": config.stored(),
            **self.origin,
            "learner": trainer.state(),
            "progress": log.progress,
            "evaluations": log.evaluations,
        }
        write_checkpoint(self.folder.checkpoint, state)
        if due or is_watched:
            self._save_policy()
        log.write()
        about = {"folder": self.folder.path, "seed": config.seed, "results": ByName(results)}
        return about | {"metrics": metrics_of(figures, results)} | log.progress[-1]

    def _after_update(self, steps: int) -> None:
        config = self.trainer.config
        self.display.show_steps(steps)
        if config.keep_every and passed_multiple(
            config.keep_every, steps - config.rollout_size, steps
        ):
            self.trainer.require_finite()
            self.folder.policies.mkdir(exist_ok=True)
            write_atomically(self.folder.policies / f"{steps}.onnx", self._policy().model)

    def _policy(self) -> NetworkPolicy:
        if self._exported is None or self._exported[0] != self.trainer.steps:
            self._exported = self.trainer.steps, self.trainer.policy(str(self.folder.path))
        return self._exported[1]

    def _save_policy(self) -> None:
        write_atomically(self.folder.policy, self._policy().model)

    def _evaluate(self) -> dict[str, Result]:
        config, steps = self.trainer.config, self.trainer.steps
        # Not the final report's deals, which a choice made on this curve cannot then flatter.
        seed = derive_seed(config.seed, "learning curve")
        results = {}
        for rules, judge in itertools.product(tables := config.table_rules, self.judges):
            policy, games, series = self._policy(), config.evaluation_games, config.series
            if series > 1:
                result = score_episodes(policy, judge, games, seed, rules=rules, series=series)
            else:
                result = evaluate(policy, judge, rules, games, seed)
            name = at_table(result.against, rules, tables)
            self.log.add_evaluation(steps, result, tables)
            self.display.show_result(steps, result, name)
            results[name] = result
        return results

    def finish(self) -> Run:
        config, steps, folder, log = self.trainer.config, self.trainer.steps, self.folder, self.log
        self.display.say("Scoring the policy against every bot.")
        self._save_policy()
        log.write()
        curve = draw_curve(log, config.table_rules)
        with log.dispensable(folder.curve) as path:
            write_atomically(path, curve)
        policy, games = self._policy(), config.final_games
        by_table = [
            [evaluate(policy, bot, rules, games, config.seed) for bot in BOTS]
            for rules in config.table_rules
        ]
        report = results_json(by_table[0]) | {"steps": steps, "seconds": log.seconds} | self.origin
        if len(by_table) > 1:
            reports = map(results_json, by_table)
            report["tables"] = [{k: each[k] for k in ("rules", "results")} for each in reports]
        # Written last: its steps tell whether the run is finished.
        write_atomically(folder.report, json.dumps(report, indent=2) + "\n")
        return Run(
            folder.path,
            policy,
            Results(itertools.chain(*by_table)),
            steps,
            log.seconds,
            tuple(self.origin["changed"]),
            tuple(log.evaluations),
            curve,
            self.trainer.network,
        )
