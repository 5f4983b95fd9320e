"""Where a policy file may be written: never over a run's policy, or a file of another kind."""

import re
from pathlib import Path

from gofish_agents.neural.onnx_errors import parse_model
from gofish_env.utils.checks import Refusal
from gofish_env.utils.files import check_path

MAX_FILE_BYTES = 2**30
_FILES_OF_A_RUN = ("checkpoint.pt", "progress.csv", "report.json", "policies", ".lock")
# Counted from the folder above: what `keep_every` keeps, and a sweep's copies of its opponents.
_KEPT = re.compile(r"policies/\d+\.onnx")
_COPIED = re.compile(r"inputs/.*-[0-9a-f]{8}\.onnx")


def check_destination(path: str | Path, source: bytes | None = None) -> None:
    """A file that holds just the `source` model may be replaced too, since nothing is lost."""
    target = check_path(path).resolve()
    if _belongs_to_a_run(target):
        raise Refusal(f"{path} is the policy of a training run: choose another name or folder.")
    if target.exists() and not _may_replace(target, source):
        raise Refusal(f"{path} exists and is not a policy file: choose another name, or remove it.")


def _belongs_to_a_run(path: Path) -> bool:
    name, above = f"{path.parent.name}/{path.name}".lower(), path.parent.parent
    if _KEPT.fullmatch(name):
        return _holds_a_run(above)
    if _COPIED.fullmatch(name):
        return any(map(_holds_a_run, above.glob("*/seed-*")))
    return path.name.lower() == "policy.onnx" and _holds_a_run(path.parent)


def _holds_a_run(folder: Path) -> bool:
    has_more = any((folder / name).exists() for name in _FILES_OF_A_RUN)
    return has_more and (folder / "config.toml").exists()


def _may_replace(path: Path, source: bytes | None) -> bool:
    from gofish_agents.neural.metadata import METADATA_KEY

    if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
        return False
    if (content := path.read_bytes()) in (b"", source):
        return True
    try:
        return any(each.key == METADATA_KEY for each in parse_model(content, "").metadata_props)
    except Refusal:
        return False
