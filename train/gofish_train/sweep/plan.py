"""The runs of a sweep, and the files and modules that travel with them to any machine."""

import hashlib
import importlib
import os
import site
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import chdir
from dataclasses import dataclass, field, replace
from itertools import islice, product
from pathlib import Path
from typing import Any

import cloudpickle

from gofish_agents.loading import BUILT_IN
from gofish_agents.mixture import read_mixture, spell_mixture
from gofish_agents.neural.policy_file import NetworkPolicy
from gofish_env import Policy
from gofish_env.utils.checks import Refusal, whole_number
from gofish_env.utils.files import write_atomically
from gofish_env.utils.user_code import is_import_path
from gofish_train.config import TrainConfig, named_members
from gofish_train.opponents import load_opponents
from gofish_train.run.code_check import Signatures, require_distinct_evaluators, take_signatures
from gofish_train.run.folder import RunFolder
from gofish_train.run.result import Callback
from gofish_train.run.stored import HARDWARE, StoredRun
from gofish_train.starts import Start, load_start, read_starts
from gofish_train.sweep.results import OUTPUTS
from gofish_train.training import train

MAX_CONFIGS = 40
MAX_SEEDS = 1000
MAX_PANELS = 24
_INPUTS = "inputs"
# Every node has these; and what a script defines travels inside the job's pickle.
_NOT_CARRIED = (
    *("gofish_env", "gofish_agents", "gofish_train", "gofish_app"),
    *("__main__", "__mp_main__"),
)

#: Contents by path.
Files = dict[str, bytes]


@dataclass(frozen=True)
class Job:
    """One config under one seed, with paths from the sweep's folder. `inputs` are its files.

    `permissions` has the arguments `trust`, `allow_changes` and `transfer` of `train`.
    """

    name: str
    config: TrainConfig
    inputs: Files
    permissions: dict[str, bool] = field(default_factory=dict)
    signatures: Signatures = field(default_factory=dict)

    @property
    def path(self) -> str:
        return f"{self.name}/seed-{self.config.seed}"

    @property
    def runs_own_code(self) -> bool:
        """A trusted file may import some too."""
        config = self.config
        policies = named_members(
            (*config.opponents, *config.evaluate_against, *config.start_sources)
        )
        own_policies = any(isinstance(each, Policy) or is_import_path(each) for each in policies)
        return bool(config.own_parts or own_policies or self.permissions.get("trust"))

    def folder(self, root: Path) -> RunFolder:
        return RunFolder(root.absolute() / self.path)

    def is_finished(self, root: Path) -> bool:
        folder = self.folder(root)
        files = (folder.report, folder.policy, folder.evaluations)
        # A run that is being lengthened still has its earlier report.
        steps = self.config.total_steps
        return all(file.is_file() for file in files) and folder.reported("steps", steps) == steps

    def check_folder(self, root: Path, has_just_run: bool = False) -> list[str]:
        """Raise unless its folder is empty or holds this very run. Returns the changes allowed."""
        folder = RunFolder(root / self.path)
        folder.check_usable(resume=True)
        if (stored := StoredRun.read(folder)) is None:
            return []
        # Stricter than resuming: a run that was lengthened is not the run that its config gives.
        remedy = "rename the config, or choose another folder for the sweep"
        # A policy that cannot be checked is the one that this very job handed to its worker.
        signatures = {
            name: signature
            for name, signature in self.signatures.items()
            if not (has_just_run and signature == stored.signatures.get(name))
        }
        is_allowed = self.permissions.get("allow_changes", False)
        return stored.require_same(self.config, signatures, HARDWARE, remedy, is_allowed)

    def pickled(self) -> bytes:
        """Without its inputs. What a script or a notebook defines is pickled whole."""
        return cloudpickle.dumps(replace(self, inputs={}))

    def run(self, root: Path, callback: Callback | None = None) -> None:
        """Train, or go on training. It changes the working folder, so it needs its own process."""
        with chdir(root):
            allowed = self.permissions
            train(self.config, self.path, resume=True, progress=False, callback=callback, **allowed)


def plan_jobs(
    configs: Mapping[str, TrainConfig], seeds: Iterable[int], root: Path, **permissions: bool
) -> list[Job]:
    """Seed by seed, so that a sweep cut short has some of every config."""
    _check_configs(configs)
    chosen, jobs, scored = _check_seeds(seeds), [], []
    for name, config in configs.items():
        runs = map(RunFolder, sorted((root / name).glob("seed-*")))
        begun = next(filter(None, map(StoredRun.read, runs)), None)
        try:
            earlier = begun.defaults_for(config) if begun else {}
            job, evaluators = _plan(name, config, earlier, permissions)
        except Refusal as error:
            raise Refusal(f"{name}: {error}") from None
        jobs.append(job)
        scored.append((config, evaluators))
    require_distinct_evaluators(scored)
    return [
        replace(job, config=job.config.model_copy(update={"seed": seed}))
        for seed in chosen
        for job in jobs
    ]


def _check_seeds(seeds: Iterable[int]) -> list[int]:
    if not isinstance(seeds, Iterable):
        raise Refusal(f"seeds must be a list or a range, such as range(3), not {seeds!r}.")
    chosen = [whole_number("a seed", seed, 0, 2**63 - 1) for seed in islice(seeds, MAX_SEEDS + 1)]
    if not 1 <= len(chosen) <= MAX_SEEDS or len(set(chosen)) < len(chosen):
        raise Refusal(f"a sweep takes from 1 to {MAX_SEEDS:,} seeds, all different.")
    return chosen


