"""A whole run: train, evaluate, save, report."""

import itertools
import json
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from numba.core import event

from gofish_agents import BOTS, Policy, Result, evaluate, load
from gofish_agents.evaluation.reports import results_json
from gofish_agents.evaluation.schedule import describe
from gofish_agents.evaluation.series import score_episodes
from gofish_agents.evaluation.tournament import ByName
from gofish_agents.fingerprints import fingerprint
from gofish_agents.neural.policy_file import NetworkPolicy, open_policy
from gofish_env import Refusal, Rules
from gofish_env.signatures import same_signature
from gofish_env.utils.files import write_atomically
from gofish_env.utils.seeding import derive_seed
from gofish_env.utils.signals import deferred_interrupt, sigterm_as_interrupt
from gofish_train.config import TrainConfig, at_table, load_config
from gofish_train.opponents import load_opponents
from gofish_train.run.checkpoint import read_checkpoint, write_checkpoint
from gofish_train.run.code_check import Signatures, require_distinct_evaluators, take_signatures
from gofish_train.run.display import Display
from gofish_train.run.folder import RunFolder
from gofish_train.run.log import RunLog, draw_curve, metrics_of
from gofish_train.run.result import Callback, Results, Row, Run, check_callback, goes_on
from gofish_train.run.stored import HARDWARE, StoredRun
from gofish_train.starts import read_starts
from gofish_train.trainer import Trainer, passed_multiple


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
    folder = None if out is None else RunFolder(out)
    last_written = folder.check_usable(resume) if folder else []
    stored = StoredRun.read(folder) if folder else None

    # Whatever can be refused is, before a folder is made or changed.
    given = list(stored.given) if stored else sorted(config.model_fields_set)
    config, starts = (
        (stored.continued_by(config), []) if stored else read_starts(config, allow_changes)
    )
    opponents, evaluators = load_opponents(config, trust, allow_changes, transfer)
    require_distinct_evaluators([(config, evaluators)])
    trainer = Trainer(config, opponents)
    signatures = take_signatures(config, opponents, evaluators)
    saved = _restore(trainer, stored, signatures, allow_changes) if stored else {}
    if starts:
        trainer.start_from(starts)
    origin = {"given": given, "signatures": signatures, "changed": saved.get("changed", [])}

    folder = folder or RunFolder.create_for(config)
    with sigterm_as_interrupt(), folder.locked(), torch_threads(trainer.torch_threads):
        if folder.check_usable(resume) != last_written:
            raise Refusal(f"another process has just trained in {folder.path}: try again.")
        folder.set_aside_kept_after(trainer.steps)
        if not trainer.finished or load_config(folder.config).stored() != config.stored():
            write_atomically(folder.config, config.to_toml())
        with closing(RunLog(folder, saved)) as log:
            display = Display(config.total_steps, trainer.steps, progress)
            loop = _TrainingLoop(trainer, evaluators, origin, folder, log, display)
            loop.train_iterations(callback, _resume_hint(folder, config, transfer))
            return loop.finish()


def _restore(
    trainer: Trainer, stored: StoredRun, signatures: Signatures, allow_changes: bool
) -> dict[str, Any]:
    """Returns the checkpoint, with the changes that were allowed now among its own."""
    may_change = ("steps", "keep_every", *HARDWARE)
    remedy = f"a resumed run may change only {', '.join(may_change)}"
    changed = stored.require_same(trainer.config, signatures, may_change, remedy, allow_changes)
    # Without its checkpoint a trained run is refused: starting over would lose its policy.
    saved = read_checkpoint(stored.folder.checkpoint)
    trainer.restore(saved["learner"])
    if trainer.steps > trainer.config.total_steps:
        raise Refusal(
            f"{stored.folder.path} has already trained for {trainer.steps:,} steps: steps cannot "
            "be less."
        )
    return saved | {"changed": sorted({*saved.get("changed", ()), *changed})}


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _resume_hint(folder: RunFolder, config: TrainConfig, transfer: bool) -> str:
    try:
        load_config(**config.stored()).require_objects()
    except Refusal:
        return f"call train with the same config, out={str(folder.path)!r} and resume=True."
    words = ["gofish", "train", "--resume", "--out", str(folder.path)]
    words += ["--trust"] if config.own_parts else []
    words += ["--transfer"] if transfer else []
    return subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words)


