"""Where a policy file may be written: never over a run's policy, or a file of another kind."""

from __future__ import annotations

from pathlib import Path

from gofish_agents.neural.metadata import MAX_FILE_BYTES, METADATA_KEY
from gofish_env.utils.checks import Refusal
from gofish_env.utils.files import check_path

_FILES_OF_A_RUN = ("checkpoint.pt", "progress.csv", "report.json")


def check_destination(path: str | Path, source: bytes | None = None) -> None:
    """A file that holds just the `source` model may be replaced too, since nothing is lost."""
    target = check_path(path).resolve()
    beside = {name for name in ("config.toml", *_FILES_OF_A_RUN) if (target.parent / name).exists()}
    if target.name.lower() == "policy.onnx" and "config.toml" in beside and len(beside) > 1:
        raise Refusal(f"{path} is the policy of a training run: choose another name or folder.")
    if target.exists() and not _may_replace(target, source):
        raise Refusal(f"{path} exists and is not a policy file: choose another name, or remove it.")


def _may_replace(path: Path, source: bytes | None) -> bool:
    import onnx
    from google.protobuf.message import DecodeError

    if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
        return False
    if (content := path.read_bytes()) in (b"", source):
        return True
    try:
        model = onnx.load_model_from_string(content)
    except DecodeError:
        return False
    return any(entry.key == METADATA_KEY for entry in model.metadata_props)
