"""The run that a folder holds, and the one check that it is the run that is to go on there."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from gofish_agents import BOTS, Mixture, load
from gofish_agents.fingerprints import fingerprint
from gofish_agents.neural.policy_file import open_policy
from gofish_env.rules import RULE_FIELDS
from gofish_env.utils.checks import Refusal
from gofish_env.utils.user_code import is_import_path
from gofish_train.config import TrainConfig, load_config
from gofish_train.config_file import POLICY_LISTS, as_trained
from gofish_train.run.checkpoint import read_checkpoint
from gofish_train.run.code_check import Signatures, change_refusal, changed_settings
from gofish_train.run.folder import RunFolder

#: These change where a run trains, not what it is.
HARDWARE = ("device", "threads")
_NEVER_KEPT = ("task", "preset", "tables", *RULE_FIELDS, "start_from", "steps", "seed", *HARDWARE)
# A sweep stores what its start brought as given, and an earlier release's start brought these.
_OF_STARTS = {"reward": "win", "play": "greedy"}
_FROZEN = re.compile("|".join([*BOTS, "self", "expert", r"search(:\d+)?"]))
# A sweep names its copy of a file by the contents.
_COPY = re.compile(r"(inputs/.*?)-[0-9a-f]{8}\b")


@dataclass(frozen=True)
class StoredRun:
    """What a folder's run was trained with."""

    folder: RunFolder
    config: TrainConfig
    #: The settings that its user did not leave to the defaults. Early runs do not say.
    given: Sequence[str]
    signatures: Signatures

    @classmethod
    def read(cls, folder: RunFolder) -> StoredRun | None:
        """None before the first checkpoint, when any settings will do."""
        if not (folder.config.is_file() and folder.has_trained()):
            return None
        saved = {}
        with suppress(Refusal):  # a finished run needs no checkpoint, and training on refuses it
            saved = read_checkpoint(folder.checkpoint)
        config = trained_config(folder, saved)
        signatures = saved.get("signatures", folder.reported("signatures", {}))
        for name in POLICY_LISTS if "config" in saved and "signatures" in saved else ():
            entries = saved["config"][name], config.stored()[name], signatures[name]
            signatures[name] = list(map(_without_idle_weight, *entries))
        return cls(folder, config, saved.get("given", folder.reported("given", [])), signatures)

    def defaults_for(self, config: TrainConfig) -> dict[str, Any]:
        """A setting that both left out keeps the default that the run began under."""
        given = set(self.given)
        if config.start_from:
            given -= {name for name, old in _OF_STARTS.items() if getattr(self.config, name) == old}
        free = {*config.model_fields_set, *given, *self.config.own_parts, *_NEVER_KEPT}
        return {
            name: value
            for name, value in self.config
            if name not in free and (not isinstance(value, tuple) or set(value) <= set(BOTS))
        }

    def continued_by(self, config: TrainConfig) -> TrainConfig:
        """For `train`, which may change the run's length, but not by leaving that out."""
        length = {"steps", "keep_every"} - config.model_fields_set
        kept = {name: getattr(self.config, name) for name in length}
        return config.model_copy(update=self.defaults_for(config) | kept)

    def require_same(
        self,
        config: TrainConfig,
        signatures: Signatures,
        may_change: Sequence[str],
        remedy: str,
        allow_changes: bool,
    ) -> list[str]:
        """Returns the settings whose code or policies have changed, where that is allowed."""
        trained, replaced = _resolved(self.config), []
        for name, value in _resolved(config).items():
            if name in may_change or value == trained[name]:
                continue
            is_replaced = _COPY.sub(r"\1", repr(value)) == _COPY.sub(r"\1", repr(trained[name]))
            # Scores against two files cannot share a row, whatever is allowed.
            if not is_replaced or name == "evaluate_against":
                raise Refusal(
                    f"{self.folder.path} was trained with {name} = {trained[name]!r}, not "
                    f"{value!r}{' (the file has been replaced)' * is_replaced}: {remedy}."
                )
            replaced.append(name)
        unchecked = {} if self.signatures else _unchecked(config)
        if unchecked and not allow_changes:
            name, source = next(iter(unchecked.items()))
            cause = f"{source} in {name}, which cannot be checked, since it stored no signatures"
            if source == "master":
                cause = f"the master of release 0.1.0 in {name}, and today's has other weights"
            raise Refusal(
                f"{self.folder.path} has {cause}. Train in another folder or, to go on with "
                "today's, add --allow-changes (allow_changes=True)."
            )
        changed = [*replaced, *unchecked, *changed_settings(self.signatures, signatures)]
        if changed and not allow_changes:
            name = changed[0]
            pairs = zip(self.signatures.get(name, ()), signatures.get(name, ()), strict=False)
            raise change_refusal(self.folder.path, name, config, "train in another folder", pairs)
        return list(dict.fromkeys(changed))


def _unchecked(config: TrainConfig) -> dict[str, str]:
    """By setting, what may have changed since release 0.1.0, which stored no signatures."""
    named = [(name, each) for name in POLICY_LISTS for each in config.stored()[name]]
    return {
        name: source
        for name, source in (*named, *config.own_parts.items())
        if not (_FROZEN.fullmatch(source) or _COPY.match(source))
    }


def _without_idle_weight(written: str, source: str, signature: str) -> str:
    """The signature of a policy that was stored as a mixture of one, if it is still that policy."""
    if written == source or is_import_path(source):
        return signature
    if source == "self":
        return source
    with suppress(Refusal):
        if signature == fingerprint(Mixture({source: 1})):
            return fingerprint(load(source))
    return signature


def _resolved(config: TrainConfig) -> dict[str, Any]:
    """A rule that is left to the preset equals the same rule spelled out."""
    names = list(map(str, config.table_rules))
    tables = {"tables": names if len(names) > 1 else None}
    # In first place, since a changed table would otherwise be told as a changed rule.
    return tables | dict(config) | config.stored() | vars(config.rules) | tables | {"preset": None}


def trained_config(folder: RunFolder, saved: dict[str, Any]) -> TrainConfig:
    """People edit config.toml, so it counts only where no other file knows better."""
    if "config" in saved:
        return load_config(**as_trained(saved["config"]))
    config = load_config(folder.config)
    known = {"seed": folder.reported("seed", config.seed)}
    if folder.policy.is_file():
        with suppress(Refusal):  # it is written anew from the checkpoint
            policy = open_policy(folder.policy, str(folder.policy), allow_changes=True)
            known |= vars(policy.encoding.rules).items() - vars(config.rules).items()
            known |= {"observation": policy.encoding.name, "play": policy.play}
            if config.tables or len(policy.tables) > 1:
                known["tables"] = tuple(map(vars, policy.tables))
    return config.model_copy(update=known)