@dataclass
class _TrainingLoop:
    """Takes a run from where its folder left it to its end."""

    trainer: Trainer
    evaluators: list[Policy]
    #: What the checkpoint and the report say of the settings and code that made them.
    origin: dict[str, Any]
    folder: RunFolder
    log: RunLog
    display: Display

    def train_iterations(self, callback: Callback | None, resume_hint: str) -> None:
        trainer, config, folder = self.trainer, self.trainer.config, self.folder
        start = f"Resuming at step {trainer.steps:,} of" if trainer.steps else "Training for"
        tables = f"{count} tables" if (count := len(config.table_rules)) > 1 else config.rules
        say, started = self.display.say, time.perf_counter() - self.log.seconds
        timer, compiling = event.TimingListener(), 0.0
        timing = event.install_listener("numba:compile", timer)
        with self.display, timing, deferred_interrupt() as interrupted:
            say(f"{start} {config.total_steps:,} steps in {folder.path} ({tables}).")
            while not trainer.finished and not interrupted:
                before, trained = trainer.steps, trainer.train_iteration(self._after_update)
                compiling = timer.duration if timer.done else 0.0
                seconds = time.perf_counter() - started - compiling
                self.log.add_progress(trainer.steps, seconds, trained)
                figures = self._save_iteration(before, trained, callback is not None)
                if not goes_on(callback, figures) and not trainer.finished:
                    say(f"The callback stopped the run at step {trainer.steps:,}.")
                    if not figures["results"]:
                        self._evaluate()  # so that the curve ends where the run does
                    break
            if interrupted:
                if trainer.steps:
                    self._save_policy()
                say(f"Saved at step {trainer.steps:,}. To go on: {resume_hint}")
        if compiling:
            say(f"Compiling took {compiling:.0f} s, which the training time leaves out.")

    def _save_iteration(self, before: int, figures: dict[str, float], is_watched: bool) -> Row:
        """Returns the figures for a callback, which may read the policy's file."""
        trainer, config, log = self.trainer, self.trainer.config, self.log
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
        vars(self).pop("_policy", None)
        self.display.show_steps(steps)
        if config.keep_every and passed_multiple(
            config.keep_every, steps - config.rollout_size, steps
        ):
            self.trainer.require_finite()
            self.folder.policies.mkdir(exist_ok=True)
            write_atomically(self.folder.policies / f"{steps}.onnx", self._policy.model)

    @cached_property
    def _policy(self) -> NetworkPolicy:
        """As of the last update."""
        new = self.trainer.policy(str(self.folder.path))
        # A scored policy keeps its file. Matches know it by bytes, which a release may change.
        if self.folder.reported("steps", None) == self.trainer.steps:
            with suppress(OSError, Refusal):
                old = open_policy(
                    self.folder.policy, new.name, observation=new.encoding.observation
                )
                if same_signature(*(fingerprint(each, by_play=True) for each in (old, new))):
                    return old
        return new

    def _save_policy(self) -> None:
        write_atomically(self.folder.policy, self._policy.model)

    def _evaluate(self) -> dict[str, Result]:
        config, steps = self.trainer.config, self.trainer.steps
        # Not the final report's deals, which a choice made on this curve cannot then flatter.
        seed = derive_seed(config.seed, "learning curve")
        results = {}
        by_name = {describe(each): each for each in self.evaluators}
        for rules, against in itertools.product(tables := config.table_rules, by_name.values()):
            policy, games, series = self._policy, config.evaluation_games, config.series
            if series > 1:
                result = score_episodes(policy, against, games, seed, rules=rules, series=series)
            else:
                result = self._score(against, rules, games, seed)
            name = at_table(result.against, rules, tables)
            self.log.add_evaluation(steps, result, tables)
            self.display.show_result(steps, result, name)
            results[name] = result
        return results

    def _score(self, against: Policy, rules: Rules, games: int, seed: int) -> Result:
        policy = self._policy
        workers = self.trainer.config.threads if policy.thread_safe and against.thread_safe else 1
        return evaluate(policy, against, rules, games, seed, workers=workers)

    def finish(self) -> Run:
        config, steps, folder, log = self.trainer.config, self.trainer.steps, self.folder, self.log
        self.display.say("Scoring the policy against every bot.")
        self._save_policy()
        log.write()
        curve = draw_curve(log, config.table_rules)
        log.try_to_write(folder.curve, curve)
        by_table = [
            [self._score(load(bot), rules, config.final_games, config.seed) for bot in BOTS]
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
            self._policy,
            Results(itertools.chain(*by_table)),
            steps,
            log.seconds,
            tuple(self.origin["changed"]),
            tuple(log.evaluations),
            curve,
            self.trainer.network,
        )