def _check_configs(configs: Mapping[str, TrainConfig]) -> None:
    if not isinstance(configs, Mapping) or not all(
        isinstance(name, str) and isinstance(config, TrainConfig)
        for name, config in configs.items()
    ):
        raise Refusal("configs must map names to TrainConfigs, as load_config gives.")
    whole_number("the number of configs", len(configs), 1, MAX_CONFIGS)
    # Compared without case, as some file systems do.
    taken = {_INPUTS, *OUTPUTS}
    for name in configs:
        if name.casefold() in taken:
            raise Refusal(f'the name "{name}" is taken in a sweep\'s folder: rename the config.')
        if not name.strip() or name[0] in ".~" or not name.isprintable() or {*name} & {*"/\\"}:
            raise Refusal(f"a config's name becomes a folder's, and {name!r} cannot.")
        taken.add(name.casefold())
    panels = {
        panel
        for c in configs.values()
        for panel in product(c.table_rules, c.stored()["evaluate_against"])
    }
    if len(panels) > MAX_PANELS:
        raise Refusal(
            f"these configs are evaluated at {len(panels)} tables (rules and opponent), and one "
            f"comparison shows at most {MAX_PANELS}: split the sweep, or list fewer tables."
        )


def _plan(
    name: str, config: TrainConfig, earlier: dict[str, Any], permissions: dict[str, bool]
) -> tuple[Job, list[Policy]]:
    """A job in which each file is replaced by a copy under inputs/, and whom it is scored against.

    A copy's name has a hash of its contents, so runs against a file that has since changed are
    not taken for finished.
    """
    inputs: Files = {}

    def copy_name(source: str, content: bytes) -> str:
        stem = Path(source).expanduser().resolve().stem
        return f"{_INPUTS}/{stem}-{hashlib.sha256(content).hexdigest()[:8]}"

    def carry(source: str | Policy, policy: Policy) -> str | Policy:
        if weights := read_mixture(source):
            each = config.model_copy(update={"opponents": tuple(weights), "evaluate_against": ()})
            copies = map(carry, weights, load_opponents(each, **permissions)[0])
            summed = defaultdict[object, float](float)  # equal files share a copy
            for copy, weight in zip(copies, weights.values(), strict=True):
                summed[copy] += weight
            return spell_mixture(summed) or policy
        if (
            isinstance(source, Policy)
            or source in BUILT_IN
            or not isinstance(policy, NetworkPolicy)
        ):
            return source
        file = f"{copy_name(source, policy.model)}.onnx"
        inputs[file] = policy.model
        return file

    def carry_start(source: str | Policy, start: Start) -> str | Policy:
        if isinstance(source, Policy) or "actor" in start.learner:
            return carry(source, load_start(source))
        checkpoint = RunFolder(source).checkpoint
        content = checkpoint.read_bytes()
        folder = copy_name(source, content)
        inputs[f"{folder}/{checkpoint.name}"] = content
        return folder

    _check_sendable(config)
    config, starts = read_starts(config, permissions.get("allow_changes", False))
    config = _changed(config, earlier)
    opponents, evaluators = load_opponents(config, **permissions)
    changes: dict[str, object] = {
        "opponents": tuple(map(carry, config.opponents, opponents)),
        "evaluate_against": tuple(map(carry, config.evaluate_against, evaluators)),
    }
    if "threads" not in config.model_fields_set:
        changes["threads"] = 1  # two runs do more on two cores than one run does
    if copies := tuple(map(carry_start, config.start_sources, starts)):
        changes["start_from"] = copies if isinstance(config.start_from, tuple) else copies[0]
    # This imports the user's code here, where the working folder is still the user's.
    signatures = take_signatures(config, opponents, evaluators)
    config = _changed(config, changes)
    return Job(name, config, inputs, permissions, signatures), evaluators


def _changed(config: TrainConfig, settings: dict[str, Any]) -> TrainConfig:
    """Only those that differ are set, or what is left to the defaults would count as given."""
    return config.model_copy(update={k: v for k, v in settings.items() if v != getattr(config, k)})


def _check_sendable(config: TrainConfig) -> None:
    config.require_objects()
    try:
        cloudpickle.dumps(config)
    except Exception as error:  # an object's own pickling may raise anything
        raise Refusal(
            f"its objects cannot be sent to a worker ({error}): put them in a module, and name "
            'them as "module:attribute".'
        ) from None


def own_sources() -> Files:
    """The Python files that this process has imported from outside the installed packages."""
    installed = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    folders = tuple(f"{Path(each)}{os.sep}" for each in installed)
    sources = {}
    for name, module in list(sys.modules.items()):
        # Not getattr, which would make a lazy module import.
        file = Path(getattr(module, "__dict__", {}).get("__file__") or "")
        if name.partition(".")[0] in _NOT_CARRIED or str(file).startswith(folders):
            continue
        ending = "/__init__.py" if file.name == "__init__.py" else ".py"
        path = name.replace(".", "/") + ending
        if file.as_posix().endswith(f"/{path}") and file.is_file():
            sources[path] = file.read_bytes()
    return sources


def make_importable(sources: Files, folder: Path) -> None:
    """A module that this machine has itself comes first, since it may need the files beside it."""
    for path, content in sources.items():
        copies = (Path(entry, path) for entry in sys.path)
        copy = next(filter(Path.is_file, copies), None)
        if copy is not None and copy.read_bytes() != content:
            raise Refusal(
                f"a node has {copy}, which differs from the sweep's {path}: update it or delete it."
            )
        write_atomically(folder / path, content)
    sys.path.append(str(folder))
    importlib.invalidate_caches()
